package miscompile

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

var (
	definition = regexp.MustCompile(`(?ms)^define .*?^}\n`)
	// clutter is what a pass renumbers without changing, and the attributes of functions.
	clutter = regexp.MustCompile(`(?m),? !\w+ !\d+| #\d+|^ *#dbg_.*\n| "[\w-]+"="[^"]*"| convergent\b`)
)

// ptxBody and ptxClutter are the same for PTX.
var (
	ptxBody    = regexp.MustCompile(`(?ms)^(?:\.(?:visible|weak) )?\.(?:entry|func)\b[^;]*?^\{$.*?^\}\n`)
	ptxClutter = regexp.MustCompile(`(?m)^\s*(?://.*|\.(?:loc|reg)\b.*|\$L__(?:tmp|func_\w+?)\d+:)?\n|[ \t]*//.*`)
)

// codeOf returns the functions of a module, as PTX if that is what it was made of.
func codeOf(m *ir.Module) string {
	if m.LiftedFrom != "" {
		return ptxClutter.ReplaceAllString(strings.Join(ptxBody.FindAllString(m.LiftedFrom, -1), ""), "")
	}
	return clutter.ReplaceAllString(strings.Join(definition.FindAllString(m.String(), -1), ""), "")
}

// Diff returns the change in two modules' code, as a unified diff.
func Diff(before, after *ir.Module) string {
	_, hunks, _ := bytes.Cut(diff.Diff("before", []byte(codeOf(before)), "after", []byte(codeOf(after))), []byte("\n"))
	return string(hunks)
}
