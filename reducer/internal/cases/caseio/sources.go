package caseio

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// findSources maps the names in a module's debug information to files of the
// case. Those names are paths on the machine that compiled it, so a file is
// matched by the end of its path. It goes to the name that it matches best, and
// to none on a tie: wrong source lines are worse than none.
func findSources(f *folder, m *ir.Module) map[string]string {
	type claim struct {
		origin string // the path on the compiling machine
		exact  bool
		name   string
	}
	claims := map[string][]claim{}
	for _, source := range m.SourceFiles() {
		if source.Text != "" {
			continue
		}
		name, inside := cleanName(source.Name)
		origin := name
		if inside || strings.HasPrefix(name, "../") {
			origin, _ = cleanName(path.Join(source.Directory, name))
		}
		tails := pathTails(origin)
		if inside {
			tails = slices.Insert(tails, 0, name)
		}
		for _, file := range tails {
			if size, err := f.size(file); err == nil && size <= maxSourceBytes {
				claims[file] = append(claims[file], claim{origin, inside && file == name, source.Name})
				break
			}
		}
	}
	paths := map[string]string{}
	for file, rivals := range claims {
		if exact := slices.IndexFunc(rivals, func(c claim) bool { return c.exact }); exact >= 0 {
			origin := rivals[exact].origin
			rivals = slices.DeleteFunc(rivals, func(c claim) bool { return !c.exact && c.origin != origin })
		} else if slices.ContainsFunc(rivals, func(c claim) bool { return c.origin != rivals[0].origin }) {
			continue
		}
		for _, c := range rivals {
			// One name can stand for files in two directories. The choice must not vary.
			if other, ok := paths[c.name]; !ok || file < other {
				paths[c.name] = file
			}
		}
	}
	return paths
}

// pathTails returns the relative paths that a clean path ends with, longest first.
func pathTails(name string) []string {
	var tails []string
	for more := true; more; _, name, more = strings.Cut(name, "/") {
		if clean, inside := cleanName(name); inside && clean != "." {
			tails = append(tails, clean)
		}
	}
	return tails
}

// readSources returns the text of each source of a module that paths gives a
// file for, or that the compiler embedded.
func readSources(ctx context.Context, f *folder, m *ir.Module, paths map[string]string) (map[string][]byte, error) {
	sources, byFile := map[string][]byte{}, map[string][]byte{}
	for _, source := range m.SourceFiles() {
		file, listed := paths[source.Name]
		switch {
		case listed:
			file, _ = cleanName(file)
			if byFile[file] == nil {
				data, err := f.bytes(ctx, file, maxSourceBytes)
				if err != nil {
					return nil, err
				}
				byFile[file] = decodeText(data.Read(0, data.Size()))
			}
			sources[source.Name] = byFile[file]
		case source.Text != "":
			sources[source.Name] = decodeText([]byte(source.Text))
		}
	}
	return sources, nil
}
