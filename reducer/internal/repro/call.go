package repro

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// functions has the source's name for an intrinsic, by the start of its own. Those that are "" do nothing.
var functions = [][2]string{
	{"llvm.lifetime.", ""}, {"llvm.assume", ""}, {"llvm.experimental.noalias", ""},
	{"llvm.smax.", "max"}, {"llvm.smin.", "min"}, {"llvm.umax.", "max"}, {"llvm.umin.", "min"}, {"llvm.maxnum.", "fmax"}, {"llvm.minnum.", "fmin"},
	{"llvm.fabs.", "fabs"}, {"llvm.sqrt.", "sqrt"}, {"llvm.fma.", "fma"}, {"llvm.fmuladd.", "fma"}, {"llvm.floor.", "floor"}, {"llvm.ceil.", "ceil"},
	{"llvm.exp2.", "exp2"}, {"llvm.nvvm.ex2.approx.f", "exp2f"}, {"llvm.ctpop.i32", "__popc"}, {"llvm.ctpop.i64", "__popcll"},
	{"llvm.nvvm.bar.warp.sync", "__syncwarp"}, {"llvm.nvvm.vote.ballot.sync", "__ballot_sync"}, {"llvm.nvvm.activemask", "__activemask"},
	{"llvm.nvvm.membar.cta", "__threadfence_block"}, {"llvm.nvvm.membar.gl", "__threadfence"}, {"malloc", "malloc"}, {"free", "free"},
}

var (
	coordinates = map[gpu.Coordinate]string{gpu.ThreadID: "threadIdx", gpu.BlockID: "blockIdx", gpu.BlockSize: "blockDim", gpu.GridSize: "gridDim"}
	shuffle     = regexp.MustCompile(`shfl\.sync\.(bfly|down|up|idx)\b`)
	asmOperand  = regexp.MustCompile(`\$\{?(\d+)\}?`)
)

func (b *body) call(in *ir.Instr) {
	name := in.Callee()
	if which, axis := gpu.CoordinateOf(in); which != gpu.NoCoordinate {
		b.compute(in, expression{text: coordinates[which] + "." + "xyz"[axis:axis+1], typ: "unsigned"}.as("int"))
		return
	}
	if k, isConst := in.Operand(0).(*ir.Const); isConst && k.Kind == ir.AsmConst {
		b.assembly(in, k)
		return
	}
	switch effects := gpu.EffectsOf(in); {
	case effects.Barrier && in.Type().Kind == ir.VoidType && (in.NumArgs() == 0 || in.NumArgs() == 1 && b.value(in.Arg(0)).text == "0"):
		b.say("__syncthreads();")
	case effects.FailsAssertion && in.NumArgs() == 0:
		b.say("assert(0);")
	case effects.FailsAssertion:
		b.say("assert(!%s);", strconv.QuoteToASCII(b.message(in.Arg(0))))
	case name == "llvm.trap":
		b.say("%s", map[string]string{"cuda": "__trap();", "hip": "__builtin_trap();", "": "abort();"}[b.prefix])
	case shuffle.MatchString(name) && in.Type().Kind != ir.StructType:
		b.shuffle(in, name, in.Arg(0), in.Arg(1), in.Arg(2), in.Arg(3))
	case strings.HasPrefix(name, "llvm.memcpy."), strings.HasPrefix(name, "llvm.memset."):
		b.say("%s(%s, %s, %s);", name[len("llvm."):][:len("memcpy")], b.value(in.Arg(0)).text, b.value(in.Arg(1)).text, b.value(in.Arg(2)).text)
	case strings.HasPrefix(name, "llvm.fptosi.sat.i32."): // a GPU's own conversion saturates
		b.compute(in, b.cast(ir.FPToSI, b.value(in.Arg(0)), in.Type()))
	case strings.HasPrefix(name, "llvm.fptoui.sat.i32."):
		b.compute(in, b.cast(ir.FPToUI, b.value(in.Arg(0)), in.Type()))
	default:
		b.function(in)
	}
}

func (b *body) function(in *ir.Instr) {
	name, known := strings.CutPrefix(in.Callee(), "__nv_")
	for _, pair := range functions {
		if strings.HasPrefix(in.Callee(), pair[0]) && len(b.launch.Module.Func(in.Callee()).Blocks) == 0 {
			name, known = pair[1], true
		}
	}
	if !known || notInName.MatchString(name) {
		b.refuse("it calls %s", prose.Code(gpu.SourceName(in.Callee())))
	}
	if name == "" {
		return
	}
	var args []string
	for i := range in.NumArgs() {
		arg := b.value(in.Arg(i))
		if strings.HasPrefix(in.Callee(), "llvm.um") {
			arg = arg.as(unsignedTypes[arg.typ])
		} else if _, isConst := in.Arg(i).(*ir.Const); isConst && arg.typ == "long long" {
			arg.text = "(long long)" + arg.text
		}
		args = append(args, arg.text)
	}
	text := name + "(" + strings.Join(args, ", ") + ")"
	switch {
	case !in.Used():
		b.say("%s;", text)
	case gpu.EffectsOf(in).Repeatable && !strings.HasPrefix(in.Callee(), "llvm.um"):
		b.compute(in, expression{text: text, typ: b.typeOf(in.Type())})
	default:
		b.set(in, expression{text: text}.as(b.typeOf(in.Type())))
	}
}

// message returns the string that a constant points to.
func (b *body) message(pointer ir.Value) (text string) {
	if k, isConst := pointer.(*ir.Const); isConst {
		k.Symbols(func(name string) {
			if g := b.launch.Module.Global(name); g != nil && g.Init != nil && g.Init.Kind == ir.BytesConst {
				text = strings.TrimRight(string(g.Init.Bytes()), "\x00")
			}
		})
	}
	return text
}

func (b *body) shuffle(in *ir.Instr, spelling string, mask, value, lane, clamp ir.Value) {
	segments, isConst := ir.ConstIndex(clamp)
	if !isConst {
		b.refuse("it has a shuffle of varying width")
	}
	mode := map[string]string{"bfly": "_xor", "down": "_down", "up": "_up"}[shuffle.FindStringSubmatch(spelling)[1]]
	text := fmt.Sprintf("__shfl%s_sync(%s, %s, %s, %d)", mode, b.value(mask).text, b.value(value).text, b.value(lane).text, 32-segments>>8&31)
	b.set(in, expression{text: text, typ: b.typeOf(value.Type())})
}

func (b *body) assembly(in *ir.Instr, asm *ir.Const) {
	text, constraints := asm.Assembly()
	if shuffle.MatchString(text) && in.NumArgs() == 4 && strings.Count(text, ";") == 1 {
		b.shuffle(in, text, in.Arg(3), in.Arg(0), in.Arg(1), in.Arg(2))
		return
	}
	var inputs []string
	for i := range in.NumArgs() {
		arg := b.value(in.Arg(i))
		if arg.typ == "bool" || strings.Contains(text, "shared") || strings.Contains(constraints, "n") {
			b.refuse("it has the assembly %s", prose.Code(strings.Join(strings.Fields(text), " ")))
		}
		inputs = append(inputs, fmt.Sprintf("%q((%s)%s)", b.register(in.Arg(i).Type()), arg.typ, arg.operand()))
	}
	output := ""
	if in.Type().Kind != ir.VoidType {
		b.values[in] = b.newVariable(in, b.typeOf(in.Type()))
		b.phis, output = append(b.phis, b.values[in]), fmt.Sprintf(`"=%s"(%s)`, b.register(in.Type()), b.values[in].text)
	}
	text = asmOperand.ReplaceAllString(strings.ReplaceAll(text, "%", "%%"), "%$1")
	b.say("asm volatile(%s : %s : %s);", strconv.QuoteToASCII(text), output, strings.Join(inputs, ", "))
}

var atomics = map[string]string{
	"add": "Add", "fadd": "Add", "sub": "Sub", "xchg": "Exch", "min": "Min", "max": "Max", "umin": "Min", "umax": "Max", "and": "And", "or": "Or", "xor": "Xor",
}

func isBlockScoped(in *ir.Instr) bool {
	scope, _ := slices.Concat(in.Flags, in.Options).Find("syncscope")
	return strings.Contains(scope.Text, "block") || strings.Contains(scope.Text, "workgroup")
}

func (b *body) atomic(in *ir.Instr) {
	name, typ := atomics[in.Predicate()], b.typeOf(in.Type())
	if name == "" {
		b.refuse("it has an atomic %s", prose.Code(in.Predicate()))
	}
	if isBlockScoped(in) && b.prefix == "cuda" {
		name += "_block"
	}
	operand := typ
	if in.Predicate()[0] == 'u' || typ == "long long" && name != "Min" && name != "Max" {
		operand = unsignedTypes[typ]
	}
	text := fmt.Sprintf("atomic%s(%s, %s)", name, b.value(in.Pointer()).as(pointerTo(operand)).text, b.value(in.Operand(1)).as(operand).text)
	if in.Used() {
		b.set(in, expression{text: text, typ: operand}.as(typ))
	} else {
		b.say("%s;", text)
	}
}

// fence leaves out those that are part of __syncthreads.
func (b *body) fence(in *ir.Instr) {
	instrs, at := in.Block.Instrs, in.Index()
	switch {
	case slices.ContainsFunc(instrs[max(at-1, 0):at+2], func(near *ir.Instr) bool { return gpu.EffectsOf(near).Barrier }):
	case isBlockScoped(in):
		b.say("__threadfence_block();")
	default:
		b.say("__threadfence();")
	}
}
