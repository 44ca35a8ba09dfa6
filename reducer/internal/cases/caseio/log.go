package caseio

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// openLog puts the MLIR reproducer of a log into an empty archive.
func openLog(ctx context.Context, a *archive, log io.Reader) (storage, string, error) {
	reproducer := reproducerIn(ctx, log)
	if reproducer == nil {
		return nil, "", notACase(a.name)
	}
	return a, command.ReproducerName, a.add(command.ReproducerName, reproducer)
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
