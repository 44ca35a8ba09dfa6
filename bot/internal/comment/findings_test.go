package comment

import (
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
)

func TestAChecksCommentHasOnlyWhatIsNew(t *testing.T) {
	finding := func(name string, inRoot bool) check.Finding {
		return check.Finding{Fingerprint: name, Markdown: "`" + name + "`", Place: check.Place{File: name, InRoot: inRoot}}
	}
	old, fresh, outside, mention := finding("old", true), finding("fresh", true), finding("outside", false), finding("x` @everyone `", true)
	known := fresh
	known.Known = true
	result := func(findings ...check.Finding) *check.Result {
		r := &check.Result{Launches: 1, Findings: findings}
		r.Conclude()
		return r
	}
	unjudged := result()
	unjudged.Unjudged = []check.Unjudged{{Fingerprint: "u", Kernel: "gemm"}}
	unjudged.Conclude()
	for name, c := range map[string]struct {
		head, base  *check.Result
		says, lacks string
	}{
		"new beside old":       {result(old, fresh), result(old), "**1 new finding in GPU code**\n\n- `fresh`", "`old`"},
		"only old":             {result(old), result(old), "also fails for 1 finding that the base has too", "`old`"},
		"in the baseline":      {result(known), result(), "**No new findings", "`fresh`"},
		"no base":              {result(old), nil, "The base could not be checked", "new finding"},
		"base ran nothing":     {result(old), &check.Result{}, "The base could not be checked", "new finding"},
		"an installed package": {result(outside), result(outside), "1 new finding", "base has too"},
		"not judged":           {unjudged, result(), "could not be judged, so they have not passed", "No new"},
		"nor in the base":      {unjudged, unjudged, "the check has not passed", "gemm"},
		"a mention":            {result(mention), result(), "```text\n- `x` @everyone", "\n\n- `x`"},
	} {
		text := Findings{Comparison: check.Compare(c.head, c.base), Outcome: c.head.Outcome}.Comment()
		if !strings.Contains(text, c.says) || strings.Contains(text, c.lacks) {
			t.Errorf("%s: want %q and not %q in:\n%s", name, c.says, c.lacks, text)
		}
	}
}
