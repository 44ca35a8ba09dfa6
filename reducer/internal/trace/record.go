package trace

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// MaxEvents bounds a trace, which takes about 80 bytes for each.
const MaxEvents = 6_000_000

// ErrTooLong is Record's error when the followed threads exceed MaxEvents.
var ErrTooLong = fmt.Errorf("the threads to follow execute more than %d instructions, which is the limit of a trace", MaxEvents)

// Options adjust a recording.
type Options struct {
	Emulator emulator.Options
	// Original gives a thread's place in the original launch. Nil means the same.
	Original func(here Place) Place
	// Follows picks threads by their original place. Nil means all.
	Follows func(Place) bool
	// Check sees each new event, and ends the run by returning an error.
	Check func(*Trace, ID) error
}

// Record runs a launch and returns what its threads did. Its errors are
// ErrTooLong, those of Check, and those of emulator.Run.
func Record(ctx context.Context, l *launch.Launch, opts Options) (*Trace, *emulator.Result, error) {
	noObject := new(failure.Object)
	r := &recorder{
		Trace: &Trace{Launch: l, accesses: make([]accessSpans, 1), objects: []*failure.Object{noObject}, byPlace: map[Place]*Thread{}},
		opts:  opts, threads: map[threadKey]*threadState{}, functions: map[*ir.Func]*function{},
		objectIndex: map[failure.Object]int32{*noObject: 0}, writers: lastWriters{},
	}
	opts.Emulator.Observer = r
	result, err := emulator.Run(ctx, l, opts.Emulator)
	if err != nil {
		return nil, nil, err
	}
	return r.Trace, result, nil
}

type recorder struct {
	*Trace
	opts        Options
	threads     map[threadKey]*threadState
	functions   map[*ir.Func]*function
	objectIndex map[failure.Object]int32
	writers     lastWriters
}

type threadKey struct {
	block launch.Dim
	index int
}

type threadState struct {
	*Thread
	frames   []*frame
	entering ID // the call whose callee has no frame yet
	returned ID // the ret whose call has not ended yet
}

func (r *recorder) original(here Place) Place {
	if r.opts.Original == nil {
		return here
	}
	return r.opts.Original(here)
}

func (r *recorder) Follows(block, thread launch.Dim) bool {
	return r.opts.Follows == nil || r.opts.Follows(r.original(Place{block, thread}))
}

func (r *recorder) thread(step *emulator.Step) *threadState {
	key := threadKey{step.Block, step.Thread}
	th := r.threads[key]
	if th == nil {
		here := Place{step.Block, r.Launch.Block.At(uint64(step.Thread))}
		th = &threadState{Thread: &Thread{Place: r.original(here), Here: here}, entering: None, returned: None}
		kernel := r.newFrame(r.Launch.Func(), None)
		for i := range r.Launch.Func().Params {
			kernel.defs[i] = paramID(i)
		}
		th.frames = []*frame{kernel}
		r.threads[key], r.byPlace[th.Place], r.Threads = th, th.Thread, append(r.Threads, th.Thread)
	}
	return th
}

func (r *recorder) Step(step *emulator.Step) error {
	// A copy has two spans, so only an event with more counts for more.
	if max(r.count, len(r.spans)/2)+len(r.writers)*writerPageCost >= MaxEvents {
		return ErrTooLong
	}
	th, id := r.thread(step), ID(r.count)
	f := r.frameOf(th, step)
	first := len(r.deps)
	r.addOperandDeps(th, f, step)
	access := r.addMemoryDeps(th, step, id)
	if r.count%chunkSize == 0 {
		r.events = append(r.events, make([]Event, chunkSize))
	}
	r.count++
	*r.Event(id) = Event{
		Instr: step.Instr, Thread: th.Thread, Control: f.control(), Interval: step.Interval, Phase: step.Phase,
		bits: step.Value.Bits, opaque: step.Value.Opaque, object: r.intern(step.Value.Object),
		firstDep: int32(first), numDeps: int32(len(r.deps) - first), access: access,
	}
	th.Events = append(th.Events, id)
	th.advance(f, step, id)
	if r.opts.Check != nil {
		return r.opts.Check(r.Trace, id)
	}
	return nil
}

// frameOf returns the frame in which a step runs, entering a call or a block if need be.
func (r *recorder) frameOf(th *threadState, step *emulator.Step) *frame {
	in, f := step.Instr, th.frames[len(th.frames)-1]
	if call := th.entering; call != None && (step.Phase != emulator.Failed || r.Event(call).Instr != in) {
		caller, site := f, r.Event(call).Instr
		f = r.newFrame(in.Block.Func, call)
		for i := range min(len(in.Block.Func.Params), site.NumArgs()) {
			f.defs[i] = caller.def(site.Arg(i))
		}
		th.frames, th.entering = append(th.frames, f), None
	}
	if f.left != nil && (step.Phase != emulator.Failed || in != f.left.Terminator()) {
		f.enter(in.Block)
	}
	return f
}

func (r *recorder) addOperandDeps(th *threadState, f *frame, step *emulator.Step) {
	in := step.Instr
	switch {
	case in.Op == ir.Phi && len(f.incoming) > 0:
		r.deps, f.incoming = append(r.deps, f.incoming[0], f.chooser()), f.incoming[1:]
		return
	case step.Phase == emulator.Copied:
		for i, param := range in.Block.Func.Params {
			if len(step.Writes) > 0 && param.Origin == step.Writes[0].Object.Origin {
				r.deps = append(r.deps, f.defs[i])
			}
		}
		return
	}
	// The arguments of a function reach their users through its parameters.
	viaParams := step.Phase == emulator.Entering || th.returned != None
	for i, v := range in.Operands() {
		if viaParams && i > 0 {
			r.deps = append(r.deps, None)
		} else {
			r.deps = append(r.deps, f.def(v))
		}
	}
	if th.returned != None {
		r.deps, th.returned = append(r.deps, th.returned), None
	}
	for _, index := range step.Peers {
		if peer := r.threads[threadKey{step.Block, index}]; peer != nil {
			for _, v := range in.Operands() {
				if def := peer.frames[len(peer.frames)-1].def(v); def != None {
					r.deps = append(r.deps, def)
				}
			}
		}
	}
}

// addMemoryDeps returns the index of the step's accessSpans.
func (r *recorder) addMemoryDeps(th *threadState, step *emulator.Step, id ID) int32 {
	if len(step.Reads) == 0 && len(step.Writes) == 0 {
		return 0
	}
	firstSpan, firstDep := len(r.spans), len(r.deps)
	for _, s := range step.Reads {
		span := r.spanOf(s)
		r.writers.read(regionOf(th.Thread, span, s.Instance), s, func(writer ID) {
			if writer == None {
				span.Initial = true
			} else if recent := r.deps[max(firstDep, len(r.deps)-8):]; !slices.Contains(recent, writer) {
				r.deps = append(r.deps, writer)
			}
		})
		r.spans = append(r.spans, span)
	}
	for _, s := range step.Writes {
		span := r.spanOf(s)
		r.writers.write(regionOf(th.Thread, span, s.Instance), s, id)
		r.spans = append(r.spans, span)
	}
	r.accesses = append(r.accesses, accessSpans{int32(firstSpan), int32(firstSpan + len(step.Reads)), int32(len(r.spans))})
	return int32(len(r.accesses) - 1)
}

func (r *recorder) spanOf(s emulator.Span) Span {
	index := r.intern(s.Object)
	return Span{Object: r.objects[index], Offset: s.Offset, Size: s.Size}
}

func (r *recorder) intern(object failure.Object) int32 {
	if object.Storage == failure.NoStorage {
		return 0
	}
	index, ok := r.objectIndex[object]
	if !ok {
		index = int32(len(r.objects))
		r.objectIndex[object], r.objects = index, append(r.objects, new(object))
	}
	return index
}

// advance makes an event's effect visible to the thread's later steps.
func (th *threadState) advance(f *frame, step *emulator.Step, id ID) {
	switch in := step.Instr; {
	case step.Phase == emulator.Entering:
		th.entering = id
	case step.Phase != emulator.Done:
	case in.Op == ir.Ret && len(th.frames) == 1:
		th.Returned = true
	case in.Op == ir.Ret:
		th.frames, th.returned = th.frames[:len(th.frames)-1], id
	case in.IsTerminator():
		f.leave(in, id)
	default:
		f.define(in, id)
	}
}
