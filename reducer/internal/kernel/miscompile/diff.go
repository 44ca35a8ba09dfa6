package miscompile

import (
	"bytes"
	"regexp"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var (
	definition = regexp.MustCompile(`(?ms)^define .*?^}\n`)
	// clutter is what a pass renumbers without changing, and the attributes of functions.
	clutter = regexp.MustCompile(`(?m),? !\w+ !\d+| #\d+|^ *#dbg_.*\n| "[\w-]+"="[^"]*"| convergent\b`)
)

// Diff returns the change in two modules' code, as a unified diff.
func Diff(before, after *ir.Module) string {
	code := func(m *ir.Module) []byte {
		return clutter.ReplaceAll(bytes.Join(definition.FindAll([]byte(m.String()), -1), nil), nil)
	}
	_, hunks, _ := bytes.Cut(diff.Diff("before", code(before), "after", code(after)), []byte("\n"))
	return string(hunks)
}
