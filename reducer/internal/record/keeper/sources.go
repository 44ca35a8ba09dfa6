package keeper

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// SourcesOf reads the files that a case's instructions and calls come from.
func SourcesOf(c *cases.Case) source.Texts {
	texts := source.Texts{}
	if c.Launch != nil {
		texts.AddThoseOf(c.Launch.Module)
	}
	for _, s := range c.History {
		texts.Add(s.At.File, s.At.Path())
		texts.Add(s.In.File, s.In.Path())
		if s.Launch != nil {
			texts.AddThoseOf(s.Launch.Module)
		}
	}
	return texts
}

// Paths has files as the compiler saw them, by their names in a case, which may lack the folder.
type Paths map[string]string

// PathsOf returns those of a case. Of two files with one name, that nearer to the failure is taken.
func PathsOf(c *cases.Case) Paths {
	paths := Paths{}
	for _, s := range c.History {
		if s.Launch != nil {
			paths.addThoseOf(s.Launch.Module)
		}
		paths[s.At.File], paths[s.In.File] = s.At.Path(), s.In.Path()
	}
	if c.Launch != nil {
		paths.addThoseOf(c.Launch.Module)
	}
	return paths
}

func (p Paths) addThoseOf(m *ir.Module) {
	for _, file := range m.SourceFiles() {
		p[file.Name] = file.Path()
	}
}

// Of returns a place with its file's whole path.
func (p Paths) Of(at ir.Location) ir.Location {
	if path := p[at.File]; path != "" {
		at.File = path
	}
	return at
}
