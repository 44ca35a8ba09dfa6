package nvptx

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// These intrinsics are one PTX instruction each. They are spelled as that, so
// that one lowering serves the intrinsic, inline PTX and lifted PTX.
var spelled = vm.Table{
	"ldmatrix* movmatrix*": spell(func(c call) string { return c.mnemonic() + " " + c.results(0) + ", " + c.operand(0) }),
	"stmatrix*":            spell(func(c call) string { return c.mnemonic() + " " + c.operand(0) + ", " + c.vector(1, c.NumArgs()) }),
	"wmma* mma*":           spell(spellProduct),
	"cp.async* mbarrier* wgmma* elect* fence*": spell(func(c call) string {
		var operands []string
		if c.outputs > 0 {
			operands = append(operands, strings.Join(placeholders(0, c.outputs), "|"))
		}
		for i := range c.NumArgs() {
			operands = append(operands, c.operand(i))
		}
		mnemonic := wordsApart.Replace(c.mnemonic())
		if sized := sizedCopy.FindStringSubmatch(mnemonic); sized != nil && len(operands) >= 2 {
			mnemonic, operands = sized[1], slices.Insert(operands, 2, sized[2])
		}
		return mnemonic + " " + strings.Join(operands, ", ")
	}),
}

var (
	wordsApart = strings.NewReplacer("commit.group", "commit_group", "wait.group", "wait_group", "wait.all", "wait_all",
		"test.wait", "test_wait", "arrive.drop", "arrive_drop", "pending.count", "pending_count")
	sizedCopy    = regexp.MustCompile(`^(cp\.async\.c[ag]\.shared\.global)\.(\d+)(\.s)?$`)
	pointerTypes = regexp.MustCompile(`\.p\d\w*$`)
)

// A call's results are the first operands of the assembly, and its arguments follow.
type call struct {
	*ir.Instr
	outputs int
}

func spell(text func(call) string) vm.Lowering {
	return func(b *vm.Builder) []vm.Reg {
		c := call{b.Instr, len(vm.AsmOutputs(b.Instr))}
		return b.AsAssembly(text(c) + ";")
	}
}

func placeholders(from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, "$"+strconv.Itoa(i))
	}
	return names
}

func (c call) mnemonic() string {
	return pointerTypes.ReplaceAllString(strings.TrimPrefix(c.Callee(), "llvm.nvvm."), "")
}

func (c call) results(from int) string {
	return "{" + strings.Join(placeholders(from, c.outputs), ", ") + "}"
}

func (c call) vector(from, to int) string {
	return "{" + strings.Join(placeholders(c.outputs+from, c.outputs+to), ", ") + "}"
}

func (c call) operand(i int) string {
	name := "$" + strconv.Itoa(c.outputs+i)
	if i < c.NumArgs() && c.Arg(i).Type().Kind == ir.PointerType {
		return "[" + name + "]"
	}
	return name
}

// spellProduct spells wmma and mma, whose intrinsics leave out the types that follow from the others.
func spellProduct(c call) string {
	words := ptx.Modifiers(strings.Split(c.mnemonic(), "."))
	last, stride := c.NumArgs(), ""
	if words.Take("stride") != "" {
		last, stride = last-1, ", "+c.operand(last-1)
	}
	switch {
	case slices.Contains(words, "load"):
		return strings.Join(words, ".") + " " + c.results(0) + ", " + c.operand(0) + stride
	case slices.Contains(words, "store"):
		return strings.Join(words, ".") + " " + c.operand(0) + ", " + c.vector(1, last) + stride
	}
	var s shape
	_, _ = fmt.Sscanf(c.mnemonic(), words[0]+".m%dn%dk%d", &s.m, &s.n, &s.k) // the assembler refuses any other
	first, second := words.TakeIf(isElement), words.TakeIf(isElement)
	accumulator := map[string]string{"s8": "s32", "u8": "s32", "s4": "s32", "u4": "s32", "f64": "f64"}[first]
	types := []string{cmp.Or(accumulator, "f32"), first, cmp.Or(second, first), cmp.Or(accumulator, "f32")}
	if first == "f16" || first == "f32" {
		types = []string{first, "f16", "f16", second}
	}
	if !isElement(types[1]) || !isElement(types[3]) {
		vm.Unsupported("calls to %s", c.Callee())
	}
	factors := last - s.m*s.n/warpSize/elements[types[3]].perReg()
	split := s.m * s.k / warpSize / elements[types[1]].perReg()
	if words[0] == "wmma" && types[1] == "f16" { // each factor has eight registers, whatever its shape
		split = factors / 2
	}
	return fmt.Sprintf("%s %s, %s, %s, %s", strings.Join(append(words, types...), "."), c.results(0), c.vector(0, split), c.vector(split, factors), c.vector(factors, last))
}

func isElement(word string) bool { return elements[word].bits != 0 }
