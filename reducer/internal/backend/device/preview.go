package device

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// previewTimeout keeps a launch that only a GPU is quick enough for from waiting on the emulator.
const previewTimeout = 20 * time.Second

// A preview is the emulator's run of a launch. It tells which access should meet
// an unmapped page, and whether the buffers can be moved to bring that about.
type preview struct {
	launch *launch.Launch
	run    *emulator.Result // nil if the emulator cannot judge the launch
	bears  map[driver.Layout]bool
}

// preview remembers the last launch, as that is often run several times.
func (b *Backend) preview(ctx context.Context, l *launch.Launch) *preview {
	if b.previewed == nil || b.previewed.launch != l {
		b.previewed = &preview{l, emulate(ctx, l), map[driver.Layout]bool{}}
	}
	return b.previewed
}

func emulate(ctx context.Context, l *launch.Launch) *emulator.Result {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	l = new(*l)
	l.Buffers = launch.WithoutExpect(l.Buffers)
	run, err := emulator.Run(ctx, l, emulator.Options{})
	if err != nil {
		return nil
	}
	return run
}

func (p *preview) failure() *failure.Failure {
	if p.run == nil {
		return nil
	}
	return p.run.Failure()
}

// overrun returns the failure if that is an access outside a buffer.
func (p *preview) overrun() *failure.Failure {
	if f := p.failure(); f != nil && f.Kind == failure.OutOfBounds && f.Object.Storage == failure.Buffer {
		return f
	}
	return nil
}

// aim returns the layout that puts the overrun on an unmapped page, if the launch allows one.
func (p *preview) aim(ctx context.Context) (layout driver.Layout, found bool) {
	f := p.overrun()
	if f == nil {
		return layout, false
	}
	b := p.launch.Buffer(f.Object.Symbol)
	layout = driver.Layout{Move: true, Aim: driver.Aim{Buffer: b.Name, Align: driver.BufferAlign, Reach: uint64(max(f.Offset, -f.Offset)) + f.Size}}
	if f.Offset < 0 {
		layout.Placement = driver.GuardBefore
	}
	// The emulator checks bounds first, so it would not say that this access has become misaligned.
	least := min(max(cmp.Or(f.Align, f.Size&-f.Size), 1), driver.BufferAlign)
	for ; layout.Aim.Align >= least; layout.Aim.Align /= 2 {
		before, after := layout.Slack(driver.Memory{Name: b.Name, Address: b.Address, Size: b.Data.Size()})
		if f.Offset < -int64(before) || f.Offset+int64(f.Size) > int64(b.Data.Size()+after) {
			return layout, p.allows(ctx, layout)
		}
	}
	return layout, false
}

// allows reports whether the launch does just the same with its buffers laid out
// so. It does not if a pointer is hidden from the relocation, or if a number is taken for one.
func (p *preview) allows(ctx context.Context, layout driver.Layout) bool {
	allowed, known := p.bears[layout]
	if !known {
		allowed = p.run != nil && p.sameWhenMoved(ctx, layout)
		p.bears[layout] = allowed
	}
	return allowed
}

func (p *preview) sameWhenMoved(ctx context.Context, layout driver.Layout) bool {
	moved, relocation := laidOut(p.launch, layout)
	run := emulate(ctx, moved)
	if run == nil {
		return false
	}
	if want, got := p.failure(), run.Failure(); want != nil || got != nil {
		return want != nil && got != nil && got.Signature() == want.Signature() && got.Offset == want.Offset
	}
	back := relocation.Inverse()
	return !slices.ContainsFunc(moved.Buffers, func(b launch.Buffer) bool {
		if b.State != launch.Live {
			return false
		}
		object := failure.BufferNamed(b.Name)
		_, differ := back.Contents(run.Contents(object)).FirstDifference(p.run.Contents(object))
		return differ
	})
}

// laidOut returns the launch as a device would have it.
func laidOut(l *launch.Launch, layout driver.Layout) (*launch.Launch, driver.Relocation) {
	const base, spacing = 0x6100_0000_0000, 1 << 30 // clear of drivers' addresses, and of the emulator's own
	var buffers []driver.Memory
	addresses := map[string]uint64{}
	next := uint64(base)
	for _, b := range l.Buffers {
		m := driver.Memory{Name: b.Name, Address: b.Address, Size: b.Data.Size()}
		mapped := ir.AlignUp(m.Size+driver.BufferAlign, spacing)
		buffers, addresses[b.Name] = append(buffers, m), next+layout.Offset(m, mapped)
		next += mapped + spacing
	}
	relocation := driver.NewRelocation(buffers, addresses)
	l = new(*l)
	l.Buffers, l.Globals, l.Args = slices.Clone(l.Buffers), slices.Clone(l.Globals), slices.Clone(l.Args)
	for i, b := range l.Buffers {
		l.Buffers[i].Address, l.Buffers[i].Data = addresses[b.Name], relocation.Contents(b.Data)
	}
	for i, g := range l.Globals {
		l.Globals[i].Data = relocation.Contents(g.Data)
	}
	for i, arg := range l.Args {
		l.Args[i] = relocation.Arg(arg)
	}
	return l, relocation
}

// canMove reports whether the buffers of a launch may leave their recorded addresses.
func (b *Backend) canMove(ctx context.Context, l *launch.Launch) bool {
	return !l.NeedsAddresses() || b.preview(ctx, l).allows(ctx, driver.Layout{Move: true})
}
