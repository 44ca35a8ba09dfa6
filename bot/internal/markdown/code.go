package markdown

import (
	"bytes"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Code is a code block or a code span.
type Code struct {
	Language string // of a fenced block, in lower case
	Text     string
	// Caption is the line before a block, with what follows its language.
	Caption string
}

var (
	preformatted = regexp.MustCompile(`(?is)<pre\b[^>]*>(?:\s*<code\b[^>]*>)?(.*?)(?:</code>\s*)?</pre>`)
	quotedLine   = regexp.MustCompile(`(?m)^ {0,3}>.*\n?`)
)

// Code returns the code outside quotes, in order.
func (d Document) Code() []Code {
	var code []Code
	_ = ast.Walk(d.root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Blockquote:
			return ast.WalkSkipChildren, nil
		case *ast.FencedCodeBlock:
			code = append(code, d.fenced(node))
		case *ast.CodeBlock:
			code = append(code, Code{Text: string(node.Lines().Value(d.source)), Caption: d.lineBefore(node)})
		case *ast.CodeSpan:
			var span strings.Builder
			for child := node.FirstChild(); child != nil; child = child.NextSibling() {
				if part, ok := child.(*ast.Text); ok {
					span.Write(part.Segment.Value(d.source))
				}
			}
			code = append(code, Code{Text: span.String()})
		}
		return ast.WalkContinue, nil
	})
	for _, match := range preformatted.FindAllStringSubmatch(d.outsideFences(false), -1) {
		code = append(code, Code{Text: html.UnescapeString(match[1]) + "\n"})
	}
	return code
}

// strayLine is code that was typed on the fence's own line, where GitHub does not show it.
var strayLine = regexp.MustCompile(`^(?:[\w+]+\s+)??((?:module|define|target|source_filename|import|__global__|int|void)\s.*|[#;$].*\s.*)`)

func (d Document) fenced(node *ast.FencedCodeBlock) Code {
	block := Code{strings.ToLower(string(node.Language(d.source))), string(node.Lines().Value(d.source)), d.lineBefore(node)}
	if node.Info == nil {
		return block
	}
	info := string(node.Info.Value(d.source))
	if stray := strayLine.FindStringSubmatch(info); stray != nil {
		block.Text = stray[1] + "\n" + block.Text
	} else {
		block.Caption += " " + info
	}
	return block
}

func (d Document) lineBefore(block ast.Node) string {
	before := block.PreviousSibling()
	if before == nil || before.IsRaw() && before.Kind() != ast.KindHTMLBlock || before.Lines().Len() == 0 {
		return ""
	}
	last := before.Lines().At(before.Lines().Len() - 1)
	return strings.TrimSpace(string(last.Value(d.source)))
}

// Prose returns the text as it was typed, without fenced code, <pre> and HTML comments.
func (d Document) Prose(withQuotes bool) string {
	return preformatted.ReplaceAllString(d.outsideFences(withQuotes), "")
}

func (d Document) outsideFences(withQuotes bool) string {
	var kept bytes.Buffer
	from := 0
	_ = ast.Walk(d.root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if node.Kind() == ast.KindBlockquote {
			return ast.WalkSkipChildren, nil
		}
		if entering && node.Kind() == ast.KindFencedCodeBlock && node.Lines().Len() > 0 {
			kept.Write(d.source[from:node.Lines().At(0).Start])
			from = node.Lines().At(node.Lines().Len() - 1).Stop
		}
		return ast.WalkContinue, nil
	})
	kept.Write(d.source[from:])
	if withQuotes {
		return WithoutComments(kept.String())
	}
	return quotedLine.ReplaceAllString(WithoutComments(kept.String()), "")
}
