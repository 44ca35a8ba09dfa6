package reducer_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

func wantTruth(t *testing.T, tr truth, r *reducer.Report) {
	t.Helper()
	f := r.Failure
	if r.Outcome != reducer.Fail {
		t.Fatalf("the outcome is %s %s", r.Outcome, r.Reason)
	}
	if f.Kind != tr.Kind || filepath.Base(f.File) != tr.File || f.Line != tr.Line || f.Buffer != tr.Buffer || f.Access != tr.Access {
		t.Errorf("got %+v, want %+v", f, tr)
	}
	if tr.AlsoLine != 0 && (f.Other == nil || f.Other.Line != tr.AlsoLine) {
		t.Errorf("the other party is %+v, want line %d", f.Other, tr.AlsoLine)
	}
}

func undefinedOperands(l *launch.Launch) (n int) {
	for in := range l.Module.Instrs() {
		for _, v := range in.Operands() {
			if k, ok := v.(*ir.Const); ok && k.Kind == ir.UndefConst && !in.IsDebug() {
				n++
			}
		}
	}
	return n
}

// wantSameBug reduces a case, and checks the result as a user who was sent it would.
func wantSameBug(t *testing.T, tr truth, keep reducer.Keep) (*reducer.Report, *launch.Launch) {
	t.Helper()
	r, out := reduceTo(t, tr.dir, reducer.Options{Keep: keep})
	wantTruth(t, tr, r)
	again := reducer.Replay(t.Context(), load(t, out), reducer.Options{}).Report
	wantTruth(t, tr, again)
	if a, b := r.Failure, again.Failure; a.Signature != b.Signature || a.Offset != nil && *a.Offset != *b.Offset {
		t.Errorf("the original has %+v, the result %+v", a, b)
	}

	l := loadLaunch(t, out)
	if *r.After != *report.SizeOf(&cases.Case{Launch: l}) {
		t.Errorf("the report says %+v, the case is %+v", r.After, report.SizeOf(&cases.Case{Launch: l}))
	}
	if l.Grid.Count() > 2 || l.Threads() > 4 {
		t.Errorf("the launch is still %v blocks of %v", l.Grid, l.Block)
	}
	if undefinedOperands(l) > undefinedOperands(loadLaunch(t, tr.dir)) {
		t.Errorf("the result has new undef or poison:\n%s", l.Module)
	}
	assembly := compile(t, l)
	access := regexp.MustCompile(`(ld|st)\.(volatile|global)|(global|flat)_(load|store)`)
	if tr.isMemoryFault() && !access.MatchString(assembly) {
		t.Errorf("llc has deleted the access:\n%s", assembly)
	}
	return r, l
}

func hasLine(l *launch.Launch, line int) bool {
	for in := range l.Module.Instrs() {
		if slices.ContainsFunc(in.Locations(), func(at ir.Location) bool { return at.Line == line }) {
			return true
		}
	}
	return false
}

func TestKeepCauseKeepsTheBugAndItsCause(t *testing.T) {
	truths, logRatios := faultyCases(t, "launch"), 0.0
	for _, tr := range truths {
		t.Run(tr.name(), func(t *testing.T) {
			r, l := wantSameBug(t, tr, reducer.KeepCause)
			for _, line := range tr.CauseLines {
				if !hasLine(l, line) {
					t.Errorf("line %d is gone:\n%s", line, l.Module)
				}
				if !slices.ContainsFunc(r.Hints, func(h report.Hint) bool { return h.Line == line }) {
					t.Errorf("no hint names line %d: %+v", line, r.Hints)
				}
			}
			t.Logf("%d -> %d instructions", r.Before.Instructions, r.After.Instructions)
			logRatios += math.Log(float64(r.After.Instructions) / float64(r.Before.Instructions))
		})
	}
	mean := math.Exp(logRatios / float64(len(truths)))
	if t.Logf("geometric mean %.1f%%", 100*mean); mean > 0.25 {
		t.Error("the results are too large")
	}
}

func TestKeepSiteKeepsTheBug(t *testing.T) {
	for _, tr := range append(faultyCases(t, "launch"), recordedOverrun(t)) {
		t.Run(tr.name(), func(t *testing.T) {
			r, l := wantSameBug(t, tr, reducer.KeepSite)
			if t.Logf("%d instructions", r.After.Instructions); tr.isMemoryFault() && r.After.Instructions > 10 {
				t.Errorf("too large:\n%s", l.Module)
			}
		})
	}
}

func TestRecordedOverrunIsTracedToItsIndex(t *testing.T) {
	r, l := wantSameBug(t, recordedOverrun(t), reducer.KeepCause)
	if want := "from `index[37]` (1099511627776)"; !strings.Contains(r.Hints[0].Text, want) {
		t.Errorf("the first hint is %q", r.Hints[0].Text)
	}
	run(t, l.Module.String(), "opt-19", "-passes=verify", "-disable-output") // the dialect it came in
}

func TestCorrectRecordingsReplayToTheirOutput(t *testing.T) {
	for _, name := range []string{"saxpy", "globals", "ptrstruct"} {
		r := reducer.Replay(t.Context(), load(t, testenv.Shared(t, "recordings", name)), reducer.Options{}).Report
		if r.Outcome != reducer.Pass || !strings.Contains(r.Notes[0], "matches") {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestResultDoesNotDependOnJobs(t *testing.T) {
	for _, name := range []string{"xs-lookup", "matmul-race"} {
		dir := testenv.Shared(t, "corpus", "launch", name)
		one, oneDir := reduceTo(t, dir, reducer.Options{Jobs: 1})
		many, manyDir := reduceTo(t, dir, reducer.Options{Jobs: 7})
		one.Seconds, many.Seconds = 0, 0
		if a, b := string(one.JSON()), string(many.JSON()); a != b {
			t.Errorf("the reports differ:\n%s\n%s", a, b)
		}
		for _, file := range []string{"kernel.ll", "launch.json"} {
			a, b := must(os.ReadFile(filepath.Join(oneDir, file)))(t), must(os.ReadFile(filepath.Join(manyDir, file)))(t)
			if string(a) != string(b) {
				t.Errorf("%s differs:\n%s\n%s", file, a, b)
			}
		}
	}
}

func TestHintsGiveTheValuesOfTheTrace(t *testing.T) {
	for name, texts := range map[string][]string{
		"xs-lookup":     {"index 160 into 160 doubles", "`micro_xs` is called from `xs_lookup` at `kernel.cu:92`", "4 of 4,096 threads fail here", "read no further than `energy4[155]`"},
		"spmv-column":   {"`col[11975]` is 11452"},
		"tree-null":     {"`cells[114].child[2]` is null"},
		"stencil-halo":  {"`y + 1` (64) is below `p.nx` (96)"},
		"argmax-uninit": {"thread 96 would have written it, but skips the store: `threadIdx.x` (96) is not below `n` (83)"},
		"matmul-race":   {"no barrier lies between the two"},
	} {
		r, _ := reduceTo(t, testenv.Shared(t, "corpus", "launch", name), reducer.Options{Keep: reducer.KeepSite})
		for _, text := range texts {
			if !slices.ContainsFunc(r.Hints, func(h report.Hint) bool { return strings.Contains(h.Text, text) }) {
				t.Errorf("%s: no hint says %q: %+v", name, text, r.Hints)
			}
		}
	}
}
