package keeper

import (
	"os"
	"path/filepath"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

const maxSourceBytes = 16 << 20 // that a case may hold

// sourcesOf reads the files that the module's instructions come from, where the
// compiler saw them. Other headers stay out of the case.
func sourcesOf(m *ir.Module) map[string][]byte {
	quoted := map[string]bool{}
	for in := range m.Instrs() {
		for _, at := range in.Locations() {
			quoted[at.File] = true
		}
	}
	sources := map[string][]byte{}
	for _, file := range m.SourceFiles() {
		path := file.Name
		if !filepath.IsAbs(path) {
			path = filepath.Join(file.Directory, path)
		}
		if info, err := os.Stat(path); err != nil || !quoted[file.Name] || file.Text != "" || !info.Mode().IsRegular() || info.Size() > maxSourceBytes {
			continue
		}
		if text, err := os.ReadFile(path); err == nil {
			sources[file.Name] = text
		}
	}
	return sources
}
