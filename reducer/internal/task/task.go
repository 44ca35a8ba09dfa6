// Package task drives a replay or a reduction of any kind of case. A Mode says
// how to run one kind, and the Bug that it finds knows how to shrink and describe
// itself. What all reports have in common is written here.
package task

import (
	"context"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A Mode is one kind of case, or one thing to keep of it.
type Mode struct {
	Applies func(*Task) bool
	// Find runs the original. If that passes, Find calls Task.Pass and returns
	// no Bug. An error makes the outcome unknown.
	Find func(context.Context, *Task) (Bug, error)
	// Finish, if set, adds to the report of a reduction.
	Finish func(context.Context, *Task)
}

// A Bug is a failure that has been seen, with what is needed to keep it.
type Bug interface {
	// Shrink returns the smallest case that is known to have the bug, also when ctx ends.
	Shrink(context.Context) *Reduction
	// Describe writes the failure, its hints and where it was seen, using what
	// Shrink has learnt if that was called.
	Describe(context.Context, *report.Page) error
}

// A Reduction is the end of a search.
type Reduction struct {
	Case *cases.Case
	Runs report.Runs
	// Stopped is set if the context ended before the search did.
	Stopped bool
	Skipped []search.PassError
	search.Confirmation
	Others []Other
	Notes  []string
}

// An Other is a case with a different failure, which was met on the way.
type Other struct {
	Case    *cases.Case
	Failure string
}

// Options are what every mode is told.
type Options struct {
	Jobs int
	// Timeout bounds one outside run; 0 leaves it to the mode.
	Timeout time.Duration
	// Resolve is that of a tool.Runner.
	Resolve func(argv []string) ([]string, error)
	// Progress and Checkpoint may be nil.
	Progress   func(Progress)
	Checkpoint func(best func() (*cases.Case, error))
}

// Progress is the state of a replay or a reduction.
type Progress struct {
	Step string
	// Blocks of TotalBlocks have been replayed.
	Blocks, TotalBlocks uint64
	// Once the replay is over: the size of the best case, and the runs that it took.
	Instructions int
	Threads      uint64
	Runs         int
}

// A Task is one replay or reduction of one case.
type Task struct {
	Options
	Case     *cases.Case
	Reducing bool
	// Runner runs, and counts, the task's outside programs.
	Runner *tool.Runner
	Result

	cleanups []func()
}

// A Result is the end of a task.
type Result struct {
	Page report.Page
	// Reduced is nil unless a reduction's outcome is Fail.
	Reduced *cases.Case
	Others  []Other
	// Cause is why the outcome is unknown, or nil.
	Cause error
}

// Pass records that the case showed nothing in the named place.
func (t *Task) Pass(on string, notes ...string) {
	t.Page.ConfirmedOn = append(t.Page.ConfirmedOn, on)
	t.Page.Notes = append(t.Page.Notes, notes...)
}

// Tell reports progress.
func (o Options) Tell(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// Offer is called after each step of a search, with a way to get the best case so far.
func (o Options) Offer(best func() (*cases.Case, error)) {
	if o.Checkpoint != nil {
		o.Checkpoint(best)
	}
}

// Cleanup has f called when the task ends.
func (t *Task) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }
