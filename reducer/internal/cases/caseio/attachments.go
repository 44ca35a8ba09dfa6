package caseio

import (
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

const (
	// attachmentsMark tops an archive whose files are as people attached them to an
	// issue: renamed to .txt, or compressed one by one, to get past GitHub's list of types.
	attachmentsMark = ".attachments"
	// looseCommandName counts only if the other files are no case without it.
	looseCommandName = "command.txt"
)

// asCase returns an archive that holds a case as it is. For loose attachments
// it returns the case that they add up to, if they do.
func (a *archive) asCase(ctx context.Context) (*archive, error) {
	if _, marked := a.files[attachmentsMark]; !marked && a.holdsCase() {
		return a, nil
	}
	opened := newArchive(a.name) // one level only, within the limits of the whole
	opened.entries, opened.expanded, opened.resident = a.entries, a.expanded, a.resident
	var plain []string
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		if data := a.files[name]; data == nil {
			continue
		} else if err := opened.unpack(ctx, data.Section(0, data.Size())); errors.Is(err, errNotArchive) {
			plain = append(plain, name)
		} else if err != nil {
			return nil, err
		}
	}
	for _, name := range plain {
		if err := opened.addAttachment(ctx, name, a.files[name]); err != nil {
			return nil, err
		}
	}
	if opened.holdsCase() {
		return opened, nil
	}
	return opened.withCommand(ctx)
}

func (a *archive) holdsCase() bool {
	for dir := range a.tree {
		if files, _, _ := a.list(dir); len(recognise(files)) > 0 {
			return true
		}
	}
	return false
}

// ownName returns a file's name as it was before it was made fit for an issue.
func ownName(name string) string {
	for slices.Contains([]string{".txt", ".gz", ".xz", ".zst"}, path.Ext(name)) && path.Ext(strings.TrimSuffix(name, path.Ext(name))) != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// addAttachment gives a file its own name back. An archive beside it may hold it already.
func (a *archive) addAttachment(ctx context.Context, name string, data *launch.Bytes) error {
	if _, known := a.files[ownName(name)]; known {
		return nil
	}
	return a.addDecompressed(ctx, ownName(name), data.Section(0, data.Size()))
}

func (a *archive) addDecompressed(ctx context.Context, name string, file io.Reader) error {
	contents, _, err := decompress(file)
	if err == nil {
		err = a.addContents(ctx, name, meteredReader{contents, &a.expanded})
	}
	if err != nil {
		return unreadable(name, err)
	}
	return nil
}

// withCommand makes a compiler run of one input and the command, script or RUN line beside it.
func (a *archive) withCommand(ctx context.Context) (*archive, error) {
	flat := newArchive(a.name)
	var inputs, scripts []string
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		base := path.Base(name)
		if a.files[name] == nil || flat.files[base] != nil {
			continue
		}
		if err := flat.add(base, a.files[name]); err != nil {
			return nil, err
		}
		if path.Ext(base) == ".sh" {
			scripts = append(scripts, base)
		} else if command.LanguageOf(base) != command.Unknown {
			inputs = append(inputs, base)
		}
	}
	if flat.files[looseCommandName] != nil {
		scripts = []string{looseCommandName}
	}
	if compiled := slices.DeleteFunc(slices.Clone(inputs), isOftenBeside); len(compiled) > 0 {
		inputs = compiled
	}
	if len(inputs) == 0 {
		inputs = flat.addReproducerOfLog(ctx)
	}
	if len(inputs) == 0 || len(scripts) > 1 || len(scripts) == 0 && len(inputs) > 1 {
		return a, nil // findCase says what a case is
	}
	cmd, err := flat.looseCommand(ctx, inputs, scripts)
	if err != nil {
		return nil, err
	}
	return flat, flat.add(commandName, commandFile(cmd))
}

func (a *archive) looseCommand(ctx context.Context, inputs, scripts []string) (*command.Command, error) {
	at := &location{folder: newFolder(a, "."), manifest: inputs[0]}
	if len(scripts) == 0 {
		return at.readCommand(ctx)
	}
	text, err := at.document(ctx, scripts[0], maxCommandBytes)
	if err != nil {
		return nil, err
	}
	cmd, err := command.Parse(string(decodeText(text)))
	if err != nil {
		return nil, faultf(scripts[0], "%v", err)
	} else if cmd.IsProgram() {
		return cmd, nil
	}
	for _, word := range cmd.Operands() {
		if name := path.Base(word); slices.Contains(inputs, name) {
			return cmd.Reading(name, func(other string) bool { return other == word }), nil
		}
	}
	if len(inputs) > 1 {
		return nil, faultf(scripts[0], "names none of %s; write the name of the input into the command", prose.List(inputs))
	}
	// The command is from the reporter's machine, where the file had another name.
	return cmd.Reading(inputs[0], func(word string) bool { return command.LanguageOf(word) != command.Unknown }), nil
}

// isOftenBeside recognises what people attach with an input: the script that ran the compiler, and what that wrote.
func isOftenBeside(name string) bool {
	return slices.Contains([]command.Language{command.Python, command.PTX, command.MIR}, command.LanguageOf(name))
}
