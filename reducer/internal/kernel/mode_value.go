package kernel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A keptValue is one element of the output. It is reduced as a wrong result is.
type keptValue struct {
	*fault
	element string
	value   []byte
}

func (s Settings) findValue(ctx context.Context, t *task.Task) (task.Bug, error) {
	asked := s.Property.value
	h, l, err := history.Feed(ctx, t.Case.History, t.Case.Launch, t.Jobs)
	if err != nil {
		return nil, err
	}
	l = new(*l)
	l.Buffers = launch.WithoutExpect(l.Buffers)
	var labels []string
	for _, b := range l.Buffers {
		labels = append(labels, l.Label(b.Name))
	}
	i := slices.Index(labels, asked.buffer)
	if i < 0 {
		return nil, fmt.Errorf("--property value: the launch has no buffer %s; it has %s", prose.Code(asked.buffer), prose.Quote(strings.Join(labels, ", "), 400))
	}
	stores := &storeSize{object: failure.BufferNamed(l.Buffers[i].Name), layout: l.Module.Layout()}
	run, err := emulator.Run(ctx, l, emulator.Options{Accesses: stores})
	switch {
	case err != nil:
		return nil, err
	case run.Failure() != nil:
		return nil, fmt.Errorf("the launch fails before its output is complete (%s); reduce it without --property", explain.Title(run.Failure()))
	case stores.size == 0:
		return nil, fmt.Errorf("--property value: the launch writes nothing to %s", prose.Code(asked.buffer))
	}
	size := cmp.Or(explain.DeclaredSize(l, source.NewSet(t.Case.Sources), l.Buffers[i].Name), stores.size)
	if elements := l.Buffers[i].Data.Size() / size; asked.index >= elements {
		return nil, fmt.Errorf("--property value: %s has %s of %s", prose.Code(asked.buffer), prose.Count(elements, "element"), prose.Count(size, "byte"))
	}
	span := launch.Span{Buffer: l.Buffers[i].Name, Range: launch.Range{Offset: asked.index * size, Size: size}}
	found := faultOfValue(s, t, l, run, span)
	found.history = h
	if found.failure, err = cause.FindWrongStore(ctx, found.launch, found.failure); err != nil {
		return nil, err
	}
	return &keptValue{found, fmt.Sprintf("%s[%d]", asked.buffer, asked.index), run.Contents(stores.object).Read(span.Offset, size)}, nil
}

// faultOfValue makes a launch that passes expect anything but what it leaves in a span.
func faultOfValue(s Settings, t *task.Task, l *launch.Launch, run *emulator.Result, span launch.Span) *fault {
	object := failure.BufferNamed(span.Buffer)
	other := slices.Clone(run.Contents(object).Read(span.Offset, span.Size))
	for i := range other {
		other[i] = ^other[i]
	}
	marked := new(*l)
	marked.Buffers, marked.Ignore = slices.Clone(l.Buffers), append(slices.Clip(l.Ignore), rulesOf(run.Suspects, failure.Poison)...)
	marked.Buffer(span.Buffer).Expect = run.Contents(object).Patched(launch.Patch{Offset: span.Offset, Bytes: other})
	wrong := &failure.Failure{Kind: failure.WrongResult, Object: object, ObjectName: l.Label(span.Buffer), ObjectSize: l.Buffer(span.Buffer).Data.Size(), Offset: int64(span.Offset)}
	return &fault{Settings: Settings{KeepCause: s.KeepCause, Limits: s.Limits}, task: t, launch: marked, run: run, failure: wrong}
}

// Shrink leaves a launch that expects the value, and so passes for as long as it computes that.
func (v *keptValue) Shrink(ctx context.Context) *task.Reduction {
	r := v.fault.Shrink(ctx)
	l := new(*r.Case.Launch)
	l.Buffers = slices.Clone(l.Buffers)
	b := l.Buffer(v.failure.Object.Symbol)
	b.Expect = b.Expect.Patched(launch.Patch{Offset: uint64(v.failure.Offset), Bytes: v.value})
	r.Case.Launch = l
	return r
}

func (v *keptValue) Describe(ctx context.Context, page *report.Page) error {
	shown := new(*v.fault)
	shown.launch = new(*v.launch)
	shown.launch.Buffers = launch.WithoutExpect(v.launch.Buffers)
	err := shown.Describe(ctx, page)
	page.Failure.Kind, page.Failure.Signature = string(failure.Property), "value of "+v.element
	value := explain.Stored(v.failure.Instr, v.value)
	if view := v.launch.ViewOf(nil, v.failure.Object.Symbol, v.failure.Offset); view != nil {
		value = emulator.Spell(view.DType, v.value)
	}
	page.Failure.Title = fmt.Sprintf("%s is %s, as written by %s %s", prose.Code(v.element), value, prose.Place(v.failure.Place()), explain.Who(v.failure))
	return err
}

// A storeSize finds the size of the smallest number that is stored to an object.
type storeSize struct {
	object failure.Object
	layout *ir.Layout
	size   uint64
}

func (*storeSize) Restart() {}

func (s *storeSize) Access(a *emulator.WarpAccess) {
	if a.Kind != failure.Write || a.Object != s.object {
		return
	}
	size := a.Size
	if a.Instr.Op == ir.Store {
		size = s.layout.Size(a.Instr.Operand(0).Type().Scalar())
	}
	s.size = min(cmp.Or(s.size, size), size)
}

func (s *storeSize) Fork() emulator.AccessWatcher { return new(*s) }

func (s *storeSize) Join(fork emulator.AccessWatcher) {
	if size := fork.(*storeSize).size; size != 0 {
		s.size = min(cmp.Or(s.size, size), size)
	}
}
