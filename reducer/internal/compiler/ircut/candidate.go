// Package ircut shrinks a module that a compiler fails on. The module is never
// run, so a cut need only leave valid IR: what it deletes becomes an argument,
// which the compiler cannot fold away as it would null or poison.
package ircut

import (
	"crypto/sha256"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A Candidate is an immutable module with its text.
type Candidate struct {
	Module *ir.Module
	Text   string
	// Valid is false if a cut has broken the module, which is then not worth a run.
	Valid bool

	size [5]int
	style
}

// A style says how a candidate is edited, and is handed on to what becomes of it.
type style struct {
	// keepsFlow makes merging blocks a cut like any other, and not one done in passing.
	keepsFlow bool
	// addsNoSinks lets a value die with its last use.
	addsNoSinks bool
	// zeroes puts 0 in the place of a number that is cut, and not an argument.
	zeroes bool
}

// New returns a module as a candidate.
func New(m *ir.Module) *Candidate {
	c := &Candidate{Module: m, Text: m.String(), Valid: m.Check() == nil}
	var original, edges, undefined int
	for in := range m.Instrs() {
		if isCuttable(in) {
			original++
		}
		for _, v := range in.Operands() {
			if _, ok := v.(*ir.Block); ok {
				edges++
			} else if isUndefined(v) && !in.IsDebug() {
				undefined++
			}
		}
	}
	c.size = [...]int{original, m.InstrCount(), edges, undefined, len(c.Text)}
	return c
}

// Merged returns the candidate with its blocks merged as any cut leaves them, or nil if none would be.
func (c *Candidate) Merged() *Candidate {
	merged := c.edit(func(*editor) {})
	if merged.Module.InstrCount() == c.Module.InstrCount() {
		return nil
	}
	return merged
}

// KeepingFlow returns the candidate for a failure that needs blocks which could be merged.
func (c *Candidate) KeepingFlow() *Candidate {
	kept := *c
	kept.keepsFlow = true
	return &kept
}

// Code counts the instructions that a cut could still remove.
func (c *Candidate) Code() int { return c.size[0] }

// Definitions counts the functions and variables that the candidate defines.
func (c *Candidate) Definitions() int {
	variables := slices.DeleteFunc(slices.Clone(c.Module.Globals), func(g *ir.Global) bool { return g.Init == nil })
	return len(definitions(c.Module)) + len(variables)
}

// HasLessCode reports whether the candidate lacks an instruction or an edge of another, and no definition.
func (c *Candidate) HasLessCode(than *Candidate) bool {
	return slices.Compare(c.size[:3], than.size[:3]) < 0 && c.Definitions() == than.Definitions()
}

// WithoutSinks returns the candidate for a search that keeps only the input's own
// uses of a value. With zeroes, a number that is cut becomes 0.
func (c *Candidate) WithoutSinks(zeroes bool) *Candidate {
	plain := *c
	plain.addsNoSinks, plain.zeroes = true, zeroes
	return &plain
}

// Key identifies the candidate by its text.
func (c *Candidate) Key() search.Key { return sha256.Sum256([]byte(c.Text)) }

// Smaller counts the input's own instructions first, so that a cut may add a
// store to keep a value alive.
func (c *Candidate) Smaller(than *Candidate) bool {
	return slices.Compare(c.size[:], than.size[:]) < 0
}

func isUndefined(v ir.Value) bool {
	c, ok := v.(*ir.Const)
	return ok && c.Kind == ir.UndefConst
}

// isSink recognises the stores that cuts add.
func isSink(in *ir.Instr) bool { return in.Op == ir.Store && in.Origin == 0 }

// isBranch reports whether the instruction chooses among successors.
func isBranch(in *ir.Instr) bool {
	return in.IsTerminator() && in.Block.JumpTarget() == nil && len(in.Block.Succs()) > 0
}

// isPad recognises what exception handling needs at the head of a block.
func isPad(in *ir.Instr) bool {
	return in.Op == ir.Other && slices.Contains([]string{"landingpad", "catchpad", "cleanuppad", "catchswitch"}, in.Mnemonic())
}

// isCuttable leaves out what only holds a function together.
func isCuttable(in *ir.Instr) bool {
	return !in.IsDebug() && !isSink(in) && !isPad(in) && (!in.IsTerminator() || isBranch(in))
}

// canBeArgument reports whether a function may have a parameter of this type.
func canBeArgument(t *ir.Type) bool {
	return t.IsKnown() && !t.Opaque && t.Kind != ir.VoidType && t.Kind < ir.FuncType
}

func definitions(m *ir.Module) []*ir.Func {
	return slices.DeleteFunc(slices.Clone(m.Funcs), func(f *ir.Func) bool { return len(f.Blocks) == 0 })
}

func instrsWhere(m *ir.Module, wanted func(*ir.Instr) bool) []*ir.Instr {
	return slices.DeleteFunc(slices.Collect(m.Instrs()), func(in *ir.Instr) bool { return !wanted(in) })
}
