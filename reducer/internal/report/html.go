package report

import (
	"bytes"
	_ "embed"
	"html/template"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

var (
	//go:embed report.html
	pageText     string
	pageTemplate = template.Must(look.Templates().Parse(pageText))
)

// HTML returns report.html, which loads nothing else.
func (p *Page) HTML() ([]byte, error) {
	const longestInput = 1 << 20
	view := struct {
		Page
		Headline, Confirmation string
		Explanation            look.Explanation
		Sizes                  [][3]string
	}{Page: *p, Headline: p.headline(prose.Quote), Explanation: p.explanation()}
	view.IR, _ = firstLines(p.IR, longestInput)
	if p.After != nil {
		view.Sizes, view.Confirmation = p.sizeRows(), p.confirmation()+" "+p.reproducerNote()
	}
	var out bytes.Buffer
	err := pageTemplate.Execute(&out, view)
	return out.Bytes(), err
}

func (p *Page) explanation() (e look.Explanation) {
	if p.Failure == nil {
		return e
	}
	e.SetExcerpt(p.lines(p.Failure.File), p.Failure.Line)
	e.SetPicture(p.Picture)
	for _, h := range p.Hints {
		e.AddHint(h.File, h.Line, h.Text, p.lines(h.File), h.Folded)
	}
	return e
}
