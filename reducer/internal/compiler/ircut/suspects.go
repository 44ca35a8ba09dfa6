package ircut

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Clues are what a failure says about its cause. They only order the guesses.
type Clues struct {
	Function string
	Places   []ir.Location
	Message  string
	// KeepTarget forbids dropping the attributes that choose a processor. Without
	// them the same message could have another reason.
	KeepTarget bool
}

// shape is what an instruction looks like to an instruction selector.
func shape(in *ir.Instr) string {
	words := []string{in.Mnemonic()}
	if callee := in.Callee(); strings.HasPrefix(callee, "llvm.") {
		words = append(words, callee)
	} else if isAsm(in) {
		words = append(words, in.Operand(0).(*ir.Const).String())
	}
	if in.Op == ir.AtomicRMW {
		words = append(words, in.Predicate())
	} else if in.Flags.Has("atomic") {
		words = append(words, "atomic")
	}
	words = append(words, in.Type().String())
	if in.Op != ir.Phi && !in.IsTerminator() {
		for _, v := range in.Operands() {
			if v.Type() != nil {
				words = append(words, v.Type().String())
			}
		}
	}
	return strings.Join(words, " ")
}

func isAsm(in *ir.Instr) bool {
	if !in.Op.IsCall() {
		return false
	}
	c, ok := in.Operand(0).(*ir.Const)
	return ok && c.Kind == ir.AsmConst
}

// everyday matches the intrinsics that nearly every kernel has.
var everyday = regexp.MustCompile(`^llvm\.(?:lifetime|assume|experimental\.noalias|fmuladd|[su]m(?:in|ax)\.|nvvm\.read\.ptx\.sreg|` +
	`nvvm\.barrier|amdgcn\.(?:work(?:item|group)|implicitarg|dispatch|s\.barrier))`)

func isOdd(t *ir.Type) bool {
	if t == nil {
		return false
	}
	t = t.Scalar()
	return t.Kind == ir.IntType && !slices.Contains([]int{1, 8, 16, 32, 64}, t.Bits) || t.Kind == ir.FloatType && t.Bits != 32 && t.Bits != 64
}

// oddness guesses how little a compiler's handling of an instruction is tested.
func oddness(in *ir.Instr) (score int) {
	switch callee := in.Callee(); {
	case in.Op == ir.Other, in.Op == ir.CallBr:
		score = 5
	case isAsm(in):
		score = 4
	case everyday.MatchString(callee):
	case strings.HasPrefix(callee, "llvm."):
		score = 3
	case in.Flags.Has("atomic"), in.Op == ir.AtomicRMW, in.Op == ir.CmpXchg, in.Op == ir.Fence, in.Op == ir.Alloca && in.NumOperands() > 0:
		score = 2
	case in.Op.IsCall(), in.Op == ir.AddrSpaceCast, in.Op == ir.Switch, in.Op >= ir.UDiv && in.Op <= ir.SRem, in.Op == ir.FRem,
		in.Op >= ir.FPToUI && in.Op <= ir.SIToFP:
		score = 1
	}
	odd := isOdd(in.Type())
	for _, v := range in.Operands() {
		odd = odd || isOdd(v.Type())
	}
	if odd {
		score += 3
	}
	return score
}

// mentioned reports whether a message has a part of the instruction's name in
// it, as "f32 = fpow" has of llvm.pow.f32.
func mentioned(in *ir.Instr, message string) bool {
	words := append(strings.Split(in.Callee(), "."), in.Mnemonic())
	if isAsm(in) {
		words = append(words, "asm", "assembly")
	}
	return slices.ContainsFunc(words, func(word string) bool {
		return len(word) >= 3 && !strings.ContainsAny(word, "0123456789") && word != "llvm" && word != "call" && strings.Contains(message, word)
	})
}

// suspicion scores a module's instructions while they still have their source lines.
func suspicion(m *ir.Module, clues Clues) map[ir.Origin]int {
	scores, message := map[ir.Origin]int{}, strings.ToLower(clues.Message)
	for in := range m.Instrs() {
		score := oddness(in)
		if mentioned(in, message) {
			score += 6
		}
		if at := in.Location(); len(clues.Places) > 0 && at.Line == clues.Places[0].Line && path.Base(at.File) == path.Base(clues.Places[0].File) {
			if score += 4; at.Column == clues.Places[0].Column {
				score += 8
			}
		}
		scores[in.Origin] = score
	}
	return scores
}

// ranked returns the cuttable instructions, the likeliest culprit first. The
// second of a shape is less likely than the first of any other.
func (r *Reduction) ranked(m *ir.Module) []*ir.Instr {
	instrs := instrsWhere(m, isCuttable)
	slices.SortStableFunc(instrs, func(a, b *ir.Instr) int { return cmp.Compare(r.scores[b.Origin], r.scores[a.Origin]) })
	var first, repeated []*ir.Instr
	seen := map[string]bool{}
	for _, in := range instrs {
		if s := shape(in); seen[s] {
			repeated = append(repeated, in)
		} else {
			seen[s], first = true, append(first, in)
		}
	}
	return append(first, repeated...)
}

// around returns instructions with their operands and users, to some distance.
func around(instrs []*ir.Instr, distance int) map[*ir.Instr]bool {
	const mostUsers = 4
	near := map[*ir.Instr]bool{}
	for ; distance >= 0; distance-- {
		var next []*ir.Instr
		for _, in := range instrs {
			if near[in] {
				continue
			}
			near[in] = true
			next = append(next, in.Users()[:min(len(in.Users()), mostUsers)]...)
			for _, v := range in.Operands() {
				if def, ok := v.(*ir.Instr); ok {
					next = append(next, def)
				}
			}
		}
		instrs = next
	}
	return near
}
