package textcut

import (
	"context"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

const script = `import os
import triton.language as tl
from functools import cache, partial

@cache
def helper(x, scale=2):
    """Doubles.

    if only: it were so
    """
    return x * scale  # a comment: with a colon

def kernel(out, n,
           spare):
    total = 0
    for i in range(n):
        if i > 2:
            total += helper(i)
        else:
            try:
                tl.boom(out, helper(n) + 1)
            finally:
                os.sync()
    return total

signature = {"out": "*fp32", 'n': "i32", "spare": "i32"}
kernel[(1,)](signature, 3, spare=4)
`

const module = `#wide = affine_map<(d0) -> (d0)>
func.func @f(%m: memref<8xf32>, %n: index, %c: i1) -> f32 {
  %zero = arith.constant 0 : index loc(#loc1)
  %x = memref.load %m[%zero] : memref<8xf32>
  %r:2 = scf.for %i = %zero to %n step %n iter_args(%p = %x, %q = %x) -> (f32, f32) {
    %less = arith.cmpf olt, %p, %q : f32
    %s = scf.if %less -> (f32) {
      %e = math.exp %p : f32
      %t = math.tanh %e : f32
      scf.yield %t : f32
    } else {
      scf.yield %q : f32
    }
    scf.yield %s, %p : f32, f32
  }
  %sum = arith.addf %r#0, %r#1 : f32
  return %sum : f32
}
#loc1 = loc("a.py":3:4)
`

// shrink keeps what a checker accepts on its standard input, and a pattern matches.
func shrink(t *testing.T, text string, language command.Language, pattern string, checker ...string) string {
	s := search.Search[*Candidate]{Passes: allPasses(), Best: New(text, language)}
	s.Judge = func(ctx context.Context, c *Candidate) search.Verdict {
		check := exec.CommandContext(ctx, checker[0], checker[1:]...)
		check.Stdin = strings.NewReader(c.Text)
		if regexp.MustCompile(pattern).MatchString(c.Text) && check.Run() == nil {
			return search.Yes
		}
		return search.No
	}
	s.Run(t.Context())
	if len(s.Skipped) > 0 {
		t.Errorf("skipped %v", s.Skipped)
	}
	return Compact(s.Best.Text, language)
}

func TestPythonIsCutByStatementAndBlock(t *testing.T) {
	got := shrink(t, script, command.Python, `(?s)tl\.boom\(out.*"out".*kernel\[\(1,\)\]\(signature`, testenv.Python(t), "-m", "ast")
	want := "import triton.language as tl\n\ndef kernel(out):\n    tl.boom(out)\n\nsignature = {\"out\": \"*fp32\"}\nkernel[(1,)](signature)\n"
	if got != want {
		t.Errorf("ends as\n%s", got)
	}
}

func TestCutsOfStatementsLeavePython(t *testing.T) {
	var candidates []string
	c := New(script, command.Python)
	for _, pass := range Statements() {
		plan := pass.Plan(c)
		for i := range plan.Edits {
			candidates = append(candidates, plan.Apply(i, i+1).Text)
		}
	}
	check := exec.CommandContext(t.Context(), testenv.Python(t), "-c", "import ast, sys\nfor text in sys.stdin.read().split('\\0'): print(text); ast.parse(text)")
	check.Stdin = strings.NewReader(strings.Join(candidates, "\x00"))
	if out, err := check.CombinedOutput(); err != nil || len(candidates) < 20 {
		t.Errorf("of %d candidates, the last of these: %v\n%s", len(candidates), err, out)
	}
}

func TestMLIRIsCutByOperationAndRegion(t *testing.T) {
	got := shrink(t, module, command.MLIR, `(?s)func\.func.*math\.tanh`, testenv.Tool(t, "mlir-opt-22"))
	if !regexp.MustCompile(`^func.func @f\(%\w+: f32\) \{\n  %t = math.tanh %\w+ : f32\n  return\n\}\n$`).MatchString(got) {
		t.Errorf("ends as\n%s", got)
	}
}

func TestMLIRLosesItsBranches(t *testing.T) {
	const loop = `func.func @f(%x: f32, %c: i1) {
  cf.br ^head(%x : f32)
^head(%y: f32):
  %t = math.tanh %y : f32
  cf.cond_br %c, ^head(%t : f32), ^done
^done:
  return
}
`
	if got := shrink(t, loop, command.MLIR, `math\.tanh`, testenv.Tool(t, "mlir-opt-22")); strings.Contains(got, "^") {
		t.Errorf("ends as\n%s", got)
	}
}

func TestNoPassPanicsOnDamagedText(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for round := range 300 {
		text, language := []byte(script), command.Python
		if round%2 == 0 {
			text, language = []byte(module), command.MLIR
		}
		for range round % 20 {
			text[random.IntN(len(text))] = "(){}[]<>#\"'\\\n:,=% "[random.IntN(18)]
		}
		c := New(string(text), language)
		for _, pass := range allPasses() {
			if plan := pass.Plan(c); plan.Edits > 0 {
				i := random.IntN(plan.Edits)
				if got := plan.Apply(i, i+1).Text; strings.Count(got, "\n") < strings.Count(c.Text, "\n") {
					t.Fatalf("%s moves the lines of\n%s\ninto\n%s", pass.Name, c.Text, got)
				}
			}
		}
		Compact(c.Text, language)
	}
}
