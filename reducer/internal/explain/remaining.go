package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Remaining names the source lines that a reduced launch still has. Where no
// trace shows the failure, being needed is all that is known of a line.
func Remaining(l *launch.Launch) []Hint {
	var lines []ir.Location
	operations := map[ir.Location][]string{}
	for in := range l.Module.Instrs() {
		at := lineOf(gpu.UserFrame(in.Locations()))
		if at.Line == 0 || in.IsDebug() || in.Op == ir.Ret {
			continue
		}
		if operations[at] == nil {
			lines = append(lines, at)
		}
		if name := prose.Code(in.Mnemonic()); !slices.Contains(operations[at], name) {
			operations[at] = append(operations[at], name)
		}
	}
	var hints []Hint
	for _, at := range slices.Backward(lines[max(len(lines)-maxLines, 0):]) {
		hints = append(hints, Hint{Cause, at, fmt.Sprintf("still has its %s", strings.Join(operations[at], ", "))})
	}
	return hints
}
