package keeper

import (
	"os"
	"path/filepath"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

const maxSourceBytes = 16 << 20 // that a case may hold

// sourcesOf reads the files that a case's instructions and calls come from.
func sourcesOf(c *cases.Case) map[string][]byte {
	sources := map[string][]byte{}
	if c.Launch != nil {
		addModuleSources(sources, c.Launch.Module)
	}
	for _, s := range c.History {
		addSource(sources, s.At.File, s.At.Path())
		addSource(sources, s.In.File, s.In.Path())
		if s.Launch != nil {
			addModuleSources(sources, s.Launch.Module)
		}
	}
	return sources
}

// addModuleSources reads files where the compiler saw them. The toolkit's headers, and those without an instruction, stay out of the case.
func addModuleSources(sources map[string][]byte, m *ir.Module) {
	quoted := map[string]bool{}
	for in := range m.Instrs() {
		for _, at := range in.Locations() {
			quoted[at.File] = true
		}
	}
	for _, file := range m.SourceFiles() {
		path := file.Name
		if !filepath.IsAbs(path) {
			path = filepath.Join(file.Directory, path)
		}
		if quoted[file.Name] && file.Text == "" && !gpu.IsToolkitFile(path) {
			addSource(sources, file.Name, path)
		}
	}
}

func addSource(sources map[string][]byte, name, path string) {
	if info, err := os.Stat(path); err != nil || sources[name] != nil || !info.Mode().IsRegular() || info.Size() > maxSourceBytes {
		return
	}
	if text, err := os.ReadFile(path); err == nil {
		sources[name] = text
	}
}
