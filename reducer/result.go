package reducer

import (
	"fmt"
	"net/url"
	"path"
	"runtime/debug"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// A Result is the end of a replay or a reduction.
type Result struct {
	Report *Report
	// Reduced is nil unless a reduction's outcome is Fail.
	Reduced *Case

	cause      error
	sources    map[string][]byte
	others     []savedCase
	findings   report.Findings
	limitFlags []string
	diff       string
}

// A savedCase has a different failure, which was met on the way.
type savedCase struct {
	name string // of its zip
	c    *cases.Case
}

func (r *Result) addOther(c *cases.Case, failure string) {
	name := fmt.Sprintf("other-%d.zip", len(r.others)+1)
	r.others = append(r.others, savedCase{name, c})
	r.Report.Notes = append(r.Report.Notes,
		fmt.Sprintf("A different failure came up on the way, and was saved as %s, not followed: %s", prose.Code(name), prose.Code(failure)))
}

// timed turns a crash of ours into an unknown outcome, since it says nothing of the case.
func timed(work func() *Result) (r *Result) {
	start := time.Now()
	defer func() {
		if problem := recover(); problem != nil {
			r = &Result{Report: report.New(Unknown)}
			r.Report.Reason = fmt.Sprintf("this is a bug in gpu-reduce: %v\n%s", problem, debug.Stack())
		}
		r.Report.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	}()
	return work()
}

// Text returns the report for a terminal. It says that the reduced case is in dir.
func (r *Result) Text(dir string) string {
	return (&report.Page{Report: r.Report, Sources: r.sources, Diff: r.diff, CasePath: dir, LimitFlags: r.limitFlags}).Text()
}

// Save writes the reduced case, if there is one, with report.md and report.json.
// It replaces an earlier output, and refuses a folder that holds anything else.
// If caseURL is not empty, report.md links the packed case there.
func (r *Result) Save(dir, caseURL string) error {
	page := &report.Page{Report: r.Report, Sources: r.sources, Diff: r.diff, CasePath: dir, CaseURL: caseURL, LimitFlags: r.limitFlags, Findings: r.findings}
	if link, err := url.Parse(caseURL); err == nil && caseURL != "" {
		if page.CasePath = path.Base(link.Path); path.Ext(page.CasePath) == "" { // a page that offers the file
			page.CasePath = "reduced.zip"
		}
	}
	var reduced *cases.Case
	if r.Reduced != nil {
		reduced = r.Reduced.c
		if reduced.Launch != nil {
			page.IR = reduced.Launch.Module.String()
		} else {
			page.Input, page.IR = reduced.InputName(), string(reduced.Files[reduced.InputName()])
		}
	}
	extra := map[string][]byte{"report.md": []byte(page.Markdown()), "report.json": r.Report.JSON()}
	for _, other := range r.others {
		archive, err := caseio.Zip(other.c)
		if err != nil {
			return err
		}
		extra[other.name] = archive
	}
	return caseio.Write(dir, reduced, extra)
}
