package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch/launchtest"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

const loadKey = `
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr i32, ptr %in, i32 %tid
  %key = load i32, ptr %slot`

func hintsFor(t *testing.T, body string) string {
	t.Helper()
	l := launchtest.TwoThreads(t, loadKey+body+"\n  ret void")
	tr, run, err := trace.Record(t.Context(), l, trace.Options{Emulator: emulator.Options{Census: true}})
	if err != nil || run.Failure() == nil {
		t.Fatalf("nothing fails: %v", err)
	}
	roots, _ := cause.Locate(tr, run.Failure())
	var text strings.Builder
	e := explain.Explain(l, run, run.Failure(), cause.Of(tr, roots, nil), nil)
	chain, rest := e.Chain()
	for _, h := range slices.Concat(chain, e.Summary, rest) {
		fmt.Fprintf(&text, "%s: %s\n", h.Role, h.Text)
	}
	return text.String()
}

func TestHintsNameTheValuesOfTheRun(t *testing.T) {
	for name, test := range map[string]struct {
		body string
		want []string
	}{
		"an overrun": {`
  %at = getelementptr i32, ptr %out, i32 %key
  store i32 0, ptr %at`, []string{"site: index 2 into 2 32-bit integers, from `key` (2)", "cause: `in[1]` is 2, and becomes `key`", "other: 1 of 2 threads fails here", "other: the threads of its block that pass write no further than `out[1]`"}},
		"a division": {`
  %less = sub i32 %key, 2
  %q = sdiv i32 7, %less
  %mine = getelementptr i32, ptr %out, i32 %tid
  store i32 %q, ptr %mine`, []string{"site: 7 is divided by `less` (0)"}},
		"a guard": {`
  %large = icmp ugt i32 %key, 1
  br i1 %large, label %then, label %end
then:
  unreachable
end:`, []string{"site: it is reached because `key` (2) is above 1", "other: thread 0 passes, going the other way", "`key` (1) is at most 1"}},
		"a race": {`
  store i32 %key, ptr %out`, []string{"site: thread 1 writes the 32-bit integer at byte 0 of `out`", "other: thread 0 writes it", "no barrier lies between the two"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := hintsFor(t, test.body)
			for _, want := range test.want {
				if !strings.Contains(got, want) {
					t.Errorf("%q is not in\n%s", want, got)
				}
			}
		})
	}
}
