package pages

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/reduced"
	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// contextLines are shown on each side of a hint.
const contextLines = 4

// Job is what a job's page shows.
type Job struct {
	Issue    string
	IssueURL string // or ""
	Names    []string
	Status   runners.Status
	Samples  []runners.Sample
	// Files and Download are empty unless there is a reduced case.
	Files    reduced.Case
	Download string
}

type jobView struct {
	Job
	Report      reducer.Report
	Latest      *runners.Sample
	Sizes       []sizeRow
	Plots       []plot
	Listings    []listing
	Explanation look.Explanation
	Input       string
}

type sizeRow struct{ Name, Before, After string }

type listing struct {
	File  string
	Lines []sourceLine
}

type sourceLine struct {
	Number   int
	Text     string
	AfterGap bool
	Role     string // of its most important hint
	Hints    []string
}

// Write answers with the page.
func (j Job) Write(w http.ResponseWriter) {
	view := jobView{Job: j, Input: j.Files.Input(), Plots: plotsOf(j.Samples)}
	if len(j.Samples) > 0 {
		view.Latest = &j.Samples[len(j.Samples)-1]
	}
	if json.Unmarshal(j.Status.ReportJSON, &view.Report) == nil {
		view.addSizes()
		view.addListings()
	}
	render(w, "job.html", view)
}

func number(n uint64) string { return humanize.Comma(int64(min(n, math.MaxInt64))) }

func (v *jobView) addSizes() {
	before, after := v.Report.Before, v.Report.After
	if before == nil || after == nil {
		return
	}
	for _, row := range []sizeRow{
		{"Instructions", number(uint64(before.Instructions)), number(uint64(after.Instructions))},
		{"Threads", number(before.Threads), number(after.Threads)},
		{"Bytes", number(before.Bytes), number(after.Bytes)},
	} {
		if row.Before != "0" {
			v.Sizes = append(v.Sizes, row)
		}
	}
}

func (v *jobView) addListings() {
	var files []string // in the order of their hints, so the failing one is first
	marked := map[string]map[int]sourceLine{}
	lines := map[string][]string{}
	for _, hint := range v.Report.Hints {
		if marked[hint.File] == nil {
			// A source file that was itself reduced no longer has the lines that the hints name.
			if source, ok := v.Files.Source(hint.File); ok && (v.Files.IsLaunch() || source != v.Files[v.Input]) {
				lines[hint.File] = strings.Split(strings.TrimSuffix(strings.ReplaceAll(source, "\r\n", "\n"), "\n"), "\n")
			}
			files, marked[hint.File] = append(files, hint.File), map[int]sourceLine{}
		}
		if hint.Line < 1 || hint.Line > len(lines[hint.File]) {
			continue
		}
		line := marked[hint.File][hint.Line]
		if line.Hints = append(line.Hints, hint.Text); line.Role == "" || hint.Role == "site" {
			line.Role = hint.Role
		}
		marked[hint.File][hint.Line] = line
	}
	if f := v.Report.Failure; f != nil {
		v.Explanation.SetExcerpt(lines[f.File], f.Line)
	}
	v.Explanation.SetPicture(v.Report.Picture)
	for _, hint := range v.Report.Hints {
		v.Explanation.AddHint(hint.File, hint.Line, hint.Text, lines[hint.File], hint.Folded)
	}
	for _, file := range files {
		if len(marked[file]) > 0 {
			v.Listings = append(v.Listings, listing{file, excerpt(lines[file], marked[file])})
		}
	}
}

func excerpt(text []string, marked map[int]sourceLine) []sourceLine {
	var shown []sourceLine
	last := 0
	for _, at := range slices.Sorted(maps.Keys(marked)) {
		for n := max(at-contextLines, last+1); n <= min(at+contextLines, len(text)); n++ {
			line := marked[n]
			line.Number, line.Text, line.AfterGap = n, text[n-1], last != 0 && n > last+1
			shown, last = append(shown, line), n
		}
	}
	return shown
}
