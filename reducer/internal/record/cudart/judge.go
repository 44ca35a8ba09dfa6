package cudart

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
)

// A trial is one launch on its way to a verdict.
type trial struct {
	*thread
	kernelRun
	entry    *keeper.Entry
	op       *journal.Op
	snapshot *launch.Launch
}

// maxRounds bounds how often one launch runs again to get past its failures.
const maxRounds = 16

// judge runs the launch and reports its findings. With KeepGoing it runs it again
// without each failure. The result is that of the last run.
func (t *trial) judge() (placed *launch.Launch, result *emulator.Result, err error) {
	var printed bytes.Buffer
	for round := 0; ; round++ {
		printed.Reset()
		placed, result, err = t.runOnce(&printed)
		if err == nil && t.addLostBuffer(result.Failure()) {
			printed.Reset()
			placed, result, err = t.runOnce(&printed)
		}
		if err == nil && t.waitsForOthers(result) {
			err = fmt.Errorf("it waits at %s for memory that the host or another stream may change, and --no-gpu runs one thing at a time", prose.Place(result.Failure().Place()))
		}
		if err != nil {
			break
		}
		t.report(placed, result)
		f := result.Failure()
		if f == nil || !t.Keeper.KeepGoing || round == maxRounds {
			break
		}
		t.snapshot = new(*t.snapshot)
		t.snapshot.Ignore = append(slices.Clip(t.snapshot.Ignore), f.Rule())
	}
	if printed.Len() > 0 {
		err = cmp.Or(err, t.client.Print(printed.Bytes()))
	}
	return placed, result, err
}

func (t *trial) runOnce(output io.Writer) (*launch.Launch, *emulator.Result, error) {
	const launchesExplored = 4 // of one kernel
	l := t.withVariablesPlaced(t.kernelRun.function.Kernel, t.snapshot, t.kernelRun.device)
	opts := emulator.Options{Jobs: runtime.GOMAXPROCS(0), Output: output, Suspects: true}
	if t.kernelRun.function.launches <= launchesExplored {
		return emulator.RunSchedules(t.ctx, l, opts)
	}
	result, err := emulator.Run(t.ctx, l, opts)
	return l, result, err
}

// addLostBuffer gives the snapshot the freed or host memory that a failure lies in, and reports whether there is such.
func (t *trial) addLostBuffer(f *failure.Failure) bool {
	if f == nil || f.Kind != failure.OutOfBounds || f.Object.Storage != failure.NoStorage {
		return false
	}
	lost := launch.Buffer{Address: f.Address, Data: launch.Zeros(f.Size), State: launch.OnHost}
	if life := t.journal.Near(f.Address, 0); life != nil && life.Freed != nil && life.Kind != resident.Registered {
		lost = launch.Buffer{Address: life.Extent.Offset, Data: launch.Zeros(life.Extent.Size), State: launch.Freed}
	} else if !t.client.IsMapped(address(f.Address)) {
		return false
	}
	l := new(*t.snapshot)
	l.Buffers = append(slices.Clip(l.Buffers), lost)
	l.NameBuffers(t.args, t.memory.NameAt)
	if l.Validate() != nil {
		return false
	}
	t.snapshot = l
	return true
}

// waitsForOthers reports whether a launch hangs on memory that something beside it could change on a device.
func (t *trial) waitsForOthers(result *emulator.Result) bool {
	if !slices.ContainsFunc(result.Failures, func(f *failure.Failure) bool { return f.Kind == failure.Hang }) {
		return false
	}
	return slices.ContainsFunc(result.Awaited, func(o failure.Object) bool {
		b := t.snapshot.Buffer(o.Symbol)
		return t.hasStreams || o.Storage == failure.Buffer && t.memory.Find(address(b.Address)) != nil && t.memory.Find(address(b.Address)).Data == nil
	})
}

func (t *trial) report(placed *launch.Launch, result *emulator.Result) {
	for _, f := range result.Suspects {
		l := new(*t.snapshot)
		l.Strict, l.Schedule = true, f.Schedule
		for _, other := range result.Suspects { // so that the case fails at this one
			if !f.IsIgnored([]launch.Rule{other.Rule()}) {
				l.Ignore = append(slices.Clip(l.Ignore), other.Rule())
			}
		}
		t.Keeper.Suspect(t.finding(l, f))
	}
	if f := result.Failure(); f != nil {
		l := new(*t.snapshot)
		l.Schedule = placed.Schedule
		t.Keeper.Found(t.finding(l, f))
	}
}

func (t *trial) finding(l *launch.Launch, f *failure.Failure) keeper.Finding {
	return keeper.Finding{Failure: f, Entry: t.entry, Explain: func() (*cases.Case, explain.Explanation) {
		slice := history.SliceOf(t.ctx, l, f)
		h := t.journal.HistoryOf(t.ctx, t.op, l, f, slice)
		e := history.Explain(t.ctx, h, l, &emulator.Result{}, f, slice, keeper.SourcesOf(&cases.Case{Launch: l, History: h}))
		if len(h) == 1 && h[0].At.Line == 0 { // which says nothing
			h = nil
		}
		return &cases.Case{Launch: l, History: h}, e
	}}
}
