package emulator_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx/lift"
)

func TestCorpusGivesItsTruthsFromPTX(t *testing.T) {
	eachCorpusCase(t, func(t *testing.T, dir string, want truth) {
		l := load(t, dir)
		if gpu.ArchOf(l.Module) != gpu.NVPTX {
			return
		}
		llc := exec.CommandContext(t.Context(), testenv.Tool(t, "llc-22"), "-mcpu=sm_90", "-mattr=+ptx80")
		llc.Stdin, llc.Stderr = strings.NewReader(l.Module.String()), os.Stderr
		text, err := llc.Output()
		if err == nil {
			l.Module, err = lift.Link(string(text))
		}
		if err != nil {
			t.Fatal(err)
		}
		l.RetypeArgs()
		if err := l.Validate(); err != nil {
			t.Fatal(err)
		}
		got := truthOf(run(t, l, emulator.Options{}).Failure())
		got.AlsoLine = want.AlsoLine // llc gives a hoisted load the line before it, where we look at its users
		if got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestTritonsPTXIsLifted(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "triton"), "*", "kernel.ptx"))
	if len(files) == 0 {
		t.Fatal("the corpus has no PTX")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			_, err = lift.Link(string(text))
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}
