package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

const text = `__global__ void k(int *wrong); // k(int *commented) {
template <class T> __global__ void
k(const unsigned char *__restrict__ bytes, Pair<int, T> pair, float, int n = max(1, 2), double rows[]) {
  int i = 4 * n + 1, half = n / 2;
  if (i < m.cells) cells[i + 1].next->size = 0;
}
int main() {
  cudaMalloc((void **)&grid.cells, 8);
#ifdef LARGE
  size_t bytes = 4096u;
#else
  size_t bytes = 64;
#endif
  k<int><<<dim3(1, 2), 32, bytes>>>(p, f(1, 2));
}`

func TestReadingNames(t *testing.T) {
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		f := source.Parse([]byte(saved))
		var params, reaching []string
		for _, p := range f.Params("ns::k<int>", 3) {
			params = append(params, p.Name+":"+p.Type.Scalar())
		}
		for _, v := range f.Reaching("bytes", 14) {
			reaching = append(reaching, fmt.Sprint(v.Line, " ", v.Value))
		}
		configuration, arguments := f.Launch(14)
		for _, c := range [][2]string{
			{fmt.Sprint(params), "[bytes:unsigned char pair: : n:int rows:double]"},
			{fmt.Sprint(reaching), "[12 64 10 4096u]"},
			{fmt.Sprint(configuration, arguments), "[dim3(1, 2) 32 bytes] [p f(1, 2)]"},
			{f.Member(5, 39).String(), "cells[i + 1].next->size"},
			{f.ComparedWith(5, "i").String(), "m.cells"},
			{f.AllocatedInto(8), "grid.cells"},
		} {
			if c[0] != c[1] {
				t.Errorf("got %q, want %q", c[0], c[1])
			}
		}
	}
}

func TestPythonStatements(t *testing.T) {
	const python = `def k(x, n):
    for i in range(n):  # a = (
        row = load(x + i,
                   "(")
        total += row * \
            2
    store(x, total == 3)
`
	for _, saved := range []string{python, strings.ReplaceAll(python, "\n", "\r\n")} {
		f := source.ParsePython([]byte(saved))
		for line, want := range map[int]string{4: "3 row true", 6: "5 total true", 7: "7  false"} {
			s := f.StatementAt(line)
			if got := fmt.Sprint(s.Line(), " ", s.Target(), " ", len(s.Within("for").Phrase) > 0); got != want {
				t.Errorf("line %d: got %q, want %q", line, got, want)
			}
		}
	}
}

func TestOnlyTheResultOfAnAssignmentIsNamed(t *testing.T) {
	m, err := ir.Parse(`define i32 @k(ptr %0, i64 %1, float %2, i32 %3, ptr %4) !dbg !1 {
  %6 = shl i32 %3, 2, !dbg !2
  %7 = add i32 %6, 1, !dbg !2
  %8 = sdiv i32 %3, 2, !dbg !2
  %9 = add i32 %7, %8, !dbg !3
  %10 = add i32 %9, %6, !dbg !3
  ret i32 %10, !dbg !3
}
!0 = !DIFile(filename: "k.cu", directory: "")
!1 = distinct !DISubprogram(name: "k", file: !0, line: 3)
!2 = !DILocation(line: 4, column: 3, scope: !1)
!3 = !DILocation(line: 5, column: 3, scope: !1)`)
	if err != nil {
		t.Fatal(err)
	}
	source.NewSet(source.Texts{"k.cu": []byte(text)}).Name(m)
	var names []string
	for in := range m.Instrs() {
		names = append(names, in.Name)
	}
	if got := m.Funcs[0].Params[3].Name + strings.Join(names, ","); got != "n,i,half,,," {
		t.Errorf("got %s", got)
	}
}

func FuzzAnyText(f *testing.F) {
	for end := 0; end < len(text); end += 7 {
		f.Add(text[:end])
	}
	f.Fuzz(func(t *testing.T, text string) {
		file := source.Parse([]byte(text))
		for line := range strings.Count(text, "\n") + 2 {
			file.Params("k", line)
			file.Launch(line)
			file.AllocatedInto(line)
			file.ComparedWith(line, "i")
			file.Member(line, 39)
			for _, v := range append(file.Assignments(line), file.Reaching("bytes", line)...) {
				if !strings.Contains(text, v.Name) {
					t.Errorf("%q is made up", v.Name)
				}
			}
		}
	})
}
