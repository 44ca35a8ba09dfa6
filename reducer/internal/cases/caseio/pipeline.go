package caseio

import (
	"context"
	"maps"
	"path"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// loadLaunchWith reads a launch whose module or source the command compiles.
func (at *location) loadLaunchWith(ctx context.Context, cmd *command.Command) (*cases.Case, error) {
	launchAt := &location{folder: at.folder, manifest: manifestName}
	c, err := launchAt.load(ctx)
	if err != nil {
		return nil, err
	}
	if cmd.IsProgram() {
		return nil, faultf(commandName, "builds and runs a program, but beside a launch.json it must print the transformed module; remove one of the two")
	}
	for _, word := range cmd.Operands() {
		name, _ := cleanName(word)
		if at.used[name] != nil && command.LanguageOf(strings.TrimSuffix(name, ".gz")) == command.IR {
			cmd.Input = word
			c.Command = cmd.WithInput(moduleName)
			return c, nil
		}
	}
	if cmd.Input = sourceOf(cmd); cmd.Input == "" {
		return nil, faultf(commandName, "names neither the launch's module nor its source; write it as in: opt -O2 kernel.ll -S -o -")
	}
	c.Command = cmd
	return c, at.readSource(ctx, c)
}

// readSource reads the files that a launch's command compiles. Reports quote them, whatever the module says.
func (at *location) readSource(ctx context.Context, c *cases.Case) error {
	c.Files = map[string][]byte{}
	err := at.readFiles(ctx, c)
	sources := map[string][]byte{}
	maps.Copy(sources, c.Sources)
	for name, data := range c.Files {
		sources[name], sources[path.Base(name)] = decodeText(data), decodeText(data)
	}
	c.Sources = sources
	return err
}

// bindTyped makes the compiler that the user typed the command of a launch.
func (at *location) bindTyped(ctx context.Context, c *cases.Case) error {
	typed, err := at.withResponseFiles(ctx, command.Typed(at.words))
	if err != nil {
		return err
	}
	source := sourceOf(typed)
	if source == "" {
		*c = *WithPipeline(c, typed)
		c.Typed = at.words
		return nil
	}
	if !at.has(source) { // it is spelled from where the user is
		source = path.Base(source)
	}
	c.Command, c.Typed = Rebind(typed, source), at.words
	return at.readSource(ctx, c)
}

// WithPipeline returns a launch's case with a command that compiles its module, under whatever name.
func WithPipeline(c *cases.Case, typed *command.Command) *cases.Case {
	isModule := func(word string) bool {
		return command.LanguageOf(word) == command.IR && !typed.Builds(path.Clean(word))
	}
	bound := *c
	bound.Command, bound.Files = Rebind(typed.Reading(moduleName, isModule), moduleName), nil
	return &bound
}

// sourceOf returns the source file that a command compiles, or "".
func sourceOf(cmd *command.Command) string {
	for _, word := range cmd.Operands() {
		if command.LanguageOf(word) == command.C {
			return word
		}
	}
	return ""
}
