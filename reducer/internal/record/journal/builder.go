package journal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A Builder puts a history together. The zero value has no steps.
type Builder struct {
	// Nameless leaves out lines and variables, which are slow to find.
	Nameless bool

	steps    launch.History
	names    map[*Life]string
	given    map[*Op]int // the place of an op from which something is taken
	launches int
}

// Step returns an op as a step that does not yet say which memory it uses.
func (op *Op) Step() launch.Step {
	return launch.Step{Action: op.Action, Call: op.Call, At: cmp.Or(op.At, launch.LineOf(op.Stack.Line())), Kernel: op.Kernel, Number: op.Number, Unmapped: op.Unmapped}
}

// Callers returns the host's frames at the call, innermost first and with whole paths.
func (op *Op) Callers() []ir.Location {
	if op.At.Line != 0 {
		return []ir.Location{{File: op.At.Path(), Line: op.At.Line, Function: op.At.Function}}
	}
	return op.Stack.Frames()
}

// Step is Op.Step, unless the builder is nameless.
func (b *Builder) Step(op *Op) launch.Step {
	if b.Nameless {
		return launch.Step{Action: op.Action, Call: op.Call}
	}
	return op.Step()
}

// End returns the history, with some last steps.
func (b *Builder) End(last ...launch.Step) launch.History {
	h := slices.Concat(b.steps, last)
	paths := map[string]string{}
	for i := range h {
		at := &h[i].At
		paths[at.File] = cmp.Or(paths[at.File], at.Path())
		if paths[at.File] != at.Path() { // two files have that name
			at.File, at.Directory = at.Path(), ""
		}
	}
	return h
}

// Touch returns the history of the host's own access to an allocation.
func Touch(op *Op, life *Life, addresses launch.Range) launch.History {
	var b Builder
	step := op.Step()
	step.To = b.Span(life, addresses)
	step.At = nearestUse(step.At, b.steps[0].Variable)
	return b.End(step)
}

// Span names addresses of an allocation, or for nil of the host's plain memory.
func (b *Builder) Span(life *Life, addresses launch.Range) *launch.Span {
	if life == nil {
		return &launch.Span{Range: launch.Range{Size: addresses.Size}, Null: addresses.Offset == 0}
	}
	return &launch.Span{Buffer: b.Mention(life, ""), Range: launch.Range{Offset: addresses.Offset - life.Extent.Offset, Size: addresses.Size}}
}

// Mention adds the steps that began and ended an allocation, once, and returns its name.
// Without a given name it has that of the host's variable.
func (b *Builder) Mention(life *Life, name string) string {
	if b.names[life] != "" {
		return b.names[life]
	}
	made := launch.Step{Action: launch.Allocate}
	if life.Made != nil {
		made = b.Step(life.Made)
	}
	made.Variable, made.Shared = cmp.Or(life.Symbol, FileOf(made.At).AllocatedInto(made.At.Line)), life.IsShared()
	name, made.Mapping = cmp.Or(name, made.Variable), life.Mapping
	if name == "" || slices.Contains(slices.Collect(maps.Values(b.names)), name) {
		name = fmt.Sprintf("allocation%d", len(b.names))
	}
	if b.names == nil {
		b.names = map[*Life]string{}
	}
	made.To = &launch.Span{Buffer: name, Range: launch.Range{Size: life.Extent.Size}}
	b.names[life], b.steps = name, append(b.steps, made)
	if life.Freed != nil {
		freed := b.Step(life.Freed)
		freed.To = &launch.Span{Buffer: name}
		b.steps = append(b.steps, freed)
	}
	return name
}

// How far the values of a failure are followed back.
const (
	maxTakes    = 3 // of one launch
	maxLaunches = 8
)

// HistoryOf returns what a failure of a launch depends on. The slice may be nil.
func (j *Journal) HistoryOf(ctx context.Context, op *Op, l *launch.Launch, f *failure.Failure, slice *cause.Slice) launch.History {
	b := &Builder{given: map[*Op]int{}}
	if f.Object.Storage == failure.Buffer {
		if life := cmp.Or(j.Near(l.Buffer(f.Object.Symbol).Address, 0), op.Former); life != nil && (life.Made != nil || op.At.Line == 0) {
			b.Mention(life.before(op), f.Object.Symbol)
		}
	}
	last := op.Step()
	last.Takes = j.takes(ctx, b, op, l, slice)
	return b.End(last)
}

// before returns the life as it was when an op began.
func (l *Life) before(op *Op) *Life {
	then := *l
	if l.Freed != nil && l.Freed.serial > op.serial {
		then.Freed = nil
	}
	return &then
}

func (j *Journal) takes(ctx context.Context, b *Builder, op *Op, l *launch.Launch, slice *cause.Slice) (takes []launch.Take) {
	for _, input := range history.Inputs(slice) {
		address := l.Buffer(input.Buffer).Address + input.Offset
		giver, address := j.giverOf(ctx, address, op)
		if giver == nil || giver.Action == launch.Touch || len(takes) == maxTakes || input.Size > launch.PageSize {
			continue
		}
		take := launch.Take{Buffer: input.Buffer, Range: input.Range}
		take.Step, take.Source = j.give(ctx, b, giver, launch.Range{Offset: address, Size: input.Size})
		takes = append(takes, take)
	}
	return takes
}

// giverOf follows a byte back through copies on the device, to its writer and its address there.
// The host writes to shared memory unseen, so nothing is known of that.
func (j *Journal) giverOf(ctx context.Context, address uint64, before *Op) (*Op, uint64) {
	life := j.Near(address, 0)
	if life == nil || life.IsShared() {
		return nil, 0
	}
	op := life.lastWriter(ctx, address, before)
	if op == nil || op.Action != launch.Copy || len(op.Uses) != 2 || len(op.Uses[0].Addresses) != 1 || len(op.Uses[1].Addresses) != 1 {
		return op, address
	}
	to, from := op.Uses[0].Addresses[0], op.Uses[1].Addresses[0]
	if earlier, source := j.giverOf(ctx, address-to.Offset+from.Offset, op); earlier != nil {
		return earlier, source
	}
	return op, address
}

// give adds the step of an op that wrote some addresses. If it is a launch that can be
// seen again, so are the steps that it had them from, and its span is returned too.
func (j *Journal) give(ctx context.Context, b *Builder, op *Op, addresses launch.Range) (step int, source *launch.Span) {
	s := op.Step()
	if op.Action == launch.Copy && len(op.Uses) == 2 && !op.Uses[1].Life.IsShared() {
		s.From = b.Span(op.Uses[1].Life.before(op), op.Uses[1].Addresses[0])
	}
	if op.Run != nil {
		for _, buffer := range op.Run.Snapshot.Buffers {
			if (launch.Range{Offset: buffer.Address, Size: buffer.Data.Size()}).Within(addresses) == addresses {
				source = &launch.Span{Buffer: buffer.Name, Range: launch.Range{Offset: addresses.Offset - buffer.Address, Size: addresses.Size}}
			}
		}
	}
	if place, known := b.given[op]; known {
		if b.steps[place].Launch == nil {
			source = nil
		}
		return place, source
	}
	if source != nil && b.launches < maxLaunches {
		b.launches++
		s.Launch = op.usedPart()
		if store := history.LastStore(ctx, s.Launch, *source); store != nil {
			s.Takes = j.takes(ctx, b, op, s.Launch, history.SliceOf(ctx, s.Launch, store))
		}
		s.Launch = s.Launch.Unpinned()
	} else {
		source = nil
	}
	b.given[op], b.steps = len(b.steps), append(b.steps, s)
	return b.given[op], source
}

// usedPart returns a launch's snapshot, with zeros in the buffers that it never touched.
func (op *Op) usedPart() *launch.Launch {
	l := new(*op.Run.Snapshot)
	l.Buffers = slices.Clone(l.Buffers)
	for i, buffer := range l.Buffers {
		isTexture := slices.ContainsFunc(l.Textures, func(t launch.Texture) bool { return t.Buffer == buffer.Name })
		if !isTexture && !slices.ContainsFunc(op.Uses, func(u Use) bool { return u.Life.Extent.Offset == buffer.Address }) {
			l.Buffers[i].Data = launch.Zeros(buffer.Data.Size())
		}
	}
	return l
}
