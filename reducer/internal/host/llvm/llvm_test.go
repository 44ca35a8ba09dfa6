package llvm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// machine hides this machine's LLVM, and makes one of the named programs. It
// has bin on PATH, and its distribution keeps versions in llvm-N/bin and rocm.
func machine(t *testing.T, programs ...string) string {
	t.Helper()
	root := t.TempDir()
	saved := installRoots
	t.Cleanup(func() { installRoots = saved })
	installRoots = []string{root + "/llvm-*/bin", root + "/rocm"}
	t.Setenv("PATH", root+"/bin")
	t.Setenv(FolderVariable, "")
	for _, program := range programs {
		path := filepath.Join(root, program)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte("#!/bin/sh\n"), 0o777)); err != nil {
			t.Fatal(err)
		}
	}
	return root + "/"
}

func assemble(t *testing.T, version int, text string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, fmt.Sprint("llvm-as-", version)))
	cmd.Stdin = strings.NewReader(text)
	bitcode, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return bitcode
}

func TestForIRPutsTheBestFirst(t *testing.T) {
	root := machine(t, "bin/llc", "bin/llc-19", "llvm-14/bin/llc", "llvm-18/bin/llc", "llvm-22/bin/llc", "rocm/llc", "mine/llc")
	for producer, want := range map[int]string{
		0:  "bin/llc rocm/llc llvm-22/bin/llc bin/llc-19 llvm-18/bin/llc",
		18: "llvm-18/bin/llc bin/llc rocm/llc llvm-22/bin/llc bin/llc-19",
		19: "bin/llc-19 bin/llc rocm/llc llvm-22/bin/llc",
	} {
		if got := strings.ReplaceAll(strings.Join(ForIR("llc", producer), " "), root, ""); got != want {
			t.Errorf("for LLVM %d, got %s", producer, got)
		}
	}
	t.Setenv(FolderVariable, root+"mine")
	if got := ForIR("llc", 19); !slices.Equal(got, []string{root + "mine/llc"}) {
		t.Errorf("got %q", got)
	}
}

func TestLookup(t *testing.T) {
	root := machine(t, "bin/opt-19", "bin/gcc-12", "llvm-19/bin/llc", "llvm-22/bin/llc")
	for name, want := range map[string]string{
		"llc":                        "llvm-22/bin/llc",
		"llc-19":                     "llvm-19/bin/llc",
		"/elsewhere/llvm-19/bin/llc": "llvm-19/bin/llc",
		"/elsewhere/llvm-19/bin/opt": "bin/opt-19",
	} {
		if argv, err := Lookup([]string{name, "-O2"}); err != nil || !slices.Equal(argv, []string{root + want, "-O2"}) {
			t.Errorf("%s: got %q, %v", name, argv, err)
		}
	}
	for _, name := range []string{"llc-3", "gcc", "build/llc", "ll*"} {
		_, err := Lookup([]string{name})
		if missing, ok := errors.AsType[*tool.MissingError](err); !ok || missing.Name != name {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheOldestDisassemblerThatFitsIsChosen(t *testing.T) {
	root := machine(t, "bin/llvm-dis", "bin/llvm-dis-19", "llvm-15/bin/llvm-dis", "llvm-19/bin/llvm-dis", "llvm-22/bin/llvm-dis")
	tools := Disassemblers(t.Context())
	if len(tools) != 3 {
		t.Errorf("got %v, want one for each version, and none whose version is unknown", tools)
	}
	for version, want := range map[int]string{19: "bin/llvm-dis-19", 16: "bin/llvm-dis-19", 20: "llvm-22/bin/llvm-dis", 0: "llvm-22/bin/llvm-dis", 23: ""} {
		if got, err := chooseDisassembler(tools, version); strings.TrimPrefix(got.Path, root) != want || (err != nil) != (want == "") {
			t.Errorf("for LLVM %d, got %q, %v", version, got.Path, err)
		}
	}
}

func TestBitcodeVersion(t *testing.T) {
	for _, version := range []int{19, 22} {
		wrapped := assemble(t, version, `target triple = "arm64-apple-macosx"`)
		if got, other := BitcodeVersion(assemble(t, version, "")), BitcodeVersion(wrapped); got != version || other != version {
			t.Errorf("got version %d, and in a wrapper %d", got, other)
		}
		for n := range 64 {
			if got := BitcodeVersion(wrapped[:n]); got != 0 && got != version {
				t.Errorf("%d bytes gave version %d", n, got)
			}
		}
	}
}

func TestDisassembleTellsBadInputFromAMissingTool(t *testing.T) {
	bitcode := assemble(t, 19, "@g = global i32 7")
	if text, err := Disassemble(t.Context(), bitcode, 1<<20); err != nil || !strings.Contains(text, "@g = global i32 7") {
		t.Errorf("got %q, %v", text, err)
	}
	if _, err := Disassemble(t.Context(), bitcode, 10); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	if _, err := Disassemble(t.Context(), bitcode[:200], 1<<20); !errors.Is(err, ErrUnreadable) {
		t.Errorf("got %v", err)
	}
	machine(t)
	if _, err := Disassemble(t.Context(), bitcode, 1<<20); err == nil || errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), "apt install llvm-19") {
		t.Errorf("got %v", err)
	}
}
