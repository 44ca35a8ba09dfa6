package explain

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// copyInFlight is for shared memory that is undefined because an asynchronous copy to it has not been waited for.
func (x *explainer) copyInFlight() []Hint {
	f, started := x.failure, trace.None
	if f.Kind != failure.Uninitialized || f.Object.Storage != failure.Shared {
		return nil
	}
	for id, e := range x.trace.Events() {
		if id < x.slice.Site && gpu.AsyncPartOf(e.Instr) == gpu.StartsCopy && trace.Covers(x.trace.Access(id).Writes, f.Object, uint64(f.Offset)) {
			started = id
		}
	}
	if !started.IsEvent() {
		return nil
	}
	wait := x.trace.Last(x.trace.Event(started).Thread, func(id trace.ID, e *trace.Event) bool {
		return id > started && id < x.slice.Site && gpu.AsyncPartOf(e.Instr) == gpu.AwaitsCopies
	})
	if !wait.IsEvent() {
		return []Hint{{Cause, x.placeOf(started), "this copy to it is still in flight, as its thread has not waited since"}}
	}
	return []Hint{
		{Cause, x.placeOf(wait), "this is the last wait before the read, and it leaves that copy in flight"},
		{Other, x.placeOf(started), "the copy to it starts here"},
	}
}
