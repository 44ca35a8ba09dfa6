package cudart_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// The programs in testdata check themselves. Each is built against both versions' headers, whose structs and signatures differ.
func TestRuntimeAsTheHeadersHaveIt(t *testing.T) {
	sources, _ := filepath.Glob("testdata/*.cu")
	for _, source := range sources {
		for _, major := range []int{12, 13} {
			t.Run(fmt.Sprint(filepath.Base(source), "/", major), func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				source, _ := filepath.Abs(source)
				flags := []string{"-lineinfo", "-gencode", "arch=compute_86,code=compute_86", source}
				testenv.BuildCUDA(t, major, dir, append(flags, "-lcuda", "-o", "app")...)
				if filepath.Base(source) == "driver.cu" {
					testenv.BuildCUDA(t, major, dir, append(flags, "-fatbin")...)
				}
				argv := []string{"sh", "-c", `cd "$0" && ./app >output 2>&1`, dir}
				s, err := record.Run(t.Context(), argv, record.Options{NoGPU: true, Devices: 2, Dir: filepath.Join(dir, "case")})
				if err != nil {
					t.Fatal(err)
				}
				if output, _ := os.ReadFile(filepath.Join(dir, "output")); s.Report.Outcome != report.Pass || len(output) > 0 {
					t.Errorf("%s%s", output, s.Report.JSON())
				}
			})
		}
	}
}
