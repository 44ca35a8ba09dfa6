package conformance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	amdgputarget "github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/amdgpu"
	nvptxtarget "github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/nvptx"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A case is untrusted, and nothing has checked its calls or its assembly. So any
// answer will do here, and a panic will not.
func survive(t *testing.T, what string, l *launch.Launch) {
	t.Helper()
	defer func() {
		if problem := recover(); problem != nil {
			t.Errorf("%s: %v", what, problem)
		}
	}()
	_, _ = emulator.Run(t.Context(), l, emulator.Options{Observer: &stepLog{}})
}

// oddNames are those that the tables do not spell out: with modifiers or types, or broken.
const oddNames = `__nv_ __nv__rn __nv_float2int_rz __nv_fmaf_rd __ocml_ __ocml_cvtrtz_f32_s32 __ocml_add_rtn_f64 __ockl_ __ockl_add_sat_i32
	llvm. llvm..i8 llvm..with.overflow.x llvm.nvvm.shfl.sync llvm.nvvm.shfl.sync.up.i32p llvm.nvvm.ff2f16x2.rn llvm.nvvm.fmax.nan.f
	llvm.nvvm.d2i.rn llvm.nvvm.barrier.cta.red.popc.count`

func TestBuiltinsSurviveAnySignature(t *testing.T) {
	nvptx.surviveCalls(t, nvptxtarget.Builtins)
	amdgpu.surviveCalls(t, amdgputarget.Builtins)
}

func (g gpu) surviveCalls(t *testing.T, table vm.Table) {
	r := rand.New(rand.NewPCG(5, 6))
	values := []string{"i1 1", "i32 3", "i32 3", "i32 -1", "i64 -1", "i128 5", "float 2.0", "double 2.0", "ptr %out", "ptr %out",
		"<2 x i1> zeroinitializer", "<2 x float> undef", "<4 x i32> zeroinitializer", "{} undef", "{float,i32} undef"}
	typeOf := func(v string) string { return v[:strings.LastIndexByte(v, ' ')] }
	for _, name := range append(slices.Sorted(maps.Keys(table)), strings.Fields(oddNames)...) {
		name = strings.TrimSuffix(name, "*")
		if name == g.threadID { // which the module declares
			continue
		}
		for range 60 {
			var types, args []string
			for range r.IntN(7) {
				args = append(args, values[r.IntN(len(values))])
				types = append(types, typeOf(args[len(args)-1]))
			}
			result := slices.Concat(types, []string{"void", typeOf(values[r.IntN(len(values))])})[r.IntN(len(types)+2)]
			call := fmt.Sprintf("call %s @%s(%s)", result, name, strings.Join(args, ", "))
			m := parse(t, g.module(fmt.Sprintf("declare %s @%s(%s)", result, name, strings.Join(types, ", ")), call))
			survive(t, call, newLaunch(t, m, "k", 1, 3, 0, output(16)))
		}
	}
}

func TestPTXSurvivesAnyStatement(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	pick := func(words string, most int, separator string) string {
		choices, picked := strings.Fields(words), make([]string, 1+r.IntN(most))
		for i := range picked {
			picked[i] = choices[r.IntN(len(choices))]
		}
		return strings.Join(picked, separator)
	}
	for range 5000 {
		ptx := pick("{ } @$3 ; ; ; ;", 1, "") + " " +
			pick("mov cvt cvta setp set selp ld st atom red shfl vote match redux bar add addc mul mad fma min lop3 bfi shf dp4a vadd4 vset2 .reg", 1, "") + "." +
			pick("u32 u32 s8 b64 f16x2 f32 pred v2 v4 shared sync warp red lt add cas wide cc rni any", 3, ".") + " " +
			pick("$0 $0 $1 $3 $3 [$1] [$2+4] {$0,$0} {$3,$3,$3} {} [] $0|$0 1 -1 0f3F800000 %laneid _ !", 5, ",") + ";"
		survive(t, ptx, ptxLaunch(t, 2, ptx, 1))
	}
}
