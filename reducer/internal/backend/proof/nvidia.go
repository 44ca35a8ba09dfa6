package proof

import (
	"fmt"
	"slices"
	"strings"
)

// ptx is the form of an instruction that takes its result and operands in order.
func ptx(name string, result operand, operands ...operand) operation {
	places := "$0"
	for i := range operands {
		places += fmt.Sprint(", $", i+1)
	}
	return written("NAME "+places+";")(name, result, operands...)
}

// written is the form of any PTX, in which NAME stands for the instruction.
func written(text string) func(string, operand, ...operand) operation {
	return func(name string, result operand, operands ...operand) operation {
		constraints := []string{result.constraint}
		if !strings.HasPrefix(result.constraint, "=") {
			constraints[0] = "=" + result.constraint
		}
		for _, o := range operands {
			constraints = append(constraints, o.constraint)
		}
		_, arguments := lists(operands)
		return operation{name: name, result: result, operands: operands, text: fmt.Sprintf(
			"%%r = call %s asm sideeffect %q, %q(%s) convergent", result.spelling, strings.ReplaceAll(text, "NAME", name), strings.Join(constraints, ","), arguments)}
	}
}

// rounded spells an instruction with each rounding, which ? stands for.
func rounded(names string) string {
	var all []string
	for _, mode := range []string{"rn", "rz", "rm", "rp"} {
		all = append(all, strings.ReplaceAll(names, "?", mode))
	}
	return strings.Join(all, " ")
}

func nvidiaFamilies() []family {
	amount := i32.below(40) // PTX says what a shift beyond the width gives
	fourFloats := f32.packed("{float, float, float, float}", "=f,=f,=f,=f", 4)
	fourInts := i32.packed("{i32, i32, i32, i32}", "=r,=r,=r,=r", 4)
	h, z := wholeHalves, wholeFloat
	const voting = "{ .reg .pred p; setp.lt.s32 p, $1, 0; "
	return []family{
		{name: "PTX integers", operations: slices.Concat(
			each("mul.hi.s32 mul.hi.u32 mul24.lo.s32 mul24.hi.u32 add.sat.s32", ptx, i32, i32, i32),
			each("mul.wide.s32 mul.wide.u32", ptx, i64, i32, i32), each("mul.hi.s64 mul.hi.u64", ptx, i64, i64, i64),
			each("mad.lo.s32 mad.hi.u32 sad.s32 dp4a.s32.s32 dp4a.u32.u32 dp2a.lo.s32.s32", ptx, i32, i32, i32, i32),
			each("add.cc.u32", written("{ .reg .u32 low; NAME low, $1, $2; addc.u32 $0, $3, 0; }"), i32, i32, i32, i32),
			each("vabsdiff4.u32.u32.u32.add", ptx, i32, i32, i32, i32))},
		{name: "PTX bits", operations: slices.Concat(
			each("shl.b32 shr.u32 shr.s32", ptx, i32, i32, amount),
			each("bfe.u32 bfe.s32", ptx, i32, i32, amount, amount), each("bfi.b32", ptx, i32, i32, i32, amount, amount),
			each("bfind.u32 bfind.s32 bfind.shiftamt.u32 cnot.b32", ptx, i32, i32),
			each("prmt.b32 slct.b32.s32", ptx, i32, i32, i32, i32),
			each("shf.l.wrap.b32 shf.r.clamp.b32", ptx, i32, i32, i32, amount),
			each("lop3.b32", written("NAME $0, $1, $2, $3, 0xca;"), i32, i32, i32, i32))},
		{name: "PTX floats", operations: slices.Concat(
			each(rounded("add.?.f32 mul.?.f32 div.?.f32")+" add.ftz.f32 mul.sat.f32 min.f32 max.f32", ptx, f32, f32, f32),
			each(rounded("add.?.f64 mul.?.f64 div.?.f64")+" min.f64 max.f64", ptx, f64, f64, f64),
			each(rounded("fma.?.f32"), ptx, f32, f32, f32, f32), each(rounded("fma.?.f64"), ptx, f64, f64, f64, f64),
			each(rounded("sqrt.?.f32 rcp.?.f32"), ptx, f32, f32),
			each("add.f16x2 mul.f16x2", ptx, halves, halves, halves), each("fma.rn.f16x2", ptx, halves, halves, halves, halves))},
		{name: "PTX conversions", operations: slices.Concat(
			each(rounded("cvt.?i.s32.f32 cvt.?i.u32.f32"), ptx, i32, f32), each(rounded("cvt.?i.s64.f64"), ptx, i64, f64),
			each("cvt.rzi.s32.f64", ptx, i32, f64), each("cvt.rzi.u64.f32", ptx, i64, f32),
			each(rounded("cvt.?.f32.f64"), ptx, f32, f64), each(rounded("cvt.?.f32.s64"), ptx, f32, i64),
			each(rounded("cvt.?.f16.f32"), ptx, f16.packed("i16", "h", 1), f32), each("cvt.sat.s16.s32", ptx, i16, i32))},
		{name: "PTX approximations", operations: approximate(slices.Concat(
			each("sin.approx.f32 cos.approx.f32 ex2.approx.f32 lg2.approx.f32 rcp.approx.f32 rsqrt.approx.f32 sqrt.approx.f32", ptx, f32, moderate),
			each("div.approx.f32 div.full.f32", ptx, f32, moderate, moderate)))},
		{name: "warps", operations: slices.Concat(
			each("shfl.sync.idx.b32 shfl.sync.down.b32 shfl.sync.bfly.b32", written("NAME $0, $1, $2, 31, -1;"), i32, i32, i32.below(32)),
			each("shfl.sync.up.b32", written("NAME $0, $1, $2, 0x1000, -1;"), i32, i32, i32.below(16)),
			each("vote.sync.ballot.b32", written(voting+"NAME $0, p, -1; }"), i32, i32),
			each("vote.sync.any.pred vote.sync.all.pred vote.sync.uni.pred", written(voting+"NAME p, p, -1; selp.u32 $0, 1, 0, p; }"), i32, i32),
			each("match.any.sync.b32", written("NAME $0, $1, -1;"), i32, i32.below(5)),
			each("bar.red.popc.u32", written(voting+"NAME $0, 0, p; }"), i32, i32))},
		{name: "Ampere's arithmetic", needs: "sm_80", operations: slices.Concat(
			each("redux.sync.add.s32 redux.sync.min.u32 redux.sync.max.s32 redux.sync.xor.b32", written("NAME $0, $1, -1;"), i32, i32),
			each("cvt.rn.bf16x2.f32", ptx, bfloats, f32, f32), each("cvt.rn.f16x2.f32 cvt.rn.relu.f16x2.f32", ptx, halves, f32, f32),
			each("fma.rn.bf16x2", ptx, bfloats, bfloats, bfloats, bfloats), each("min.NaN.f32", ptx, f32, f32, f32),
			each("cvt.rna.tf32.f32", ptx, f32.packed("i32", "r", 1), f32.only(f32.shape)))},
		{name: "tensor cores", needs: "sm_80", operations: slices.Concat(
			each("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", written(mma), fourFloats, h, h, h, h, h, h, z, z, z, z),
			each("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", written(mma), fourInts, slices.Repeat([]operand{i32}, 10)...),
			each("movmatrix.sync.aligned.m8n8.trans.b16", ptx, i32, i32),
			[]operation{loadMatrix("ldmatrix.sync.aligned.m8n8.x4.shared.b16", fourInts), loadMatrix("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", fourInts)})},
		{name: "asynchronous copies", needs: "sm_80", operations: []operation{copyAsync()}},
		{name: "Hopper's arithmetic", needs: "sm_90", operations: slices.Concat(
			each("cvt.rn.satfinite.e4m3x2.f32 cvt.rn.satfinite.e5m2x2.f32", ptx, i16, f32.only(f32.shape), moderate),
			each("cvt.rn.f16x2.e4m3x2 cvt.rn.f16x2.e5m2x2", ptx, halves, i16),
			each("add.rn.bf16x2 mul.rn.bf16x2", ptx, bfloats, bfloats, bfloats))},
	}
}

const mma = "NAME {$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};"

func loadMatrix(name string, result operand) operation {
	const wait = `call void asm sideeffect "bar.sync 0;", "~{memory}"() convergent`
	return operation{name: name, result: result, operands: []operand{i32.packed("<4 x i32>", "", 4)}, text: fmt.Sprintf(`store <4 x i32> %%a, ptr addrspace(3) %%own, align 16
%[1]s
%%r = call %[2]s asm sideeffect "%[3]s {$0, $1, $2, $3}, [$4];", "=r,=r,=r,=r,l,~{memory}"(ptr addrspace(3) %%own) convergent
%[1]s`, wait, result.spelling, name)}
}

// copyAsync copies some of 16 bytes, and has the rest filled with zeros.
func copyAsync() operation {
	words := i32.packed("<4 x i32>", "", 4)
	return operation{name: "cp.async.ca.shared.global", result: words, operands: []operand{words, i32.below(17)},
		text: `call void asm sideeffect "cp.async.ca.shared.global [$0], [$1], 16, $2; cp.async.commit_group; cp.async.wait_group 0;", "l,l,r,~{memory}"(ptr addrspace(3) %own, ptr addrspace(1) %ata, i32 %b)
%r = load <4 x i32>, ptr addrspace(3) %own, align 16`}
}
