package record_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
)

const historySource = "testdata/history.cu"

func TestHistories(t *testing.T) {
	t.Parallel()
	app := byNvcc("-g", "-lineinfo", "-arch=sm_80")(t, 12, absolute(t, historySource))[0]
	for name, test := range map[string]func(*testing.T, string){
		"verdicts": testVerdicts, "an earlier kernel": testEarlierKernel, "suspects": testSuspects, "a way past": testWayPast,
	} {
		t.Run(name, func(t *testing.T) { test(t, app) })
	}
}

func kindsOf(failures ...*reducer.Failure) string {
	var kinds []string
	for _, f := range failures {
		if f != nil {
			kinds = append(kinds, f.Kind)
		}
	}
	return strings.Join(kinds, " ")
}

func testVerdicts(t *testing.T, app string) {
	for scenario, want := range map[string]string{
		"last-byte": "uninitialized", "schedule": "out-of-bounds", "no-event": "stream-race", "too-soon": "stream-race",
		"exchange": "", "phases": "", "event": "", "halves": "", "waited": "",
	} {
		s, output := run(t, record.Options{NoGPU: true, Strict: true}, app, scenario)
		if kindsOf(s.Report.Failure) != want || want == "" && s.Report.Outcome != reducer.Pass {
			t.Errorf("%s: %s%s", scenario, output, s.Report.JSON())
		} else if want != "" {
			wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
		}
	}
}

func testEarlierKernel(t *testing.T, app string) {
	s, _ := run(t, record.Options{NoGPU: true}, app, "index")
	out, r := wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
	c, err := caseio.Load(t.Context(), out)
	must(t, err)
	var kernels []string
	for _, step := range c.History {
		if step.Kernel != "" {
			kernels = append(kernels, step.Kernel)
		}
	}
	isAtCause := func(h reducer.Hint) bool { return h.Line == lineOf(t, historySource, "// the bad index") }
	if !slices.Equal(kernels, []string{"pick", "count"}) || r.After.Threads != 2 || !slices.ContainsFunc(r.Hints, isAtCause) {
		t.Errorf("kept %v: %s", kernels, r.JSON())
	}
}

func testSuspects(t *testing.T, app string) {
	s, output := run(t, record.Options{NoGPU: true}, app, "pattern")
	if output != "cdcdcdcd\n" || s.Report.Outcome != reducer.Pass || kindsOf(s.Report.Suspects...) != "uninitialized" {
		t.Errorf("unwritten memory: %s%s", output, s.Report.JSON())
	}
	s, _ = run(t, record.Options{NoGPU: true}, app, "unseen-nan")
	if s.Report.Outcome != reducer.Pass || s.Cases != nil || kindsOf(s.Report.Suspects...) != "not-finite" {
		t.Errorf("a program that passes: %s", s.Report.JSON())
	}
	s, _ = run(t, record.Options{NoGPU: true}, app, "nan")
	if !s.Report.Likely || s.Report.Failure.Line != lineOf(t, historySource, "// the NaN") {
		t.Fatalf("a program that fails: %s", s.Report.JSON())
	}
	wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
}

func testWayPast(t *testing.T, app string) {
	race := fmt.Sprintf("data-race@testdata/history.cu:%d", lineOf(t, historySource, "// the race"))
	list := filepath.Join(t.TempDir(), "known.txt")
	must(t, os.WriteFile(list, []byte("\ufeff# known\r\n"+race+"\r\n\r\n out-of-bounds # later\r\n"), 0o666))
	for want, opts := range map[string]record.Options{
		"data-race":                        {Ignore: []string{race + "0", "data-race@other.cu"}},
		"out-of-bounds":                    {Ignore: []string{race}},
		"bad-copy":                         {Ignore: []string{"@" + list}},
		"data-race out-of-bounds bad-copy": {KeepGoing: true},
	} {
		opts.NoGPU = true
		s, _ := run(t, opts, app, "several")
		found := append([]*reducer.Failure{s.Report.Failure}, s.Report.Others...)
		if kindsOf(found...) != want || len(s.Cases) != len(found) {
			t.Fatalf("want %s, got %v and %s", want, s.Cases, s.Report.JSON())
		}
		for i, f := range found {
			wantKeptByReduction(t, s.Cases[i], f)
		}
	}
	s, _ := run(t, record.Options{NoGPU: true, Ignore: []string{"out-of-bounds"}}, app, "astray")
	if kindsOf(s.Report.Failure) != "data-race" {
		t.Fatalf("a race on the zeros of an ignored read: %s", s.Report.JSON())
	}
	wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
	_, err := record.Run(t.Context(), []string{app}, record.Options{NoGPU: true, Dir: t.TempDir(), Ignore: []string{"race"}})
	if err == nil || !strings.Contains(err.Error(), "data-race") {
		t.Errorf("a misspelt kind: got %v", err)
	}
}

func TestOpenMPHasConstructorsAndUnwrittenMemory(t *testing.T) {
	t.Parallel()
	p := program{source: "lasting.cpp", build: openMP19.build}
	app := p.compile(t, "-fno-exceptions")
	if s, output := run(t, record.Options{NoGPU: true}, app); output != "43\n" || s.Report.Outcome != reducer.Pass {
		t.Errorf("%s%s", output, s.Report.JSON())
	}
	s, _ := run(t, record.Options{NoGPU: true}, app, "sum")
	if f := s.Report.Failure; f == nil || f.Kind != "uninitialized" || f.Line != lineOf(t, p.path(), "// never copied in") {
		t.Errorf("got %s", s.Report.JSON())
	}
}

func TestAnOpenMPLaunchHasAReproducerInC(t *testing.T) {
	t.Parallel()
	s, _ := run(t, record.Options{NoGPU: true}, openMP19.compile(t, "-DBUG"))
	out, r := wantKeptByReduction(t, s.Cases[0], s.Report.Failure)
	if r.Reproducer.File != "repro.c" {
		t.Fatalf("got %+v", r.Reproducer)
	}
	source, app := filepath.Join(out, "repro.c"), filepath.Join(out, "repro")
	openMP19.build(t, source, app, "-O2", "-g", "-I"+filepath.Dir(testenv.Unpacked(t, "usr/lib/llvm-19/lib/clang/19/include/omp.h")))
	if s, _ := run(t, record.Options{NoGPU: true}, app); kindsOf(s.Report.Failure) != r.Failure.Kind || s.Report.Failure.Access != r.Failure.Access {
		t.Errorf("%s%s", readText(t, source), s.Report.JSON())
	}
}
