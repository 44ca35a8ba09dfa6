package ircut

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A cut that LLVM rejects is a wasted run. This walks at random through every
// pass, and has LLVM verify each candidate that our own checker lets through.
func TestCutsLeaveValidModules(t *testing.T) {
	assembler := testenv.Tool(t, "llvm-as-22")
	for _, file := range []string{"testdata/flow.ll", filepath.Join(testenv.Root(), "examples", "xs-lookup", "kernel.ll")} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		m, err := ir.Parse(string(text))
		if err != nil {
			t.Fatal(err)
		}
		r, random := Prepare(m, Clues{}), rand.New(rand.NewPCG(1, 2))
		passes := slices.Concat(r.Guesses(), r.Cuts(), r.Polish()[2:], []Pass{r.instructions(), r.instructions(), r.instructions()})
		seen, invalid := map[string]bool{}, 0
		for range 8 {
			best := New(m).edit((*editor).StripDebugInfo)
			for step := 0; step < 12 && best.Module.InstrCount() > 0; step++ {
				pass := passes[random.IntN(len(passes))]
				plan := pass.Plan(best)
				if plan.Edits == 0 {
					continue
				}
				from, count := random.IntN(plan.Edits), 1
				if !plan.Alternatives && !plan.Singly {
					count += random.IntN(plan.Edits - from)
				}
				next := plan.Apply(from, from+count)
				if !next.Valid {
					invalid++
					continue
				}
				if best = next; !seen[next.Text] {
					seen[next.Text] = true
					verify := exec.CommandContext(t.Context(), assembler, "-disable-output")
					verify.Stdin = strings.NewReader(next.Text)
					if out, err := verify.CombinedOutput(); err != nil {
						t.Fatalf("after %s: %s\n%s", pass.Name, out, next.Text)
					}
				}
			}
		}
		if len(seen) < 20 || invalid > len(seen)/10 {
			t.Errorf("%s: %d valid candidates and %d invalid ones", file, len(seen), invalid)
		}
	}
}

func TestWhatIsCutBecomesAnArgument(t *testing.T) {
	const body = `
  %a = load i64, ptr %p
  %b = zext i64 %a to i128
  %c = mul i128 %b, poison
  %d = trunc i128 %c to i8
  store i8 %d, ptr %p
  ret void`
	m, err := ir.Parse(fmt.Sprintf("define void @_Z4workPl(ptr noundef %%p) {%s\n}", body))
	if err != nil {
		t.Fatal(err)
	}
	got := Prepare(m, Clues{Message: "Cannot select: i128 = mul"}).Isolate().Plan(New(m)).Apply(0, 1).Text
	want := "define i128 @work(i128 %a0, i128 %a1) {\n  %v0 = mul i128 %a0, %a1\n  ret i128 %v0\n}\n"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
