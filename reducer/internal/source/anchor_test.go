package source_test

import (
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

func TestAnchors(t *testing.T) {
	for _, c := range []struct {
		name, text, function, code string
		repeat                     int
	}{
		{"a.cu", "__global__ void f(int *p) { p[0] = 1; } // here", "f", "__global__voidf(int*p){p[0]=1;}", 0},
		{"a.cu", "void f() {\n x = 1;\n}\nvoid g() {\n x = 1;\n if (a) {\n  h();\n }\n x=1; // here\n}", "g", "x=1;", 1},
		{"a.cu", "\uFEFFnamespace n {\r\ntemplate <int N>\r\nvoid __launch_bounds__(N)\r\nk(int a,\r\n  int b)\r\n{\r\n\tx = 1;  // here\r\n}}", "k", "x=1;", 0},
		{"a.cu", "struct S {\n S(int a) : b(a) {}\n int at(int i) const {\n  return run([&](int j) {\n   x = 1; // here\n", "at", "x=1;", 0},
		{"a.c", "int main() {\n#pragma omp target // here\n", "main", "#pragmaomptarget//here", 0},
		{"a.py", "def f():\n    x = 1\n@jit\ndef g(a,\n      b):\n    if a:\n        x = 1  # here\n", "g", "x=1", 0},
	} {
		before, _, _ := strings.Cut(c.text, "here")
		line := 1 + strings.Count(before, "\n")
		a, _ := source.AnchorAt(c.name, []byte(c.text), line)
		if a.Function != c.function || a.Code != c.code || a.Repeat != c.repeat {
			t.Errorf("%q: got %+v", c.text, a)
		}
	}
	if _, isThere := source.AnchorAt("a.cu", []byte("x;\n"), 9); isThere {
		t.Error("a line past the end has an anchor")
	}
}
