package reducer_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

func readFile(t *testing.T, path ...string) string {
	return string(must(os.ReadFile(filepath.Join(path...)))(t))
}

// withCompilers puts nvcc on the PATH, with the host's compiler that the tests use.
func withCompilers(t *testing.T) {
	testenv.Tool(t, "hipcc")
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "nvcc"), fmt.Appendf(nil, "#!/bin/sh\nexec %q -ccbin g++ \"$@\"\n", testenv.Nvcc(t, 12)), 0o777))(t)
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

var bareNumbers = regexp.MustCompile(`^(computes )?-?\d+( (equals|is [a-z ]+) -?\d+)?(, |$)`)

func TestTheCorpusGetsShortCommentsAndReproducers(t *testing.T) {
	cases, product := faultyCases(t, "launch"), 1.0
	withCompilers(t)
	for _, tr := range cases {
		r, out := reduceTo(t, tr.dir, reducer.Options{BuildReproducer: true})
		product *= float64(r.After.Instructions) / float64(r.Before.Instructions)
		if r.Reproducer.Outcome != reducer.Fail {
			t.Errorf("%s: %+v", tr.name(), r.Reproducer)
		} else if text := readFile(t, out, r.Reproducer.File); strings.Count(text, "\n") > 80 {
			t.Errorf("%s is long:\n%s", tr.name(), text)
		}
		if open, _, _ := strings.Cut(readFile(t, out, "report.md"), "<details"); strings.Count(open, "\n") > 45 {
			t.Errorf("%s has a long comment:\n%s", tr.name(), open)
		}
		for _, h := range r.Hints {
			if bareNumbers.MatchString(h.Text) {
				t.Errorf("%s: %+v", tr.name(), h)
			}
		}
	}
	if mean := math.Pow(product, 1/float64(len(cases))); mean > 0.10 {
		t.Errorf("%.1f%% of the instructions are left", 100*mean)
	}
}

func TestTheReadmeShowsItsExampleWhole(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	result := reducer.Reduce(t.Context(), load(t, "../examples/xs-lookup"), reducer.Options{BuildReproducer: true})
	if text := result.Text("reduced"); !strings.Contains(readFile(t, "../README.md"), "```\n"+text+"```\n") || result.Report.After.Instructions >= 45 {
		t.Errorf("README.md should have:\n%s", text)
	}
}

func TestTheExampleHasAReproducerAndAPage(t *testing.T) {
	withCompilers(t)
	r, out := reduceTo(t, "../examples/xs-lookup", reducer.Options{BuildReproducer: true})
	page := readFile(t, out, "report.html")
	explanation, _, _ := strings.Cut(page, "<h2>")
	if r.Reproducer.Outcome != reducer.Fail || !strings.Contains(explanation, "nuc-&gt;energy[k &#43; 1]") || !strings.Contains(explanation, `class="failing"`) || strings.Contains(page, "http") {
		t.Errorf("%+v\n%s", r.Reproducer, page)
	}
}

func TestKeepingOneValue(t *testing.T) {
	dir := threeBufferCase(t, "", `
		store i32 2, ptr %b
		%v = add i32 %t, 7
		store i32 %v, ptr %out`)
	r, out := reduceTo(t, dir, reducer.Options{Property: "value=out[0]"})
	again := reducer.Replay(t.Context(), load(t, out), reducer.Options{}).Report
	if !strings.HasPrefix(r.Failure.Title, "`out[0]` is 7,") || loadLaunch(t, out).Buffer("b") != nil || again.Outcome != reducer.Pass {
		t.Errorf("got %s and then %s", r.JSON(), again.JSON())
	}
	for property, want := range map[string]string{"value=sum[0]": "has no buffer `sum`", "value=out[99999]": "elements of 4 bytes", "value=a[0]": "writes nothing"} {
		r := reducer.Reduce(t.Context(), load(t, dir), reducer.Options{Property: property}).Report
		if r.Outcome != reducer.Unknown || !strings.Contains(r.Reason, want) {
			t.Errorf("%s: got %s", property, r.JSON())
		}
	}
}
