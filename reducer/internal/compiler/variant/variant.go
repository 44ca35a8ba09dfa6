package variant

import (
	"crypto/sha256"
	"maps"
	"path"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A Variant is a command and the text of its input.
type Variant struct {
	Command *command.Command
	Text    string
	// Final marks a result, whose lines may have moved. It gets the full time.
	Final bool
}

// Key identifies the variant by its content.
func (v Variant) Key() search.Key { return sha256.Sum256([]byte(v.Command.String() + "\x00" + v.Text)) }

// Files returns what a variant's folder holds: its input, and those of the
// case's other files that it may still need.
func (s *Session) Files(v Variant) map[string][]byte {
	files := maps.Clone(s.Case.Files)
	delete(files, s.Case.InputName())
	mentions := v.Command.String() + "\n" + mentionsIn(v.Command.Input, v.Text)
	kept := map[string][]byte{path.Clean(v.Command.Input): []byte(v.Text)}
	for found := true; found; {
		found = false
		for name, data := range files {
			if strings.Contains(mentions, path.Base(name)) {
				found, kept[name], mentions = true, data, mentions+"\n"+mentionsIn(name, string(data))
				delete(files, name)
			}
		}
	}
	return kept
}

// mentionsIn returns a file's text, in which to look for the names of others. An import has no extension.
func mentionsIn(name, text string) string {
	if command.LanguageOf(name) == command.Python {
		return text + "\n" + strings.Join(command.PythonImports(text), "\n")
	}
	return text
}

// CaseOf returns a variant as a case.
func (s *Session) CaseOf(v Variant) *cases.Case {
	c := &cases.Case{Command: v.Command, Files: s.Files(v)}
	if v.Text == s.Original().Text { // which may be bitcode
		c.Module = s.Case.Module
	} else if command.LanguageOf(v.Command.Input) == command.IR {
		c.Module, _ = ir.Parse(v.Text) // nil for text that only the compiler need read
	}
	return c
}
