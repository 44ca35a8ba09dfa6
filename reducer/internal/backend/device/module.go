package device

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// apiOf returns the vendor whose GPUs run a module, or "".
func apiOf(m *ir.Module) driver.API {
	return map[gpu.Arch]driver.API{gpu.NVPTX: driver.CUDA, gpu.AMDGPU: driver.HIP}[gpu.ArchOf(m)]
}

var clangVersion = regexp.MustCompile(`clang version (\d+)\.`)

// numberIn returns the number in a pattern's group, or 0.
func numberIn(pattern *regexp.Regexp, text string) (n int) {
	if match := pattern.FindStringSubmatch(text); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

// loadable returns a copy of the module with just what the kernel and the other roots need.
func loadable(l *launch.Launch, roots ...string) *ir.Module {
	m := l.Module.Clone()
	m.KeepOnly(append(roots, l.Kernel)...)
	if apiOf(m) == driver.HIP { // clang 19 writes these, and a newer llc then takes the kernel for NVIDIA's
		m.FilterNamed(func(list string, _ *ir.Node) bool { return list != "nvvm.annotations" })
	}
	for _, given := range l.Globals {
		if g := m.Global(given.Name); g != nil { // the host must find it, and llc must not trust its initialiser
			g.Prefix = g.Prefix.Without("internal", "private", "hidden", "external", "extern_weak", "externally_initialized")
			g.Prefix = append(slices.Clone(g.Prefix), ir.Word("externally_initialized"))
			if g.Init == nil {
				g.ValueType, g.Init = bytesConstant(launch.Zeros(given.Data.Size()))
			}
		}
	}
	return m
}

// bytesConstant returns contents as an array of i8.
func bytesConstant(data *launch.Bytes) (*ir.Type, *ir.Const) {
	var text strings.Builder
	fmt.Fprintf(&text, `@g = global [%d x i8] c"`, data.Size())
	for _, b := range data.Read(0, data.Size()) {
		const digits = "0123456789ABCDEF"
		text.Write([]byte{'\\', digits[b>>4], digits[b&15]})
	}
	m, err := ir.Parse(text.String() + "\"\n")
	if err != nil {
		panic(err)
	}
	return m.Globals[0].ValueType, m.Globals[0].Init
}
