package gpu

import (
	"regexp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An AsyncPart is what an instruction has to do with asynchronous copies.
type AsyncPart uint8

// The values of AsyncPart.
const (
	NotAsync AsyncPart = iota
	StartsCopy
	AwaitsCopies
)

// These match an intrinsic and a statement of PTX alike.
var (
	startsCopy   = regexp.MustCompile(`cp\.async\.(c[ag]\.|bulk\.(tensor|shared))`)
	awaitsCopies = regexp.MustCompile(`cp\.async\.(bulk\.)?wait|mbarrier\.(test|try)[._]wait`)
)

// AsyncPartOf returns the part of any instruction.
func AsyncPartOf(in *ir.Instr) AsyncPart {
	if in.Op != ir.Call {
		return NotAsync
	}
	text := in.Callee()
	if asm, isConst := in.Operand(0).(*ir.Const); isConst && asm.Kind == ir.AsmConst {
		text, _ = asm.Assembly()
	}
	switch {
	case startsCopy.MatchString(text):
		return StartsCopy
	case awaitsCopies.MatchString(text):
		return AwaitsCopies
	}
	return NotAsync
}
