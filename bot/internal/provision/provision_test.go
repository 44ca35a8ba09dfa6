package provision

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func zipOf(t *testing.T, names ...string) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, name := range names {
		_, err := writer.Create(name)
		must(t, err)
	}
	must(t, writer.Close())
	return archive.String()
}

func TestPartsGoByWhatAThreadHolds(t *testing.T) {
	const cuda = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }"
	for _, c := range []struct {
		name, content, log string
		want               []Part
	}{
		{"case.zip", zipOf(t, "case/launch.json", "case/kernel.ll", "case/kernel.cu"), "", nil},
		{"case.zip", zipOf(t, "launch.json", "kernel.bc"), "", []Part{LLVM}},
		{"case.zip", zipOf(t, "launch.json", "kernel.ll", "command"), "", []Part{LLVM}},
		{"crash.zip.txt", zipOf(t, "crash.f90", "crash.sh"), "", []Part{Flang, LLVM}},
		{"crash.tar.gz", "\x1f\x8b", "", []Part{LLVM}},
		{"bug.mlir.txt", "module {}", "", []Part{LLVM, MLIR}},
		{"input.cu", cuda, "", []Part{CUDA}},
		{"input.cu", cuda, "$ clang++ input.cu", []Part{CUDA, LLVM}},
		{"input.c", "int main() {\n#pragma omp target\n;}", "", []Part{LLVM, OpenMP}},
		{"input.py", "import triton", "", []Part{Triton}},
	} {
		packed, err := thread.Thread{{Files: []thread.File{{Name: c.name, Content: []byte(c.content)}}, Logs: []string{c.log}}}.Pack()
		must(t, err)
		got := PartsFor(runners.Job{Thread: true, Files: []runners.File{{Content: packed}}})
		if want := slices.Sorted(slices.Values(append(c.want, Sandbox))); !slices.Equal(got, want) {
			t.Errorf("%s with %q: got %v, want %v", c.name, c.log, got, want)
		}
	}
}

func TestInstallerIsGivenOnlyPartsAndVersions(t *testing.T) {
	program := filepath.Join(t.TempDir(), "install")
	must(t, os.WriteFile(program, []byte("#!/bin/sh\necho \"$*\" >>\"$0.log\"\ncase $1 in cuda) echo /opt/cuda;; hip) exit 1;; esac\n"), 0o700))
	installer := Installer{Program: program, Toolchains: []string{"llvm-19", "llvm-22"}}
	must(t, installer.Install(t.Context(), "", LLVM, CUDA))
	must(t, installer.Install(t.Context(), "llvm-19", MLIR, CUDA))
	must(t, installer.Install(t.Context(), "llvm-19 --force-yes", LLVM))
	if err := installer.Install(t.Context(), "", HIP); err == nil || !strings.Contains(err.Error(), "hip could not be installed") {
		t.Errorf("got %v", err)
	}
	log, err := os.ReadFile(program + ".log")
	must(t, err)
	if path := installer.Path("/bin"); string(log) != "llvm 22\ncuda\nmlir 19\nhip\n" || path != "/bin:/opt/cuda/bin" {
		t.Errorf("PATH is %s, after:\n%s", path, log)
	}
}
