package program

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

var testFunction = regexp.MustCompile(`(?m)^def test_`)

func (p Program) python(r Recipe) Recipe {
	r.Files = maps.Clone(r.Files)
	r.Files[p.Source] = withImports(p.Files[p.Source])
	r.run = []string{"python3", p.Source}
	switch {
	case p.Run != nil && (p.Run.Name == "pytest" || slices.Contains(p.Run.Args, "pytest")),
		p.Run == nil && testFunction.Match(p.Files[p.Source]) && !strings.Contains(string(p.Files[p.Source]), "__main__"):
		r.run = []string{"python3", "-m", "pytest", "-x", "-q", p.Source}
	case p.Run != nil:
		script := slices.IndexFunc(p.Run.Args, func(arg string) bool { return thread.FamilyOf(arg) == thread.Python })
		r.run = append(r.run, p.Run.Args[script+1:]...)
	}
	return r
}

var (
	anyImport    = regexp.MustCompile(`(?m)^(import|from) `)
	usualImports = []struct{ name, module string }{
		{"math", "math"}, {"np", "numpy as np"}, {"torch", "torch"}, {"triton", "triton"}, {"tl", "triton.language as tl"},
	}
)

// withImports puts one line before a snippet that was pasted without any of its imports.
func withImports(script []byte) []byte {
	if anyImport.Match(script) {
		return script
	}
	var modules []string
	for _, usual := range usualImports {
		if regexp.MustCompile(`\b` + usual.name + `\.\w`).Match(script) {
			modules = append(modules, usual.module)
		}
	}
	return append([]byte("import "+strings.Join(modules, ", ")+"\n"), script...)
}
