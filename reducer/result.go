package reducer

import (
	"maps"
	"net/url"
	"path"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A Result is the end of a replay or a reduction.
type Result struct {
	Report *Report
	// Reduced is nil unless a reduction's outcome is Fail.
	Reduced *Case

	task             task.Result
	reproducerInputs map[string][]byte
}

func newResult(t task.Result) *Result {
	r := &Result{Report: t.Page.Report, task: t}
	if t.Reduced != nil {
		r.Reduced = &Case{t.Reduced}
	}
	return r
}

// ErrProgramRefused is the [Result.Cause] of a case that runs a host program
// where that is not allowed; see Options.AllowPrograms.
var ErrProgramRefused = program.ErrRefused

// Cause returns the error that kept a case from being judged, or nil.
// Report.Reason has it in words. An error from Options.Resolve can be found in
// it with errors.As, and the end of the context with errors.Is.
func (r *Result) Cause() error { return r.task.Cause }

func (r *Result) page(dir string) *report.Page {
	page := r.task.Page
	page.Report, page.CasePath = r.Report, dir
	return &page
}

// Text returns the report for a terminal. It says that the reduced case is in dir.
func (r *Result) Text(dir string) string { return r.page(dir).Text() }

// Save writes the reduced case, if there is one, with report.md, report.html and report.json.
// It replaces an earlier output, and refuses a folder that holds anything else.
// If caseURL is not empty, report.md links the packed case there.
func (r *Result) Save(dir, caseURL string) error {
	page := r.page(dir)
	page.CaseURL = caseURL
	if link, err := url.Parse(caseURL); err == nil && caseURL != "" {
		page.CasePath = path.Base(link.Path)
		if path.Ext(page.CasePath) == "" { // a page that offers the file
			page.CasePath = "reduced.zip"
		}
	}
	var reduced *cases.Case
	if r.Reduced != nil {
		reduced = r.Reduced.c
		if reduced.Launch != nil {
			page.IR = reduced.Launch.Module.String()
		} else if reduced.Command != nil {
			page.Input, page.IR = reduced.InputName(), string(reduced.Files[reduced.InputName()])
		}
	}
	html, err := page.HTML()
	if err != nil {
		return err
	}
	extra := map[string][]byte{"report.md": []byte(page.Markdown()), "report.html": html, "report.json": r.Report.JSON()}
	maps.Copy(extra, page.Attached)
	if page.ReproducerText != "" {
		extra[r.Report.Reproducer.File] = []byte(page.ReproducerText)
		maps.Copy(extra, r.reproducerInputs)
	}
	for i, other := range r.task.Others {
		archive, err := caseio.Zip(other.Case)
		if err != nil {
			return err
		}
		extra[task.OtherName(i)] = archive
	}
	return caseio.Write(dir, reduced, extra)
}
