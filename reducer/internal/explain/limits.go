package explain

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// OfLimit says which variables use the memory that a limit bounds, the largest first.
func OfLimit(u analysis.Usage) []Hint {
	const longest = 8
	var hints []Hint
	for _, v := range u.Variables[:min(len(u.Variables), longest)] {
		name := "an unnamed variable"
		if v.Name() != "" {
			name = prose.Code(v.Name())
		}
		text := fmt.Sprintf("%s takes %s", name, prose.Count(v.Bytes, "byte"))
		switch {
		case v.Dynamic:
			text += ", which the launch asks for"
		case u.Name == analysis.BlockLocalBytes:
			text += " in each thread"
		}
		hints = append(hints, Hint{Cause, v.Location(), text})
	}
	if rest := len(u.Variables) - longest; rest > 0 {
		hints[longest-1].Text += fmt.Sprintf("; %s of that size or less take the rest", prose.Count(uint64(rest), "more variable"))
	}
	return hints
}
