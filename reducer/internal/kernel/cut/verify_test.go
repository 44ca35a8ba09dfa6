package cut_test

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/cut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/judge"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// verify holds a candidate to LLVM's verifier. That only warns of broken debug
// information, so any output is a failure.
func verify(t *testing.T, opt, what string, c *candidate.Candidate) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, opt), "-passes=verify", "-disable-output")
	cmd.Stdin = strings.NewReader(c.Launch.Module.String())
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("%s: %v\n%s\n%s", what, err, out, c.Launch.Module)
	}
	if err := c.Launch.Module.Check(); err != nil {
		t.Fatalf("%s: our checker refuses what LLVM takes: %v", what, err)
	}
}

// TestEveryPassGivesValidIR applies random runs of each pass's edits, whatever a
// judge would say of them, to code as it was compiled and as it is prepared.
func TestEveryPassGivesValidIR(t *testing.T) {
	exercised := map[string]bool{}
	for i, name := range []string{
		"corpus/launch/xs-lookup", "corpus/launch/tree-null", "corpus/launch/embedding-assert",
		"corpus/launch/stencil-halo", "corpus/launch/argmax-uninit", "recordings/oob",
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			random, opt := rand.New(rand.NewPCG(7, uint64(i))), "opt-22"
			if strings.HasPrefix(name, "recordings") {
				opt = "opt-19"
			}
			sample := func(from *candidate.Candidate, list []cut.Pass) {
				for _, pass := range list {
					if plan := pass.Plan(from); plan.Edits > 0 {
						first, count := random.IntN(plan.Edits), 1
						if !plan.Alternatives {
							count += random.IntN(plan.Edits - first)
						}
						exercised[pass.Name] = true
						verify(t, opt, pass.Name, plan.Apply(first, first+count))
					}
				}
			}
			original, j := traced(t, testenv.Shared(t, name))
			sample(original, cut.All())

			blind := original.Clone()
			blind.Evidence = &candidate.Evidence{Trace: trace.Empty(blind.Launch)}
			sample(blind, cut.ForOutside())

			prepared := cut.Preparations(original)[0]()
			verify(t, opt, "preparation", prepared)
			if err := j.Compare(t.Context(), prepared); err != nil {
				t.Fatalf("preparation changes the bug: %v", err)
			}
			prepared = cut.IsolateBlocks(prepared)
			verify(t, opt, "isolation", prepared)
			if err := j.Compare(t.Context(), prepared); err != nil {
				t.Fatalf("isolating the block changes the bug: %v", err)
			}
			sample(prepared, cut.All())

			j = j.From(t.Context(), prepared, true)
			if sliced := cut.All()[0].Plan(prepared).Apply(0, 1); j.Compare(t.Context(), sliced) == nil {
				sliced.Needed = nil
				sample(sliced, cut.ForOutside())
			}
		})
	}
	for _, pass := range append(cut.All(), cut.ForOutside()...) {
		if !exercised[pass.Name] && len(exercised) > 0 {
			t.Errorf("no case gave %s anything to do", pass.Name)
		}
	}
}

func traced(t *testing.T, dir string) (*candidate.Candidate, *judge.Judge) {
	c, err := caseio.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	run, err := emulator.Run(t.Context(), c.Launch, emulator.Options{})
	if err != nil {
		t.Fatal(err)
	}
	original := candidate.New(c.Launch)
	original.Only = []launch.Dim{run.Failure().Block}
	j, err := judge.New(t.Context(), original, run.Failure())
	if err != nil {
		t.Fatal(err)
	}
	return original, j
}
