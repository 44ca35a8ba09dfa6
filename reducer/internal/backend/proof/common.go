package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
)

// families ends with those that fault, which cost a new process each.
func families(api driver.API) []family {
	own, barrier := nvidiaFamilies(), "llvm.nvvm.barrier0"
	if api == driver.HIP {
		own, barrier = amdFamilies(), "llvm.amdgcn.s.barrier"
	}
	all := slices.Concat([]family{integers(), floats(), conversions(), memory(barrier)}, own, []family{fault("overrun", columnBytes)})
	if api == driver.CUDA {
		all = append(all, fault("misaligned access", 2))
	}
	return all
}

// each returns an operation of one form for each of some names.
func each(names string, form func(name string, result operand, operands ...operand) operation, result operand, operands ...operand) (operations []operation) {
	for name := range strings.FieldsSeq(names) {
		operations = append(operations, form(name, result, operands...))
	}
	return operations
}

func approximate(operations []operation) []operation {
	for i := range operations {
		operations[i].approximate = true
	}
	return operations
}

// lists returns the types of some operands, and those with their names.
func lists(operands []operand) (types, arguments string) {
	var spellings, named []string
	for i, o := range operands {
		spellings, named = append(spellings, o.spelling), append(named, fmt.Sprintf("%s %%%c", o.spelling, 'a'+i))
	}
	return strings.Join(spellings, ", "), strings.Join(named, ", ")
}

func instruction(name string, result operand, operands ...operand) operation {
	return operation{name: name + " " + result.spelling, result: result, operands: operands, text: fmt.Sprintf("%%r = %s %s %%a, %%b", name, result.spelling)}
}

func cast(name string, result operand, operands ...operand) operation {
	from := operands[0].spelling
	return operation{name: name + " " + from + " to " + result.spelling, result: result, operands: operands, text: fmt.Sprintf("%%r = %s %s %%a to %s", name, from, result.spelling)}
}

func comparison(name string, result operand, operands ...operand) operation {
	name = strings.Replace(name, ".", " ", 1) + " " + operands[0].spelling
	return operation{name: name, result: result, operands: operands, text: "%holds = " + name + " %a, %b\n%r = zext i1 %holds to i32"}
}

func intrinsic(name string, result operand, operands ...operand) operation {
	return withConstants()(name, result, operands...)
}

// withConstants is the form of an intrinsic whose last arguments are such as "i32 0".
func withConstants(constants ...string) func(string, operand, ...operand) operation {
	return func(name string, result operand, operands ...operand) operation {
		types, arguments := lists(operands)
		for _, c := range constants {
			types, arguments = types+", "+strings.Fields(c)[0], arguments+", "+c
		}
		return operation{
			name: "llvm." + name, result: result, operands: operands,
			text: fmt.Sprintf("%%r = call %s @llvm.%s(%s)", result.spelling, name, arguments), declares: fmt.Sprintf("declare %s @llvm.%s(%s)", result.spelling, name, types),
		}
	}
}

// suffixed names intrinsics for a type.
func suffixed(names, suffix string) string {
	return strings.ReplaceAll(names+" ", " ", "."+suffix+" ")
}

func integers() family {
	f := family{name: "integers"}
	for _, t := range []operand{i16, i32, i64} {
		f.operations = slices.Concat(f.operations,
			each("add sub mul and or xor", instruction, t, t, t),
			each("udiv sdiv urem srem", instruction, t, t, t.positive()),
			each("shl lshr ashr", instruction, t, t, t.below(uint64(t.bits))),
			each("icmp.eq icmp.slt icmp.ule", comparison, i32, t, t),
			each(suffixed("smin umax sadd.sat usub.sat", t.spelling), intrinsic, t, t, t),
			each(suffixed("ctpop bitreverse bswap", t.spelling), intrinsic, t, t),
			each(suffixed("ctlz cttz abs", t.spelling), withConstants("i1 false"), t, t),
			each(suffixed("fshl fshr", t.spelling), intrinsic, t, t, t, t))
	}
	return f
}

func floats() family {
	f := family{name: "floats", operations: each("fadd fsub fmul", instruction, f16, f16, f16)}
	for _, t := range []operand{f32, f64} {
		suffix := fmt.Sprint("f", t.bits)
		f.operations = slices.Concat(f.operations,
			each("fadd fsub fmul fdiv", instruction, t, t, t),
			each("fcmp.oeq fcmp.olt fcmp.uge fcmp.uno", comparison, i32, t, t),
			each(suffixed("sqrt fabs floor ceil trunc rint", suffix), intrinsic, t, t),
			each("copysign."+suffix, intrinsic, t, t, t),
			each("fma."+suffix, intrinsic, t, t, t, t))
	}
	return f
}

func conversions() family {
	f := family{name: "conversions", operations: slices.Concat(
		each("sext zext", cast, i64, i32), each("trunc", cast, i16, i64),
		each("fptrunc", cast, f32, f64), each("fptrunc", cast, f16, f32), each("fpext", cast, f64, f32), each("fpext", cast, f32, f16))}
	for _, t := range []operand{f32, f64} {
		for _, whole := range []operand{i32, i64} {
			f.operations = slices.Concat(f.operations, each("sitofp uitofp", cast, t, whole), each("fptosi", cast, whole, t.only(t.shape)))
		}
	}
	return f
}

// atomicAt is the form of an atomic operation on memory of the thread's own, whose result is what it leaves there.
func atomicAt(space, pointer string) func(string, operand, ...operand) operation {
	return func(name string, result operand, operands ...operand) operation {
		return operation{name: fmt.Sprintf("atomicrmw %s %s, %s", name, result.spelling, space), result: result, operands: operands, text: fmt.Sprintf(
			"store %[1]s %%a, %[2]s, align 16\n%%old = atomicrmw %[3]s %[2]s, %[1]s %%b seq_cst\n%%r = load %[1]s, %[2]s, align 16", result.spelling, pointer, name)}
	}
}

func memory(barrier string) family {
	const names = "xchg add and or xor min max umin umax"
	f := family{name: "memory and atomics"}
	for _, form := range []func(string, operand, ...operand) operation{atomicAt("global", "ptr addrspace(1) %cell"), atomicAt("shared", "ptr addrspace(3) %own")} {
		f.operations = slices.Concat(f.operations, each(names, form, i32, i32, i32), each(names, form, i64, i64, i64), each("fadd", form, f32, wholeFloat, wholeFloat))
	}
	wait := "fence seq_cst\ncall void @" + barrier + "()\nfence seq_cst\n"
	words := i32.packed("<4 x i32>", "", 4)
	f.operations = append(f.operations,
		operation{name: "cmpxchg", result: i32, operands: []operand{i32, i32, i32}, text: `store i32 %a, ptr addrspace(1) %cell, align 16
%old = cmpxchg ptr addrspace(1) %cell, i32 %b, i32 %c seq_cst seq_cst
%r = load i32, ptr addrspace(1) %cell, align 16`},
		operation{name: "exchange across a barrier", result: words, operands: []operand{words, i32.below(threads)}, declares: "declare void @" + barrier + "()",
			text: "store <4 x i32> %a, ptr addrspace(3) %own, align 16\n" + wait + `%other = getelementptr [16 x i8], ptr addrspace(3) @shared, i32 %b
%r = load <4 x i32>, ptr addrspace(3) %other, align 16
` + wait},
		operation{name: "sum of a block", result: i32, operands: []operand{i32},
			text: "store i32 0, ptr addrspace(3) %own, align 16\n" + wait + "%old = atomicrmw add ptr addrspace(3) @shared, i32 %a monotonic\n" + wait + "%r = load i32, ptr addrspace(3) @shared, align 16"})
	return f
}

// fault reads at a distance from each thread's cell.
func fault(name string, distance uint64) family {
	return family{name: name, operations: []operation{{
		name: name, result: i32, operands: []operand{i32.only(func(uint64) uint64 { return distance })},
		text: "%wrong = getelementptr i8, ptr addrspace(1) %cell, i32 %a\n%r = load i32, ptr addrspace(1) %wrong, align 4",
	}}}
}
