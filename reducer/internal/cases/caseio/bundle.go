// Package caseio turns every form of input into one Case, and a Case into a
// folder or a zip. docs/cases.md describes the forms and their limits.
//
// Input is untrusted. Every file is reached through a folder (folder.go), which
// confines names to the case and remembers what was read; that list is what
// Pack writes.
package caseio

import (
	"context"
	"os"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Case is a launch, a command or both, and the source files that explain it.
type Case struct {
	// Launch is nil for a compiler run or a host program.
	Launch *launch.Launch
	// Command is nil for a launch alone. Beside a launch its Input is kernel.ll,
	// whatever the module was called.
	Command *command.Command
	// Files are what the command reads, by clean names. A launch has none.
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

// Load reads the case at path: a folder, the JSON file inside one, or an
// archive. The module has passed Check and the launch Validate. The error is
// an *InputError, a *ToolError or the context's. Words, if any, are the command
// for a case without a launch, which may then be a bare input file.
func Load(ctx context.Context, path string, words ...string) (*Case, error) {
	return Choice{Words: words}.Load(ctx, path)
}

// ReadModule reads one file of IR, as text or bitcode, gzipped or not. It does
// not run the module's Check.
func ReadModule(ctx context.Context, path string) (*ir.Module, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	data, err := readAll(ctx, path, file, maxModuleBytes)
	if err != nil {
		return nil, err
	}
	return parseModule(ctx, path, data)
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
	return &Case{Launch: l, Command: c.Command, Sources: sources}
}
