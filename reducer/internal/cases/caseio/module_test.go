package caseio

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
)

const plainModule = "define void @k(ptr %p) {\n  store i32 7, ptr %p, align 4\n  ret void\n}\n"

func assemble(t *testing.T, version int, text string) string {
	t.Helper()
	return output(t, texts{"in.ll": text}.folder(t), fmt.Sprintf("llvm-as-%d", version), "in.ll", "-o", "-")
}

func TestReadModule(t *testing.T) {
	check := func(t *testing.T, data string) {
		t.Helper()
		m, err := ReadModule(t.Context(), fileOf(t, data))
		must(t, err)
		if !strings.Contains(m.String(), plainModule) {
			t.Errorf("got\n%s", m)
		}
	}
	check(t, plainModule)
	check(t, gzipped(t, plainModule))
	path := fileOf(t, strings.Replace(plainModule, "7, ptr", "7 ptr", 1))
	_, err := ReadModule(t.Context(), path)
	wantFault(t, err, path+":2: ")

	for _, version := range []int{19, 22} {
		t.Run(fmt.Sprint("bitcode ", version), func(t *testing.T) {
			bitcode := assemble(t, version, plainModule)
			wrapped := assemble(t, version, `target triple = "arm64-apple-macosx"`)
			if got, other := bitcodeVersion([]byte(bitcode)), bitcodeVersion([]byte(wrapped)); got != version || other != version {
				t.Errorf("got version %d, and in a wrapper %d", got, other)
			}
			check(t, bitcode)
			check(t, gzipped(t, bitcode))
			_, err := ReadModule(t.Context(), fileOf(t, bitcode[:200]))
			wantFault(t, err, fmt.Sprintf("llvm-dis %d cannot read this bitcode", version))
			for n := range 64 {
				if got := bitcodeVersion([]byte(wrapped[:n])); got != 0 && got != version {
					t.Errorf("%d bytes gave version %d", n, got)
				}
			}
		})
	}
}

func TestTheOldestDisassemblerThatFitsIsChosen(t *testing.T) {
	installed := []disassembler{{"a", 15}, {"b", 19}, {"c", 19}, {"d", 22}}
	for version, want := range map[int]string{19: "b", 16: "b", 20: "d", 23: "", 0: "d"} {
		if got, _ := chooseDisassembler(installed, version); got.path != want {
			t.Errorf("for LLVM %d, got %q", version, got.path)
		}
	}
}

// hideDisassemblers leaves only those in the given folders.
func hideDisassemblers(t *testing.T, roots ...string) {
	t.Helper()
	saved := installRoots
	t.Cleanup(func() { installRoots = saved })
	installRoots = roots
	t.Setenv("PATH", "")
}

func TestAMissingDisassemblerIsNotBadInput(t *testing.T) {
	path := fileOf(t, assemble(t, 19, plainModule))
	hideDisassemblers(t)
	_, err := ReadModule(t.Context(), path)
	if _, ok := errors.AsType[*cases.ToolError](err); !ok || !strings.Contains(err.Error(), "apt install llvm-19") {
		t.Errorf("got %v", err)
	}
}

func TestANewerDisassemblerKeepsAMDGPUKernels(t *testing.T) {
	path := fileOf(t, assemble(t, 19, `target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k() {
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{ptr @k, !"kernel", i32 1}`))
	newer := t.TempDir()
	must(t, os.Symlink(testenv.Tool(t, "llvm-dis-22"), filepath.Join(newer, "llvm-dis")))
	hideDisassemblers(t, newer)
	m, err := ReadModule(t.Context(), path)
	must(t, err)
	if !strings.Contains(m.String(), "define amdgpu_kernel void @k") {
		t.Errorf("got\n%s", m)
	}
}
