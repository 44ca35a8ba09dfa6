package comment

import (
	"bytes"
	"regexp"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var (
	gitHubMarkdown = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	// active matches what GitHub turns into a mention, a reference or a link.
	active = regexp.MustCompile(`(?i)@\w|#\d|\bgh-\d|://|\bwww\.|&#|&(commat|num|colon|sol|period);`)
	// layoutTags are the HTML that reports use.
	layoutTags = regexp.MustCompile(`</?(details|summary|br|sub)>|<details open>`)
	deepLine   = regexp.MustCompile(`(?m)^([ \t]*(>|([-+*]|\d+[.)])[ \t])){32}|\[{32}`)
)

// isInert reports whether, outside code, a report has no mention, reference or
// image, no HTML but its own layout, and no link but the one given.
func isInert(report, allowedURL string) bool {
	const end = "end of the report"
	if deepLine.MatchString(report) { // parsing it takes quadratic time
		return false
	}
	source := []byte(report + "\n\n" + end)
	root := gitHubMarkdown.Parse(text.NewReader(source))
	inert := root.LastChild().Kind() == ast.KindParagraph // or a fence is left open
	var prose []byte
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Text:
			prose = append(prose, node.Segment.Value(source)...)
			return ast.WalkContinue, nil
		case *ast.CodeSpan:
			prose = append(prose, ' ')
			return ast.WalkSkipChildren, nil
		case *ast.Link:
			inert = inert && string(node.Destination) == linkEscaper.Replace(allowedURL)
		case *ast.Image, *ast.AutoLink:
			inert = false
		case *ast.RawHTML:
			inert = inert && isLayout(node.Segments.Value(source))
		case *ast.HTMLBlock:
			inert = inert && !node.HasClosure() && isLayout(node.Lines().Value(source))
		}
		prose = append(prose, ' ')
		return ast.WalkContinue, nil
	})
	return inert && !active.Match(bytes.ReplaceAll(prose, []byte(`\`), nil))
}

func isLayout(html []byte) bool {
	rest := layoutTags.ReplaceAll(html, nil)
	return !bytes.Contains(rest, []byte("<")) && !active.Match(rest)
}
