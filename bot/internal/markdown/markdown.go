// Package markdown splits what people write on GitHub into their own prose and their code.
package markdown

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// deepNesting matches absurdly nested quotes and lists. Parsing them takes
// quadratic time, and anyone can write a comment.
var deepNesting = regexp.MustCompile(`(?m)^([ \t]*(>|([-+*]|\d+[.)])[ \t])){32,}`)

// syntax knows just the inline forms that can hide a line: code spans and HTML.
var syntax = parser.NewParser(
	parser.WithBlockParsers(parser.DefaultBlockParsers()...),
	parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 100),
		util.Prioritized(parser.NewRawHTMLParser(), 200),
	),
)

// A Document is one issue body or comment.
type Document struct {
	source []byte
	root   ast.Node
}

// Parse never fails: any text is Markdown.
func Parse(body string) Document {
	source := deepNesting.ReplaceAll([]byte(strings.ReplaceAll(body, "\r\n", "\n")), []byte("> "))
	return Document{source, syntax.Parse(text.NewReader(source))}
}

// ProseLines returns the lines that the writer begins in their own voice: not in
// a quote, a list, code, an HTML comment or a <details> fold, where relays repost.
func (d Document) ProseLines() []string {
	var lines []string
	folds := 0
	for block := d.root.FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() == ast.KindHTMLBlock {
			html := bytes.ToLower(block.Lines().Value(d.source))
			folds = max(0, folds+bytes.Count(html, []byte("<details"))-bytes.Count(html, []byte("</details")))
		}
		if block.Kind() != ast.KindParagraph || folds > 0 {
			continue
		}
		atLineStart := true
		for inline := block.FirstChild(); inline != nil; inline = inline.NextSibling() {
			plain, isPlain := inline.(*ast.Text)
			if isPlain && atLineStart {
				line, _, _ := bytes.Cut(d.source[plain.Segment.Start:], []byte("\n"))
				lines = append(lines, string(line))
			}
			atLineStart = isPlain && (plain.SoftLineBreak() || plain.HardLineBreak())
		}
	}
	return lines
}

var htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)

// WithoutComments drops HTML comments, in which issue templates keep their examples.
func WithoutComments(body string) string { return htmlComment.ReplaceAllString(body, " ") }

// OwnWords returns the text of paragraphs, headings and lists, without quotes, code and HTML.
func (d Document) OwnWords() string {
	var words strings.Builder
	_ = ast.Walk(d.root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		plain, isPlain := node.(*ast.Text)
		switch {
		case !entering:
		case isPlain:
			words.Write(plain.Segment.Value(d.source))
			if plain.SoftLineBreak() || plain.HardLineBreak() {
				words.WriteByte('\n')
			}
		default:
			words.WriteByte('\n')
			if node.Kind() == ast.KindBlockquote || node.Kind() == ast.KindCodeSpan {
				return ast.WalkSkipChildren, nil
			}
		}
		return ast.WalkContinue, nil
	})
	return words.String()
}
