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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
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
			check(t, bitcode)
			check(t, gzipped(t, bitcode))
			_, err := ReadModule(t.Context(), fileOf(t, bitcode[:200]))
			wantFault(t, err, fmt.Sprintf("llvm-dis %d cannot read this bitcode", version))
		})
	}
}

func TestAMissingDisassemblerIsNotBadInput(t *testing.T) {
	path := fileOf(t, assemble(t, 19, plainModule))
	t.Setenv("GPU_REDUCE_NO_TOOLS", "1")
	_, err := ReadModule(t.Context(), path)
	if _, ok := errors.AsType[*cases.ToolError](err); !ok || !strings.Contains(err.Error(), "does not start llvm-dis") {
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
	must(t, os.Symlink(testenv.Tool(t, "llvm-dis-22"), filepath.Join(newer, "llvm-dis-19"))) // so that it is chosen
	t.Setenv(llvm.FolderVariable, newer)
	m, err := ReadModule(t.Context(), path)
	must(t, err)
	if !strings.Contains(m.String(), "define amdgpu_kernel void @k") {
		t.Errorf("got\n%s", m)
	}
}
