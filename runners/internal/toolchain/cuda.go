package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
)

// FindCUDA returns the toolkit whose nvcc is on PATH or in its usual place, if there is one.
func FindCUDA() (toolkit Toolchain, found bool) {
	for _, name := range []string{"nvcc", "/usr/local/cuda/bin/nvcc"} {
		nvcc, err := exec.LookPath(name)
		if err == nil {
			nvcc, err = filepath.EvalSymlinks(nvcc)
		}
		if err != nil {
			continue
		}
		// Without this file it is a script in some other folder, which is not ours to show to strangers.
		if _, err := os.Stat(nvcc + ".profile"); err == nil {
			return Toolchain{Name: "cuda", Bin: filepath.Dir(nvcc)}, true
		}
	}
	return Toolchain{}, false
}
