package textcut

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

const source = `#define N 64
#define M (N + \
           1)
struct Grid { double a[N], b[M]; int spare; };
#if 0
int hidden = '}';
#else
static int twice(int x) { return 2 * x; } /* "{" */
#endif
void step(struct Grid *g, int n) {
  const char *label = "a;  b}"; // {
  int half = twice(n) / 4;
#pragma omp target teams distribute map(to : g->a[0 : n], g->b) \
    nowait
  for (int i = 0; i < half; i++)
    if (n) { g->a[i] = 1; } else g->spare++;
}
`

func allPasses() []Pass { return slices.Concat(Statements(), Expressions(), Qualifiers(), Extents()) }

func without(c *Candidate, part string) string {
	from := strings.Index(c.Text, part)
	return c.apply([]edit{{{from: from, to: from + len(part)}}}).Text
}

func TestACutTakesItsUsersAndNothingElse(t *testing.T) {
	c := New(source, command.C)
	got := without(c, "static int twice(int x) { return 2 * x; }")
	if strings.Contains(got, "half") || strings.Contains(got, "pragma") || !strings.Contains(got, "label") {
		t.Errorf("without twice:\n%s", got)
	}
	if got := without(c, "int spare;"); strings.Contains(got, "spare") || !strings.Contains(got, "half") {
		t.Errorf("without spare:\n%s", got)
	}
	mlir := New("func.func @a() {\n  %0 = x.one\n  x.use %0\n}\nfunc.func @b() {\n  %0 = x.two\n  x.keep %0\n}\n", command.MLIR)
	if got := without(mlir, "%0 = x.one"); strings.Contains(got, "x.use") || !strings.Contains(got, "x.keep") {
		t.Errorf("without %%0:\n%s", got)
	}
}

func TestATemplateParameterGoesWithItsArguments(t *testing.T) {
	c := New("template <class T, class U> void f() {}\ntemplate void f<int, V<int, int>>();\n", command.C)
	var got []string
	for _, e := range c.templateParameters() {
		got = append(got, c.apply([]edit{e}).Text)
	}
	want := []string{"template < class U> void f() {}\ntemplate void f< V<int, int>>();\n", "template <class T> void f() {}\ntemplate void f<int>();\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSearchEndsWithWhatIsNeeded(t *testing.T) {
	s := search.Search[*Candidate]{Passes: allPasses(), Best: New(source, command.C)}
	s.Judge = func(_ context.Context, c *Candidate) search.Verdict {
		if lines := strings.Split(c.Text, "\n"); strings.Contains(lines[12], "g->a[0") && strings.Contains(lines[3], "a[") {
			return search.Yes
		}
		return search.No
	}
	s.Run(t.Context())
	want := "struct Grid { double a[1]; };\nvoid step(struct Grid *g) {\n#pragma omp target map(to : g->a[0 : 1])\n  {}\n}\n"
	if got := Compact(s.Best.Text, command.C); got != want || len(s.Skipped) > 0 {
		t.Errorf("skipped %v and ended as\n%s", s.Skipped, got)
	}
}

func TestEditsKeepEveryLineOfAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 200 {
		text := []byte(source)
		for range round % 12 {
			text[random.IntN(len(text))] = "(){}[]#\"'\\\n;,/*"[random.IntN(15)]
		}
		c := New(string(text), command.Language(round%8))
		if compact := Compact(c.Text, c.language); len(strings.Fields(compact)) == 0 {
			t.Fatalf("nothing is left of\n%s", c.Text)
		}
		for _, pass := range allPasses() {
			if plan := pass.Plan(c); plan.Edits > 0 {
				i := random.IntN(plan.Edits)
				if got := plan.Apply(i, i+1).Text; strings.Count(got, "\n") != strings.Count(c.Text, "\n") {
					t.Fatalf("%s turns\n%s\ninto\n%s", pass.Name, c.Text, got)
				}
			}
		}
	}
}

func TestCompactLeavesQuotedTextAlone(t *testing.T) {
	if got, want := Compact("\n  f( \"a  ; b\" ,   ' ' ) ;  \n\ng() {\n\n}\n", command.C), "f(\"a  ; b\", ' ');\ng() {}\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHeadersFoldAndOpenALevelAtATime(t *testing.T) {
	const preprocessed = "# 1 \"a.c\"\n# 1 \"b.h\" 1\n# 1 \"c.h\" 1 3\nint c;\n# 2 \"b.h\" 2\nint b;\n# 2 \"a.c\" 2\nint a;\n"
	main, headers := FoldHeaders(preprocessed)
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for got, want := range map[string]string{
		main: "#include <folded 1> int a;", headers.Open(main): "#include <folded 0> int b; int a;", headers.Unfold(main): "int c; int b; int a;",
	} {
		if words(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
