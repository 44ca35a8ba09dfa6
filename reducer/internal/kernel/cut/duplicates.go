package cut

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// mergeDuplicates computes each id and each pure expression once, as unoptimised code does not.
func (e *editor) mergeDuplicates(f *ir.Func) {
	dominators := ir.Dominators(f)
	earlier := map[string][]*ir.Instr{}
	var merged []*ir.Instr
	for _, b := range dominators.Order() {
	next:
		for _, in := range b.Instrs {
			if !gpu.EffectsOf(in).Repeatable || e.sites[in.Origin] {
				continue
			}
			key := expressionKey(in)
			for _, first := range earlier[key] {
				if dominators.Dominates(first.Block, b) {
					ir.ReplaceUses(in, first)
					merged = append(merged, in)
					continue next
				}
			}
			earlier[key] = append(earlier[key], in)
		}
	}
	ir.Erase(merged...)
}

// expressionKey includes the name, so that no source variable is lost.
func expressionKey(in *ir.Instr) string {
	var key strings.Builder
	fmt.Fprint(&key, in.Name, " ", in.Op, in.Type(), in.Flags, in.Indices)
	if in.Elem != nil {
		key.WriteString(in.Elem.String())
	}
	for _, v := range in.Operands() {
		if k, ok := v.(*ir.Const); ok {
			fmt.Fprint(&key, ",", k.Type(), k)
		} else {
			fmt.Fprintf(&key, ",%p", v)
		}
	}
	return key.String()
}
