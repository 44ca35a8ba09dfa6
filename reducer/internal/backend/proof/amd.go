package proof

import "slices"

func amdFamilies() []family {
	const rowShift, quadSwap, allRows = "i32 273", "i32 177", "i32 15"
	fourHalves, fourFloats := wholeHalves.packed("<4 x half>", "", 4), wholeFloat.packed("<4 x float>", "", 4)
	laneAddress := i32.only(func(r uint64) uint64 { return r % 32 * 4 })
	return []family{
		{name: "AMDGPU bits", operations: slices.Concat(
			each("amdgcn.ubfe.i32 amdgcn.sbfe.i32", intrinsic, i32, i32, i32.below(16), i32.below(17)),
			each("amdgcn.perm amdgcn.alignbyte", intrinsic, i32, i32, i32, i32.only(func(r uint64) uint64 { return r & 0x0707_0703 })))},
		{name: "AMDGPU approximations", operations: approximate(
			each("amdgcn.rcp.f32 amdgcn.rsq.f32 amdgcn.sqrt.f32 amdgcn.exp2.f32 amdgcn.log.f32", intrinsic, f32, moderate))},
		{name: "waves", operations: slices.Concat(
			each("amdgcn.ds.bpermute", intrinsic, i32, laneAddress, i32),
			each("amdgcn.readfirstlane.i32", intrinsic, i32, i32),
			each("amdgcn.mbcnt.lo", intrinsic, i32, i32, i32),
			each("amdgcn.ds.swizzle", withConstants("i32 1055"), i32, i32),
			each("amdgcn.update.dpp.i32", withConstants(rowShift, allRows, allRows, "i1 false"), i32, i32, i32),
			each("amdgcn.update.dpp.i32", withConstants(quadSwap, allRows, allRows, "i1 true"), i32, i32, i32),
			[]operation{{
				name: "llvm.amdgcn.ballot", result: i64, operands: []operand{i32}, declares: "declare i64 @llvm.amdgcn.ballot.i64(i1)",
				text: "%negative = icmp slt i32 %a, 0\n%r = call i64 @llvm.amdgcn.ballot.i64(i1 %negative)",
			}})},
		{name: "matrix cores", needs: "gfx908 gfx90a gfx942 gfx950", operations: slices.Concat(
			each("amdgcn.mfma.f32.16x16x16f16", withConstants("i32 0", "i32 0", "i32 0"), fourFloats, fourHalves, fourHalves, fourFloats),
			each("amdgcn.mfma.f32.16x16x4f32", withConstants("i32 0", "i32 0", "i32 0"), fourFloats, wholeFloat, wholeFloat, fourFloats))},
	}
}
