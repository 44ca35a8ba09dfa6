package fatbin

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// The reader ends where the image does, so a look past the end is an error.
func TestBitcodeInEachContainer(t *testing.T) {
	dir := t.TempDir()
	script := exec.CommandContext(t.Context(), "sh", "-ec", `
		echo 'define void @k() { ret void }' | llvm-as-22 -o k.bc
		echo 'int f;' | clang-22 -xc -c - -o plain.o
		llvm-objcopy-22 --add-section .llvmbc=k.bc plain.o embedded.o
		llvm-offload-binary-22 -o offload.bin --image=file=k.bc,triple=nvptx64-nvidia-cuda,arch=sm_90,kind=openmp
		clang-offload-bundler-22 -type=bc -targets=host-x86_64-unknown-linux-gnu,hip-amdgcn-amd-amdhsa--gfx90a -input=/dev/null -input=k.bc -output=bundle.bin`)
	testenv.Tool(t, "llvm-as-22")
	testenv.Tool(t, "clang-22")
	script.Dir = dir
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	want, _ := os.ReadFile(filepath.Join(dir, "k.bc"))
	for name, holds := range map[string]bool{"k.bc": true, "embedded.o": true, "offload.bin": true, "bundle.bin": true, "plain.o": false} {
		image, _ := os.ReadFile(filepath.Join(dir, name))
		code, err := Read(bytes.NewReader(append([]byte("before"), image...)), 6)
		got := code.Bitcode
		if err != nil || holds && !bytes.Equal(got, want) || !holds && got != nil {
			t.Errorf("%s: got %d bytes and %v", name, len(got), err)
		}
	}
}
