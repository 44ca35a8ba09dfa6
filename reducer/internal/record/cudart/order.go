package cudart

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
)

// Work is done at once, but the journal is told what a device would make it wait for.

const nonBlocking = 1 // the flag of a stream that does not wait for the legacy one

// do runs work as the next of a stream.
func (t *thread) do(s *stream, w work) error {
	if err := t.settled(); err != nil {
		return err
	}
	d := t.devices[s.ordinal]
	switch {
	case s == &d.legacy:
		s.order.Seen.Join(d.blocking)
	case s.flags&nonBlocking == 0:
		s.order.Seen.Join(d.legacy.order.Seen)
	}
	outer := t.working
	t.working = s
	err := w.run(t)
	t.working = outer
	if s.flags&nonBlocking == 0 {
		d.blocking.Join(s.order.Seen)
	}
	return err
}

// begin returns a new op for the call that is being answered.
func (t *thread) begin(action launch.Action) *journal.Op {
	if d := t.directive; d != nil {
		return t.journal.Begin(journal.Op{Action: action, Call: string(d.kind), At: d.at})
	}
	return t.journal.Begin(journal.Op{Action: action, Call: t.request.Name, Stack: t.request.Stack()})
}

// did puts an op into the stream that is at work, and reports its race with another.
func (t *thread) did(op *journal.Op) {
	op.Follows(&t.working.order)
	if h := t.journal.RaceOf(t.ctx, op, t.working.order.Seen); h != nil {
		t.misused(h)
	}
	t.journal.Enqueue(op, &t.working.order)
	t.journal.Did(op)
}

// synchronise waits for all work.
func (t *thread) synchronise() error {
	t.journal.WaitForAll()
	return t.settled()
}

// misused reports what is wrong with the last call of a history, if anything is.
func (t *thread) misused(h launch.History) {
	if f := history.Misuse(h); f != nil {
		finding := findingOnHost(h, f)
		finding.Callers = t.request.Stack().Frames
		t.Keeper.Found(finding)
	}
}

func findingOnHost(h launch.History, f *failure.Failure) keeper.Finding {
	return keeper.Finding{Failure: f, Paths: keeper.PathsOf(&cases.Case{History: h}), Explain: func() (*cases.Case, explain.Explanation) {
		c := &cases.Case{History: h}
		return c, history.ExplainMisuse(h, f, keeper.SourcesOf(c))
	}}
}

// End reports what the process has not freed. To free nothing at all, and leave
// it to the exit, is a choice, which even a strict run only lists.
func (p *process) End() {
	const most = 100
	if p.fault != success || p.spoiled != nil || p.crashed || len(p.offloaded) > 0 { // the offload runtime keeps memory of its own
		return
	}
	var b journal.Builder
	all := slices.DeleteFunc(p.memory.All(), func(a *resident.Allocation) bool {
		return p.journal.Of(a).Made == nil || a.Kind == resident.Heap || a.Kind == resident.Registered
	})
	for _, a := range all[:min(len(all), most)] {
		b.Mention(p.journal.Of(a), "")
	}
	h := b.End(launch.Step{Action: launch.Exit})
	switch f := history.Misuse(h); {
	case f == nil:
	case p.journal.HasFreed():
		p.Keeper.Found(findingOnHost(h, f))
	default:
		p.Keeper.Suspect(findingOnHost(h, f))
	}
}
