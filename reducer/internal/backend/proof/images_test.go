package proof

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

var update = flag.Bool("update", false, "compile images.zip again")

// The images are for the oldest drivers that we take, and so for all.
func eachGPU(visit func(driver.API, driver.Info)) {
	visit(driver.CUDA, driver.Info{Arch: "sm_90", Version: driver.Version{Major: 12}})
	for arch := range strings.FieldsSeq("gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1101 gfx1200 gfx1201") {
		visit(driver.HIP, driver.Info{Arch: arch, Version: driver.Version{Major: 6}})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestImagesAreOfTheseKernels(t *testing.T) {
	hash := sha256.New()
	eachGPU(func(api driver.API, gpu driver.Info) {
		for _, l := range Launches(api, gpu.Arch) {
			hash.Write([]byte(l.Module.String()))
		}
	})
	sources := fmt.Sprintf("%x", hash.Sum(nil))
	if *update {
		writeImages(t, sources)
	}
	archive, err := zip.OpenReader("images.zip")
	must(t, err)
	if archive.Comment != sources {
		t.Error("the kernels have changed; run this test with -update")
	}
	must(t, archive.Close())
}

func writeImages(t *testing.T, sources string) {
	llc, err := filepath.EvalSymlinks(testenv.Tool(t, "llc-22"))
	must(t, err)
	t.Setenv("GPU_REDUCE_LLVM", filepath.Dir(llc))
	var written bytes.Buffer
	archive := zip.NewWriter(&written)
	eachGPU(func(api driver.API, gpu driver.Info) {
		for _, l := range Launches(api, gpu.Arch) {
			code, err := device.NewCompiler(&tool.Runner{}, gpu).Image(t.Context(), l)
			must(t, err)
			file, err := archive.Create(imageName(l, gpu.Arch))
			must(t, err)
			_, err = file.Write(code)
			must(t, err)
		}
	})
	must(t, archive.SetComment(sources))
	must(t, archive.Close())
	must(t, os.WriteFile("images.zip", written.Bytes(), 0o666))
}

func TestOnlyTheFaultsFailInTheEmulator(t *testing.T) {
	faults := map[string]string{"prove_overrun": "out-of-bounds", "prove_misaligned_access": "misaligned"}
	eachGPU(func(api driver.API, gpu driver.Info) {
		for _, l := range Launches(api, gpu.Arch) {
			must(t, l.Validate())
			run, err := emulator.Run(t.Context(), l, emulator.Options{})
			if err != nil {
				t.Errorf("%s for %s: %v", l.Kernel, gpu.Arch, err)
				continue
			}
			got := ""
			if f := run.Failure(); f != nil {
				got = string(f.Kind)
			}
			if got != faults[l.Kernel] {
				t.Errorf("%s for %s ends with %q", l.Kernel, gpu.Arch, got)
			}
		}
	})
}
