package keeper

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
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
