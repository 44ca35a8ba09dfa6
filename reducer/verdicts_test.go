package reducer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

func TestAnOverrunThroughIntegersIsReduced(t *testing.T) {
	r, _ := reduceTo(t, testenv.Shared(t, "corpus", "verdicts", "overrun-through-integers"), reducer.Options{})
	if r.Failure.Kind != "out-of-bounds" || r.Failure.Buffer != "a" {
		t.Errorf("got %+v", r.Failure)
	}
}

func TestEveryLoadOfAStatementKeepsItsCause(t *testing.T) {
	t.Run("inline PTX", func(t *testing.T) {
		wantThreadIDKept(t, testenv.Shared(t, "corpus", "verdicts", "two-loads-one-statement"))
	})
	t.Run("gather", func(t *testing.T) {
		wantThreadIDKept(t, threeBufferCase(t, "", `
			%big = add i32 %t, 100
			store i32 %big, ptr %a
			store i32 2, ptr %b
			%first = insertelement <2 x ptr> zeroinitializer, ptr %a, i32 0
			%both = insertelement <2 x ptr> %first, ptr %b, i32 1
			%v = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> %both, i32 4, <2 x i1> <i1 1, i1 1>, <2 x i32> zeroinitializer)
			%i = extractelement <2 x i32> %v, i32 0
			%p = getelementptr i32, ptr %out, i32 %i
			store i32 1, ptr %p`))
	})
}

func wantThreadIDKept(t *testing.T, dir string) {
	t.Helper()
	_, out := reduceTo(t, dir, reducer.Options{Keep: reducer.KeepCause})
	if text := loadLaunch(t, out).Module.String(); !strings.Contains(text, "add i32 %t, 100") {
		t.Errorf("the index no longer comes from threadIdx.x:\n%s", text)
	}
}

func TestAWrongResultFromTheFirstOfTwoStoresIsReduced(t *testing.T) {
	dir := threeBufferCase(t, `, "expect": "zeros.bin"`, `
		store i32 2, ptr %b
		%v = add i32 %t, 7
		call void asm sideeffect "st.u32 [$0], $2; st.u32 [$1], $2;", "l,l,r,~{memory}"(ptr %out, ptr %a, i32 %v)`)
	r, _ := reduceTo(t, dir, reducer.Options{})
	if r.Failure.Kind != "wrong-result" || r.After.Instructions >= r.Before.Instructions {
		t.Errorf("got %+v, reduced from %+v to %+v: %q", r.Failure, r.Before, r.After, r.Notes)
	}
}

// threeBufferCase writes a case of one thread, whose id is in %t.
func threeBufferCase(t *testing.T, moreOfOut, body string) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"zeros.bin": strings.Repeat("\x00", 64),
		"launch.json": fmt.Sprintf(`{"grid": 1, "block": 1, "args": [{"buffer": "a"}, {"buffer": "b"}, {"buffer": "out"}],
			"buffers": [{"name": "a", "size": 8}, {"name": "b", "size": 8}, {"name": "out", "size": 64%s}]}`, moreOfOut),
		"kernel.ll": `target triple = "nvptx64-nvidia-cuda"
			declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
			declare <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr>, i32, <2 x i1>, <2 x i32>)
			define ptx_kernel void @k(ptr %a, ptr %b, ptr %out) {
			%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()` + body + "\nret void\n}\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
