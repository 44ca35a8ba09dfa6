package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// ptxLaunch runs a piece of PTX in a warp. $0 is its result, $1 points to the
// bytes 0x80, 0x81 and so on, $2 to the thread's result, and the rest are operands.
func ptxLaunch(t *testing.T, threads uint32, ptx string, operands ...uint32) *launch.Launch {
	constraints, args := "=r,l,l", "ptr %in, ptr %mine"
	for _, x := range operands {
		constraints, args = constraints+",r", fmt.Sprintf("%s, i32 %d", args, x)
	}
	body := fmt.Sprintf(`%%mine = getelementptr i32, ptr %%out, i32 %%tid
		%%r = call i32 asm sideeffect "%s", "%s,~{memory}"(%s)
		store i32 %%r, ptr %%mine`, strings.ReplaceAll(ptx, "\n", `\0A`), constraints, args)
	in := make([]byte, 32)
	for i := range in {
		in[i] = 0x80 + byte(i)
	}
	return newLaunch(t, parse(t, nvptx.module("", body)), "k", 1, threads, input(t, in), output(4*int(threads)))
}

func TestPTXInstructions(t *testing.T) {
	type operands = []uint32
	for _, c := range []struct {
		ptx  string
		in   operands
		want uint32
	}{
		{"mov.u32 $0, %ntid.x;", nil, 1},
		{"{mov.u32 $0, WARP_SZ;\n}", nil, 32},
		{"lop3.b32 $0, $3, $4, $5, 0xEA; // (a & b) | c", operands{0xff00, 0x0ff0, 0x10001}, 0x10f01},
		{"prmt.b32 $0, $3, $4, 0xF051;", operands{0x33221100, 0x87665544}, 0xff005511},
		{"bfe.u32 $0, $3, 4, 8;", operands{0xabcd}, 0xbc},
		{"bfe.s32 $0, $3, 4, 8;", operands{0xabcd}, 0xffffffbc},
		{"bfe.s32 $0, $3, 28, 8;", operands{0x9000_0000}, 0xfffffff9},
		{"bfi.b32 $0, $3, $4, 8, 4;", operands{0x75, 0xffff}, 0xf5ff},
		{"bfind.s32 $0, $3;", operands{0xffffff00}, 7},
		{"bfind.u32 $0, $3;", operands{0}, 0xffffffff},
		{"shf.l.wrap.b32 $0, $3, $4, 36;", operands{0xa000_0000, 0x1}, 0x1a},
		{"shf.r.clamp.b32 $0, $3, $4, 36;", operands{0xa000_0000, 0x1}, 0x1},
		{"shr.s32 $0, $3, 40;", operands{0x8000_0000}, 0xffffffff},
		{"bmsk.clamp.b32 $0, 4, $3;", operands{40}, 0xfffffff0},
		{"fns.b32 $0, 0xaaaaaaaa, 3, $3;", operands{2}, 5},
		{"fns.b32 $0, 0xaaaaaaaa, 2, -1;", nil, 1},
		{"vadd4.s32.s32.s32.sat $0,$3,$4,0;", operands{0x7f80_01ff, 0x01ff_0101}, 0x7f80_0200},
		{"vabsdiff2.u32.u32.u32.add $0,$3,$4,100;", operands{0x0001_0009, 0x0004_0002}, 110},
		{"vset4.u32.u32.lt $0,$3,$4,0;", operands{0x01ff_0203, 0x0201_0204}, 0x0100_0001},
		{"dp4a.s32.s32 $0, $3, $4, 10;", operands{0xff020304, 0x05050505}, 50},
		{"dp2a.hi.u32.u32 $0, $3, $4, 1;", operands{0x0002_0003, 0x0405_0000}, 24},
		{"{.reg .u32 t; add.cc.u32 t, $3, $3; addc.u32 $0, t, 5;}", operands{0x8000_0001}, 8},
		{"{.reg .b64 w; .reg .b32 r<2>; mad.wide.s32 w, $3, 4, 1; mov.b64 {r0, r1}, w; sub.s32 $0, r1, r0;}", operands{0xffffffff}, 2},
		{"{.reg .pred p; setp.lt.s32 p, $3, 0; mov.u32 $0, 1; @!p mov.u32 $0, 2; @p add.u32 $0, $0, 4;}", operands{0xffffffff}, 5},
		{"{.reg .b32 a; mov.b32 a, 1; {.reg .b32 a; mov.b32 a, 2;} mov.b32 $0, a;}", nil, 1},

		{"{add.f16x2 $0,$3,$4;\n}", operands{0x3c00_4000, 0x3c00_3c00}, 0x4000_4200},
		{"{fma.rn.relu.bf16x2 $0,$3,$4,$4;}", operands{0x4000_c000, 0x3f80_3f80}, 0x4040_0000},
		{"{mul.sat.f16x2 $0,$3,$3;}", operands{0x4000_3800}, 0x3c00_3400},
		{"{max.NaN.f16x2 $0,$3,$4;}", operands{0x7e00_3c00, 0x3c00_4000}, 0x7e00_4000},
		{"{set.gt.f16x2.f16x2 $0,$3,$4;}", operands{0x4000_3c00, 0x3c00_3c00}, 0x3c00_0000},
		{"{set.geu.u32.f16x2 $0,$3,$4;}", operands{0x3c00_7e00, 0x4000_3c00}, 0x0000_ffff},
		{"{ .reg .pred __$$t;\n setp.eq.f16 __$$t, $3, $4;\n selp.u32 $0, 1, 0, __$$t;}", operands{0x8000, 0}, 1},
		{"{ cvt.rn.f16x2.f32 $0, $3, 0f3F800000; }", operands{0x4000_0000}, 0x4000_3c00},
		{"{.reg .f16 low,high;\n mov.b32 {low,high},$3;\n cvt.f32.f16 $0, high;}", operands{0xc000_3c00}, 0xc000_0000},
		{"cvt.rz.f16.f32 $0, $3;", operands{0x7f00_0000}, 0x7bff},
		{"cvt.rp.bf16.f32 $0, $3;", operands{0x3f80_0001}, 0x3f81},
		{"cvt.rm.f32.s32 $0, $3;", operands{0xfeff_ffff}, 0xcb80_0001},
		{"cvt.rzi.s8.f16 $0, $3;", operands{0xdc00}, 0xffff_ff80},
		{"cvt.rmi.f16.f16 $0, $3;", operands{0xbe00}, 0xc000},
		{"cvt.sat.u8.s32 $0, $3;", operands{300}, 255},
		{"sub.rm.f32 $0, $3, $3;", operands{0x3f80_0000}, 0x8000_0000},
		{"ex2.approx.ftz.f32 $0, $3;", operands{0xc302_0000}, 0},

		{"ld.global.nc.L1::no_allocate.b32 $0, [$1+4];", nil, 0x8786_8584},
		{"ld.global.cg.s8 $0, [$1];", nil, 0xffff_ff80},
		{"{.reg .b32 a,b,c; ld.global.cs.v4.u32 {a,b,c,$0}, [$1+16];}", nil, 0x9f9e_9d9c},
		{"{.reg .pred p; setp.ne.u32 p, 0, 0; mov.u32 $0, 7; @p ld.global.u32 $0, [$1+4096];}", nil, 7},
		{"st.global.wt.v2.u16 [$2], {$3, $4}; membar.gl; ld.acquire.gpu.u32 $0, [$2];", operands{1, 2}, 0x2_0001},
		{"{.reg .b32 t; red.global.add.u32 [$2], 5; atom.cas.b32 t, [$2], 5, 9; atom.max.s32 $0, [$2], -1;}", nil, 9},
		{"{.reg .b32 t; atom.add.noftz.f16x2 t, [$2], $3; atom.add.noftz.f16x2 t, [$2], $3; ld.u32 $0, [$2];}", operands{0x3c00_4000}, 0x4000_4400},
	} {
		t.Run(c.ptx, func(t *testing.T) {
			if got := results[uint32](t, ptxLaunch(t, 1, c.ptx, c.in...))[0]; got != c.want {
				t.Errorf("got %#x, want %#x", got, c.want)
			}
		})
	}
}

func TestPTXAcrossLanes(t *testing.T) {
	const lane = "{.reg .b32 me; .reg .pred p; mov.u32 me, %laneid; "
	for ptx, want := range map[string]func(lane int) uint32{
		"mov.u32 $0, %lanemask_lt;":                                        func(i int) uint32 { return 1<<i - 1 },
		lane + "shfl.sync.bfly.b32 $0, me, 3, 31, -1;}":                    func(i int) uint32 { return uint32(i ^ 3) },
		lane + "shfl.sync.up.b32 $0|p, me, 2, 0, -1; @p add.u32 $0,$0,9;}": func(i int) uint32 { return uint32(i + 7*min(i/2, 1)) },
		lane + "setp.lt.u32 p, me, 4; vote.sync.ballot.b32 $0, !p, -1;}":   func(int) uint32 { return 0xffff_fff0 },
		lane + "sub.s32 me, me, 5; redux.sync.min.s32 $0, me, -1;}":        func(int) uint32 { return 0xffff_fffb },
		lane + "shr.u32 me, me, 4; match.any.sync.b32 $0, me, -1;}":        func(i int) uint32 { return 0xffff << (i &^ 15) },
		lane + "setp.lt.u32 p, me, 4; bar.red.popc.u32 $0, 0, p;}":         func(int) uint32 { return 4 },
	} {
		t.Run(ptx, func(t *testing.T) { wantEach(t, results[uint32](t, ptxLaunch(t, 32, ptx)), want) })
	}
}

func TestPTXAccessesAreChecked(t *testing.T) {
	for ptx, want := range map[string]failure.Kind{
		"ld.global.nc.u32 $0, [$1+32];":                       failure.OutOfBounds,
		"{.reg .b32 a; ld.global.v2.u32 {a, $0}, [$1+4];}":    failure.Misaligned,
		"mov.u32 $0, %laneid; st.global.cg.u32 [$1], $0;":     failure.DataRace,
		"{.reg .pred p; setp.eq.u32 p, %laneid, 3; @p trap;}": failure.Trap,
	} {
		if f := run(t, ptxLaunch(t, 32, ptx)).Failure(); f == nil || f.Kind != want {
			t.Errorf("%s gives %+v, want %s", ptx, f, want)
		}
	}
}

func TestOtherPTXIsUnknown(t *testing.T) {
	for _, ptx := range []string{
		"tcgen05.fence::before_thread_sync",
		"prmt.b32.f4e $0, $1, $1, $1", "bra DONE",
		"mov.u32 $0, %smid", "add.u32 $0, $9, 1", "add.u32", "ld.param.u32 $0, [$1]",
	} {
		wantUnknown(t, ptxLaunch(t, 1, ptx+";"), ptx[:min(len(ptx), 40)])
	}
}
