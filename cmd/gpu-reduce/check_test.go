package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testsarif"
)

// TestCheck runs each file in testdata/check, with nvcc and Triton's Python on the PATH. A script
// starts beside the folder example, which is examples/cmake, and has the docs at $DOCS.
func TestCheck(t *testing.T) {
	for _, tool := range []string{"cmake", "ctest", "make"} {
		testenv.Tool(t, tool)
	}
	root, cache, readSARIF := testenv.Root(), t.TempDir(), testsarif.Reader(t)
	variables := map[string]string{
		"PATH":           strings.Join([]string{filepath.Dir(testenv.Nvcc(t, 12)), os.Getenv("PATH"), filepath.Dir(testenv.Python(t))}, ":"),
		"PYTHON":         testenv.Python(t),
		"PYTHONPATH":     filepath.Join(root, "reducer", "internal", "record", "testdata", "python"), // for the stand-in for PyTorch
		"CUDA_LIBRARIES": testenv.CUDALibraries(t, 12), "NVCC_CCBIN": "g++", "CUDAHOSTCXX": "g++",
		"XDG_CACHE_HOME": cache, "TRITON_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": "1",
		"DOCS": filepath.Join(root, "docs", "check.md"),
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "check"),
		Setup: func(env *testscript.Env) error {
			for name, value := range variables {
				env.Setenv(name, value)
			}
			return os.CopyFS(filepath.Join(env.WorkDir, "example"), os.DirFS(filepath.Join(root, "examples", "cmake")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status,
			"valid-sarif": func(ts *testscript.TestScript, _ bool, args []string) {
				_, err := readSARIF([]byte(ts.ReadFile(args[0])))
				ts.Check(err)
			},
			// documented FILE: the docs show the file's last paragraphs, from the first that begins with a backtick or #.
			"documented": func(ts *testscript.TestScript, _ bool, args []string) {
				text := "\n" + ts.ReadFile(args[0])
				start := max(strings.Index(text, "\n`"), strings.Index(text, "\n# "), 0)
				if !strings.Contains(ts.ReadFile(ts.Getenv("DOCS")), text[start:]) {
					ts.Check(errors.New("the docs do not show" + text[start:]))
				}
			},
		},
	})
}
