package kernel

import (
	"context"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// failingBlocks returns the original, set to run only the blocks of the
// failure. If blocks read each other's results, memory starts as the blocks
// before left it.
func (r *reduction) failingBlocks(ctx context.Context) (*candidate.Candidate, error) {
	l, f := new(*r.original), r.failure
	l.Buffers = launch.WithoutExpect(l.Buffers)
	c := candidate.New(l)
	if l.BlocksMeet() {
		return c, nil
	}
	c.Only = []launch.Dim{f.Block}
	if f.Other != nil && f.Other.Block != f.Block {
		c.Only = append(c.Only, f.Other.Block)
		if l.TurnOf(f.Other.Block) < l.TurnOf(f.Block) {
			slices.Reverse(c.Only)
		}
	}
	earlier := l.TurnOf(c.Only[0])
	// What earlier blocks add to a wrong result may be the very bug, so that is never frozen.
	if earlier == 0 || !r.run.Communicated || f.Kind == failure.WrongResult {
		return c, nil
	}
	r.runs++
	before, err := emulator.Run(ctx, l, emulator.Options{Blocks: earlier, Jobs: r.task.Jobs})
	if err != nil {
		return nil, err
	}
	for i, b := range l.Buffers {
		l.Buffers[i].Data = before.Contents(failure.BufferNamed(b.Name))
	}
	l.Globals = slices.Clone(l.Globals)
	for _, g := range l.Module.Globals {
		data := before.Contents(failure.Object{Storage: failure.Variable, Symbol: g.Name})
		if data != nil && g.Keyword == "global" {
			if i := slices.IndexFunc(l.Globals, func(old launch.Global) bool { return old.Name == g.Name }); i >= 0 {
				l.Globals[i].Data = data
			} else {
				l.Globals = append(l.Globals, launch.Global{Name: g.Name, Data: data})
			}
		}
	}
	return c, nil
}
