package check_test

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/internal/testsarif"
)

// sample has one of everything.
func sample() *check.Result {
	at := check.Place{File: "src/my kernels/a#1.cu", InRoot: true, Line: 7}
	r := &check.Result{
		Version: check.Version, Command: []string{"ctest"}, Launches: 9, Baseline: "known.txt",
		Findings: []check.Finding{
			{
				Fingerprint: check.Fingerprint("new"), Kind: "out-of-bounds", Place: at, Function: "scale", Source: "y[i] = x[i];",
				Title: "a.cu:7 reads x[8]", Markdown: "`a.cu:7` reads `x[8]`", Launches: 2, Case: "checked/000001-out_of_bounds", Reduced: true,
				Hints: []check.Hint{
					{Place: check.Place{File: "/opt/lib/fetch.h", Line: 3}, Text: "f[i](1) is 8", Markdown: "`f[i](1)` is 8"},
					{Text: "8 threads fail", Markdown: "8 threads fail"},
				},
			},
			{Fingerprint: check.Fingerprint("known"), Kind: "leak", Known: true, Title: "main leaks", Markdown: "`main` leaks", Calls: 1},
			{Fingerprint: check.Fingerprint("suspect"), Kind: "out-of-bounds", Suspect: true, Place: at, Title: "odd", Markdown: "odd", Launches: 1},
		},
		Unjudged: []check.Unjudged{
			{Fingerprint: check.Fingerprint("kernel"), Kernel: "gemm", Reason: "no tcgen05", Count: 3},
			{Fingerprint: check.Fingerprint("call"), Known: true, Call: "libcublas", Reason: "a library", Count: 4},
		},
		Unseen: []check.Entry{{Fingerprint: check.Fingerprint("gone"), Description: "b.cu hang"}},
	}
	r.Conclude()
	return r
}

func TestSARIFFollowsTheSchema(t *testing.T) {
	read := testsarif.Reader(t)
	if _, err := read((&check.Result{Outcome: check.Unknown}).SARIF("")); err != nil {
		t.Errorf("with no finding: %v", err)
	}
	text := sample().SARIF("1.2.3")
	log, err := read(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	run := log.Runs[0]
	fresh, known, suspect := run.Results[0], run.Results[1], run.Results[2]
	got := []string{
		*fresh.Locations[0].PhysicalLocation.ArtifactLocation.URI, *fresh.RelatedLocations[0].PhysicalLocation.ArtifactLocation.URI, *fresh.Message.Text,
		fresh.PartialFingerprints["gpuReduce/v1"], fresh.Level, *fresh.BaselineState, *known.BaselineState, *known.Suppressions[0].Kind, suspect.Level,
		*run.Tool.Driver.Rules[known.RuleIndex].ID, *run.Tool.Driver.Rules[suspect.RuleIndex].ID, *run.Invocations[0].ToolExecutionNotifications[1].Message.Text,
	}
	want := []string{
		"src/my%20kernels/a%231.cu", "file:///opt/lib/fetch.h", "a.cu:7 reads x[8].\n[/opt/lib/fetch.h:3](1): f[i] (1) is 8\n8 threads fail",
		check.Fingerprint("new"), "error", "new", "unchanged", "external", "warning",
		"leak", "out-of-bounds", "Not judged: gemm, 3 launches: no tcgen05",
	}
	if !reflect.DeepEqual(got, want) || len(run.Tool.Driver.Rules) != 2 || *run.Invocations[0].ExecutionSuccessful {
		t.Errorf("got  %q\nwant %q\n%s", got, want, text)
	}

	for right, wrong := range map[string]string{`"ruleIndex"`: `"ruleindex"`, `"error"`: `"fatal"`, `"startLine": 7`: `"startLine": 0`, `"2.1.0"`: `"2"`} {
		if _, err := read(bytes.Replace(text, []byte(right), []byte(wrong), 1)); err == nil {
			t.Errorf("the schema allows %s for %s", wrong, right)
		}
	}
}

func TestJUnitPassesNothingThatWasNotJudged(t *testing.T) {
	r := sample()
	r.Findings[0].Title = "a <b> & \x1b"
	var report struct {
		Suite struct {
			Tests    int      `xml:"tests,attr"`
			Failures []string `xml:"testcase>failure"`
			Errors   []string `xml:"testcase>error"`
			Skipped  []string `xml:"testcase>skipped"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal(r.JUnit(), &report); err != nil {
		t.Fatal(err)
	}
	s := report.Suite
	if s.Tests != 6 || len(s.Failures) != 1 || len(s.Errors) != 1 || len(s.Skipped) != 3 || !bytes.Contains(r.JUnit(), []byte(`failures="1" errors="1" skipped="3"`)) {
		t.Errorf("got %s", r.JUnit())
	}
}

func TestUsersTextStaysInCodeSpans(t *testing.T) {
	const text = "` @someone\n\n# <img src=x> [a](b) \x1b[2J``"
	r := sample()
	f := &r.Findings[0]
	f.Hints[0].File, f.Case, f.Reduced, f.Unreduced, f.Source = text, text, false, text, text
	r.Unjudged[0].Kernel, r.Unjudged[0].Reason, r.Unseen[0].Description = text, text, text
	var page bytes.Buffer
	if err := goldmark.Convert([]byte(r.Markdown()), &page); err != nil {
		t.Fatal(err)
	}
	outside := regexp.MustCompile(`<code>.*?</code>`).ReplaceAllString(page.String(), "")
	if strings.Count(page.String(), "@someone") != 6 || strings.Contains(outside, "someone") || strings.Contains(r.Text(), "\x1b") {
		t.Errorf("got %s\n%s", page.String(), r.Text())
	}
}

func TestOutcomes(t *testing.T) {
	fresh, known := []check.Unjudged{{Kernel: "k", Count: 1}}, []check.Unjudged{{Kernel: "k", Count: 1, Known: true}}
	for want, r := range map[string]check.Result{
		"Passed: no finding in 2 launches.":                                                      {Launches: 2},
		"Passed: 1 known finding and 1 suspect in 1 launch.":                                     {Launches: 1, Findings: []check.Finding{{Known: true}, {Suspect: true}}},
		"Nothing new: no finding in 1 launch; 1 launch not judged.":                              {Launches: 2, Unjudged: known},
		"Failed: 1 finding in 1 launch; 1 launch not judged.":                                    {Launches: 2, Unjudged: fresh, Findings: []check.Finding{{}}},
		"Failed: no kernel launch was seen; the command ended with status 2.":                    {ExitStatus: 2},
		"Failed: no finding in 1 launch; 1 launch not judged; the command ended with status 8.":  {Launches: 2, Unjudged: known, ExitStatus: 8},
		"Failed: 1 known finding in 1 launch.":                                                   {Launches: 1, Capped: true, Findings: []check.Finding{{Known: true}}},
		"Unknown: no finding in 1 launch; 1 launch not judged; the command ended with status 8.": {Launches: 2, Unjudged: fresh, ExitStatus: 8},
		"Unknown: no finding in 1 launch; interrupted before the command had ended.":             {Launches: 1, Interrupted: true, ExitStatus: 143},
		"Unknown: no kernel launch was seen.":                                                    {},
		"Unknown: no launch was judged; 1 launch not judged.":                                    {Launches: 1, Unjudged: known},
	} {
		r.Conclude()
		if r.Headline() != want {
			t.Errorf("got %q, want %q", r.Headline(), want)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	read := func(text []byte) (*check.Result, error) {
		if err := os.WriteFile(filepath.Join(dir, check.FileName), text, 0o666); err != nil {
			t.Fatal(err)
		}
		return check.Read(dir)
	}
	if r, err := read(sample().JSON()); err != nil || !reflect.DeepEqual(r, sample()) {
		t.Errorf("got %+v, %v", r, err)
	}
	for _, text := range []string{"", "{}", `{"version": 2, "outcome": "pass"}`} {
		if _, err := read([]byte(text)); err == nil {
			t.Errorf("%q is taken for a result", text)
		}
	}
}
