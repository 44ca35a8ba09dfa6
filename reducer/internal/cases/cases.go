// Package cases defines what is replayed and reduced, and the errors of reading it.
// It does no I/O; package caseio does.
package cases

import (
	"path"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// A Case is a launch, a command or both, and the source files that explain it.
type Case struct {
	// Launch is nil for a compiler run or a host program.
	Launch *launch.Launch
	// History, if there is one, ends with the launch, or without one with a call that fails.
	History launch.History
	// Command is nil for a launch alone. Beside a launch its Input is kernel.ll,
	// whatever the module was called, or else a source file.
	Command *command.Command
	// Typed has the words that Command was made of, if the user typed them.
	Typed []string
	// Files are what the command reads, by clean names. A launch has them only if that is source.
	Files map[string][]byte
	// Module is the command's input if that is IR which parses, and there is no
	// launch. It need not pass Check.
	Module *ir.Module
	// Sources is keyed by the names in the module's debug information. It has
	// only the files that the case holds or the compiler embedded.
	Sources map[string][]byte
	// Notes are what a report should say of how the case was read.
	Notes []string
}

// WithLaunch returns the case of another launch, with the sources that its
// module still refers to.
func (c *Case) WithLaunch(l *launch.Launch) *Case {
	sources := map[string][]byte{}
	for _, file := range l.Module.SourceFiles() {
		if text, ok := c.Sources[file.Name]; ok {
			sources[file.Name] = text
		}
	}
	return &Case{Launch: l, Command: c.Command, Files: c.Files, Sources: sources}
}

// InputName returns the key in Files of the command's input.
func (c *Case) InputName() string { return path.Clean(c.Command.Input) }

// NameValues gives what is nameless in the case's launches the names that its sources have.
func (c *Case) NameValues() {
	sources := source.NewSet(c.Sources)
	if c.Launch != nil {
		sources.Name(c.Launch.Module)
	}
	for _, s := range c.History {
		if s.Launch != nil {
			sources.Name(s.Launch.Module)
		}
	}
}
