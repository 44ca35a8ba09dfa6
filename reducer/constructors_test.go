package reducer_test

import (
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

func TestConstructorsRunBeforeAReplay(t *testing.T) {
	const module = `target triple = "nvptx64-nvidia-cuda"
		@index = global i32 0
		@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]
		declare void @elsewhere()
		define void @start() {
		  store i32 9, ptr @index
		  ret void
		}
		define ptx_kernel void @k(ptr %out) {
		  %i = load i32, ptr @index
		  %at = getelementptr i32, ptr %out, i32 %i
		  store i32 1, ptr %at
		  ret void
		}`
	caseOf := func(module, globals string) string {
		return writeCase(t, map[string]string{
			"kernel.ll":   module,
			"launch.json": `{"grid": 1, "block": 1, "buffers": [{"name": "out", "size": 16}], "args": [{"buffer": "out"}], "globals": [` + globals + `]}`,
		})
	}
	_, reduced := reduceTo(t, caseOf(module, ""), reducer.Options{})
	for dir, want := range map[string]reducer.Outcome{
		reduced: reducer.Fail,
		caseOf(module, `{"name": "index", "size": 4}`):                                              reducer.Pass,
		caseOf(strings.Replace(module, "store i32 9, ptr @index", "call void @elsewhere()", 1), ""): reducer.Unknown,
	} {
		if r := reducer.Replay(t.Context(), load(t, dir), reducer.Options{}); r.Report.Outcome != want {
			t.Errorf("want %s, got %s", want, r.Text(""))
		}
	}
}
