package caseio

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// leadsToCommand reports whether a file is a command, a crash reproducer or an
// input that may have a RUN line.
func leadsToCommand(name string) bool {
	return name == commandName || path.Ext(name) == ".sh" || command.LanguageOf(name) != command.Unknown
}

// loadCommand reads a case that leadsToCommand.
func (at *location) loadCommand(ctx context.Context) (*cases.Case, error) {
	at.packedAs = at.manifest
	cmd, err := at.readCommand(ctx)
	if err != nil {
		return nil, err
	}
	if !cmd.IsProgram() {
		if cmd, err = at.withResponseFiles(ctx, cmd); err != nil {
			return nil, err
		}
	}
	if at.manifest == commandName && at.has(manifestName) {
		return at.loadLaunchWith(ctx, cmd)
	}
	if len(at.words) > 0 && cmd.IsProgram() {
		return nil, faultf(commandName, "builds and runs a program, so no other command can follow --; edit this file instead")
	}
	if cmd.Input == "" {
		if cmd, err = at.findInput(cmd); err != nil {
			return nil, err
		}
	}
	if len(at.words) > 0 {
		if cmd, err = at.typedCommand(ctx, cmd.Input); err != nil {
			return nil, err
		}
	}
	c := &cases.Case{Command: cmd, Typed: at.words, Files: map[string][]byte{}, Sources: map[string][]byte{}}
	for _, line := range at.unread {
		c.Notes = append(c.Notes, "This RUN line needs a shell or lit itself, and was not tried: "+prose.Quote(line, 300))
	}
	if err := at.readFiles(ctx, c); err != nil {
		return nil, err
	}
	if at.manifest != commandName && path.Ext(at.manifest) != ".sh" { // in an archive, only this tells that it is a case
		at.used[commandName] = commandFile(cmd)
	}
	return c, at.readInput(ctx, c)
}

func commandFile(cmd *command.Command) *launch.Bytes {
	return launch.BytesOf([]byte(cmd.String() + "\n"))
}

// withResponseFiles spells out the files of flags, so that the flags can be cut and the files that they name are found.
func (at *location) withResponseFiles(ctx context.Context, cmd *command.Command) (*command.Command, error) {
	spelled, err := cmd.WithResponseFiles(func(name string) ([]byte, error) {
		text, err := at.document(ctx, name, maxCommandBytes)
		return decodeText(text), err
	})
	if errors.Is(err, command.ErrEndlessResponse) {
		return nil, faultf(at.manifest, "%v", err)
	}
	return spelled, err
}

func (at *location) typedCommand(ctx context.Context, input string) (*command.Command, error) {
	cmd, err := at.withResponseFiles(ctx, command.Typed(at.words))
	if err != nil {
		return nil, err
	}
	return Rebind(cmd, input), nil
}

// Rebind returns a command that the user typed, as one that reads input in a folder of its own.
func Rebind(typed *command.Command, input string) *command.Command {
	steps := typed.Steps()
	for _, step := range steps {
		step.Words = slices.Clone(step.Words)
		if tool := &step.Words[step.Tool()]; strings.Contains(*tool, "/") {
			if absolute, err := filepath.Abs(*tool); err == nil {
				*tool = absolute
			}
		}
	}
	return command.Chain(steps...).Reading(input, func(word string) bool { return path.Base(word) == path.Base(input) })
}

func (at *location) readCommand(ctx context.Context) (cmd *command.Command, err error) {
	name, limit := at.manifest, uint64(maxCommandBytes)
	bare := name != commandName && path.Ext(name) != ".sh"
	if bare && len(at.words) > 0 {
		return at.typedCommand(ctx, name)
	} else if bare {
		limit = maxModuleBytes
	}
	data, err := at.document(ctx, name, limit)
	if err != nil {
		return nil, err
	}
	switch text := decodeText(data); {
	case name == commandName:
		cmd, err = command.Parse(string(text))
	case !bare:
		cmd, err = command.Reproducer(string(text))
	default:
		if cmd, at.unread, err = command.RunLines(text, name); err != nil {
			return nil, faultf(name, "its RUN line %v", err)
		}
		cmd = cmp.Or(cmd, command.Implied(string(text), name))
		if cmd == nil {
			return nil, notACase(name)
		}
	}
	if err != nil {
		return nil, faultf(name, "%v", err)
	}
	return cmd, nil
}

// promise ranks a name by how likely it is that of the input. A script often only hands a file to the compiler.
func promise(name string) int {
	switch command.LanguageOf(name) {
	case command.Unknown:
		return 0
	case command.Python:
		return 1
	}
	return 2
}

// findInput picks the file to reduce: the first in a known language, or else the last.
func (at *location) findInput(cmd *command.Command) (*command.Command, error) {
	found := *cmd
	var missing error
	for _, word := range cmd.Operands() {
		_, err := at.size(word)
		if cmd.Then != nil && cmd.Builds(path.Clean(word)) {
			continue
		}
		if err == nil && (promise(found.Input) == 0 || promise(word) > promise(found.Input)) {
			found.Input = word
		} else if err != nil && promise(word) > 0 && missing == nil {
			missing = err
		}
	}
	switch {
	case missing != nil && promise(found.Input) == 0:
		return nil, missing
	case found.Input == "":
		return nil, faultf(at.manifest, "names no file of the case; put the input beside it, and name it by a relative path")
	}
	return &found, nil
}

var includeLine = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]`)

// readFiles reads the files of the case that the command names, and those that they include.
func (at *location) readFiles(ctx context.Context, c *cases.Case) error {
	pending, folders := append([]string{c.Command.Input}, c.Command.Operands()...), []string{}
	for _, words := range c.Command.AllWords() {
		for i, word := range words {
			if word == "-I" && i+1 < len(words) {
				folders = append(folders, words[i+1])
			} else if folder, ok := strings.CutPrefix(word, "-I"); ok {
				folders = append(folders, folder)
			} else if _, value, ok := strings.Cut(word, "="); ok && path.Ext(value) != "" {
				pending = append(pending, value)
			}
		}
	}
	left := quota{maxModuleBytes, faultf(at.manifest, "names more than %s of files; leave out those that the failure does not need", sizeText(maxModuleBytes))}
	for i := 0; i < len(pending); i++ {
		name, _ := cleanName(pending[i])
		_, seen := c.Files[name]
		if _, err := at.size(name); seen || i > 0 && (err != nil || isReserved(name) || c.Command.Builds(name)) {
			continue
		}
		if isReserved(name) {
			return faultf(name, "is a name that gpu-reduce needs for a file of its own; rename the input")
		}
		data, err := at.bytes(ctx, name, maxModuleBytes)
		if err == nil {
			err = left.spend(data.Size())
		}
		if err != nil {
			return err
		}
		c.Files[name] = data.Read(0, data.Size())
		if command.LanguageOf(name) == command.IR {
			continue
		}
		if command.LanguageOf(name) == command.Python {
			for _, module := range command.PythonImports(string(c.Files[name])) {
				pending = append(pending, path.Join(path.Dir(name), module))
			}
		}
		for _, include := range includeLine.FindAllSubmatch(c.Files[name], -1) {
			for _, folder := range append([]string{path.Dir(name)}, folders...) {
				pending = append(pending, path.Join(folder, string(include[1])))
			}
		}
	}
	return nil
}

func isReserved(name string) bool {
	return slices.Contains(reportNames, name) || name == commandName || name == manifestName || name == ledgerName
}

// readInput finds the sources, and parses IR. Text that does not parse is no
// fault of the case, as that may be just what the compiler fails on.
func (at *location) readInput(ctx context.Context, c *cases.Case) (err error) {
	name := c.InputName()
	if command.LanguageOf(name) != command.IR && !llvm.IsBitcode(c.Files[name]) {
		for name, data := range c.Files {
			if !llvm.IsBitcode(data) {
				c.Sources[name] = decodeText(data)
			}
		}
		return nil
	}
	c.Module, err = parseModule(ctx, name, c.Files[name])
	if _, unreadable := errors.AsType[*cases.InputError](err); unreadable {
		return nil
	} else if err != nil {
		return err
	}
	c.Sources, err = readSources(ctx, at.folder, c.Module, findSources(at.folder, c.Module))
	return err
}

// addCommand lays out the command, and the files of a case without a launch.
func (w *caseWriter) addCommand(c *cases.Case) error {
	w.files[commandName] = commandFile(c.Command)
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		if w.files[name] != nil {
			return faultf(name, "is a name that gpu-reduce needs for a file of its own; rename the file")
		}
		w.files[name] = launch.BytesOf(c.Files[name])
	}
	return nil
}

// openBeside opens the folder of a file that leadsToCommand.
func openBeside(given string) (storage, string, error) {
	if info, err := os.Lstat(given); err == nil && info.Mode()&os.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(given); err == nil && leadsToCommand(filepath.Base(target)) {
			given = target
		}
	}
	s, err := openDisk(filepath.Dir(given))
	return s, filepath.Base(given), err
}
