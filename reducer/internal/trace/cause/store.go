package cause

import (
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// FindWrongStore runs a launch again to see who wrote the first wrong byte of a
// wrong result. It returns the failure with that store, or else as it was.
func FindWrongStore(ctx context.Context, l *launch.Launch, wrong *failure.Failure) (*failure.Failure, error) {
	w := &storeWatch{found: *wrong, block: l.Block}
	run, err := emulator.Run(ctx, l, emulator.Options{Observer: w})
	if err != nil {
		return wrong, err
	}
	if w.store == nil {
		return wrong, fmt.Errorf("no thread writes byte %d of %s, so there is no computation to follow", wrong.Offset, wrong.ObjectName)
	}
	w.found.Locate(w.store, nil)
	w.found.Cluster = l.Cluster
	w.found.Got = run.Contents(wrong.Object).Read(uint64(wrong.Offset), w.found.Size)
	return &w.found, nil
}

type storeWatch struct {
	found failure.Failure
	block launch.Dim
	store *ir.Instr
}

func (*storeWatch) Follows(_, _ launch.Dim) bool { return true }

func (w *storeWatch) Step(s *emulator.Step) error {
	for _, write := range s.Writes {
		if uint64(w.found.Offset)-write.Offset < write.Size && write.Object == w.found.Object {
			w.store, w.found.Size = s.Instr, write.Offset+write.Size-uint64(w.found.Offset)
			w.found.Block, w.found.Thread = s.Block, w.block.At(uint64(s.Thread))
		}
	}
	return nil
}
