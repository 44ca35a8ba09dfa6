package report

import (
	"bytes"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// pageOf puts one text everywhere that a case can.
func pageOf(userText string, lines int) *Page {
	at := ir.Location{File: userText, Line: 1, Function: userText}
	r := New(Fail)
	var explanation []explain.Hint
	for range 40 {
		explanation = append(explanation, explain.Hint{Role: explain.Cause, At: at, Text: strings.Repeat(prose.Code(userText)+" is 1; ", 8)})
	}
	r.SetFailure(&failure.Failure{Kind: failure.Assert, Stack: []ir.Location{at}, ObjectName: userText, Message: userText}, explanation)
	r.Before, r.After = &Size{}, &Size{}
	return &Page{Report: r, Sources: map[string][]byte{userText: []byte(userText)}, IR: strings.Repeat(userText+"\n", lines), CasePath: userText}
}

func TestTextFromACaseStaysText(t *testing.T) {
	const marker = "MARK"
	for _, userText := range []string{
		"`@MARK`", "``` @MARK", "\n```\n@MARK #1\n````\n", "</details><img src=MARK>", "[MARK](https://example.com)",
		"\n/reduce MARK", "\r\n\r\n# MARK", "MARK\\", "\x1b[2JMARK\u202e",
	} {
		page := pageOf(userText, 3)
		source := []byte(page.Markdown())
		document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
		quoted := 0
		_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			var raw []byte
			switch n := n.(type) {
			case *ast.CodeSpan, *ast.FencedCodeBlock:
				quoted++
				return ast.WalkSkipChildren, nil
			case *ast.Text:
				raw = n.Segment.Value(source)
			case *ast.RawHTML:
				raw = n.Segments.Value(source)
			case *ast.HTMLBlock:
				raw = n.Lines().Value(source)
			}
			if entering && bytes.Contains(raw, []byte(marker)) {
				t.Errorf("%q is live in %q", userText, raw)
			}
			return ast.WalkContinue, nil
		})
		if quoted == 0 || strings.ContainsAny(page.Text()+string(source), "\x1b\r\u202e") {
			t.Errorf("%q: %d quotes in\n%q", userText, quoted, page.Text())
		}
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	for _, userText := range []string{"%x = add i32 1, 2", strings.Repeat("`", 9000), strings.Repeat("𝄞", 9000)} {
		markdown := pageOf(userText, 5000).Markdown()
		if len(markdown) > maxMarkdownBytes || !strings.Contains(markdown, "the case has all of it") || !strings.Contains(markdown, "gpu-reduce replay") {
			t.Errorf("%.20s: %d bytes, ending in %q", userText, len(markdown), markdown[len(markdown)-100:])
		}
	}
}
