package caseio

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// openOther opens a file that its name says nothing of. It may be a log, an input
// that was compressed by itself, or whatever a command that the user typed reads.
func openOther(ctx context.Context, given string, file *io.SectionReader, hasCommand bool) (storage, string, error) {
	a := newArchive(filepath.Base(given))
	if reproducer := reproducerIn(ctx, io.NewSectionReader(file, 0, file.Size())); reproducer != nil {
		return a, command.ReproducerName, a.add(command.ReproducerName, reproducer)
	}
	if name := ownName(a.name); name != a.name && leadsToCommand(name) {
		return a, name, a.addDecompressed(ctx, name, file)
	}
	if hasCommand {
		return openBeside(given)
	}
	return nil, "", notACase(a.name)
}

// reproducerIn returns nil for anything but a log with an MLIR reproducer.
func reproducerIn(ctx context.Context, log io.Reader) *launch.Bytes {
	text, _ := readAll(ctx, "", log, maxModuleBytes) // what cannot be read is no log
	reproducer := command.FindMLIRReproducer(string(decodeText(text)))
	if reproducer == nil {
		return nil
	}
	return launch.BytesOf([]byte(reproducer.Text))
}

// addReproducerOfLog returns the name of the file that it adds, if one of the archive's is such a log.
func (a *archive) addReproducerOfLog(ctx context.Context) []string {
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		data := a.files[name]
		if reproducer := reproducerIn(ctx, data.Section(0, data.Size())); reproducer != nil && a.add(command.ReproducerName, reproducer) == nil {
			return []string{command.ReproducerName}
		}
	}
	return nil
}
