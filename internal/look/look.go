// Package look has what reports, checks and the server's pages share: the style, the
// explanation with which a page opens, and the layout of JSON. All text that it is given is untrusted.
package look

import (
	"embed"
	"html/template"
	"regexp"
	"strings"
)

var (
	//go:embed look.html
	files embed.FS
	// Style is the pages' only style sheet.
	//go:embed style.css
	Style string
)

// Templates returns a new set that defines "head", "sentence" and "explanation".
func Templates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(Style) },
		"quoted": quoted,
	}).ParseFS(files, "look.html"))
}

// A phrase is a part of a report's sentence.
type phrase struct {
	Text   string
	IsCode bool
}

var backticks = regexp.MustCompile("`+")

// quoted splits a sentence at its Markdown code spans, the only markup that a report's texts have.
func quoted(sentence string) []phrase {
	var phrases []phrase
	start, opening := 0, 0
	for _, run := range backticks.FindAllStringIndex(sentence, -1) {
		if length := run[1] - run[0]; opening == 0 {
			phrases, start, opening = append(phrases, phrase{Text: sentence[start:run[0]]}), run[1], length
		} else if length == opening {
			phrases, start, opening = append(phrases, phrase{strings.TrimSpace(sentence[start:run[0]]), true}), run[1], 0
		}
	}
	return append(phrases, phrase{Text: sentence[start:]})
}

// Plain returns a report's sentence without the backticks around its names.
func Plain(sentence string) string {
	var text strings.Builder
	for _, p := range quoted(sentence) {
		text.WriteString(p.Text)
	}
	return text.String()
}
