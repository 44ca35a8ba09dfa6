package kernel

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/script"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A symptom is a failure that a back end shows.
type symptom struct {
	*outsideSearch
	run     *emulator.Result // of the original, or nil
	notes   []string
	reduced *launch.Launch
}

// findOutside runs a launch on a back end. A reduction starts in the emulator, which
// is quicker and sees more, if that has a failure too.
func (s Settings) findOutside(ctx context.Context, t *task.Task) (task.Bug, error) {
	on, err := s.Open(ctx, t)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = on.Close() })
	original, err := fedOn(ctx, on, t.Case)
	if err != nil && !t.Reducing { // a reduction may do without the back end
		return nil, err
	}
	seen := &symptom{outsideSearch: s.searchOn(on, t, original)}
	if t.Reducing {
		emulated, run, unsupported := s.emulate(ctx, t)
		seen.run, seen.notes = run, emulatorNotes(ctx, emulated, unsupported)
		if emulated != nil && s.Property.Output == nil {
			return &faultToConfirm{emulated: emulated, outside: seen}, nil
		}
		t.Tell(task.Progress{Step: "measure"})
		err = seen.oracle.Measure(ctx)
	} else {
		seen.oracle.Rate, err = seen.sample(ctx, original.Launch, 1)
	}
	if seen.oracle.Rate.Failed > 0 {
		return seen, nil
	}
	if err == nil && seen.unseen != nil {
		return nil, seen.unseen
	}
	t.Pass(on.Name(), fmt.Sprintf("It showed nothing in %s on %s.", prose.Count(uint64(seen.oracle.Rate.Runs), "run"), prose.Code(on.Name())))
	t.Page.Notes = append(t.Page.Notes, seen.remarks...)
	return nil, err
}

// fedOn runs the earlier launches of a case on a back end that can give their results,
// and returns the case with those. With an error it returns the case as it is.
func fedOn(ctx context.Context, on backend.Backend, c *cases.Case) (*cases.Case, error) {
	if _, gives := on.(backend.Reader); !gives || len(c.History) == 0 {
		return c, nil
	}
	h, last, err := history.FeedBy(c.History, c.Launch, func(l *launch.Launch) (history.Contents, error) {
		outcome, err := on.Run(ctx, l)
		if err != nil || outcome.Symptom != nil {
			return nil, err
		}
		return func(buffer string) *launch.Bytes { return cmp.Or(outcome.Buffers[buffer], l.Buffer(buffer).Data) }, nil
	})
	if err != nil {
		return c, err
	}
	fed := new(*c)
	fed.History, fed.Launch = h, last
	return fed, nil
}

// emulatorNotes are for a search that the emulator does not judge.
func emulatorNotes(ctx context.Context, emulated task.Bug, unsupported error) []string {
	if unsupported != nil {
		return []string{"The emulator could not screen the candidates, so a cut may have added a fault with the same symptom: " + prose.Quote(prose.Reason(unsupported), 400)}
	}
	own := &report.Page{Report: report.New(report.Fail)}
	if emulated == nil || emulated.Describe(ctx, own) != nil {
		return nil
	}
	return []string{"The emulator has a finding of its own, which was not followed: " + own.Failure.Title + "."}
}

func (s *symptom) Shrink(ctx context.Context) *task.Reduction {
	result := s.shrink(ctx, s.run)
	s.reduced = result.Case.Launch
	if s.isScript() && s.reduced.Module.InstrCount() == 1 {
		result.Notes = append(result.Notes, s.emptyNote())
	}
	if s.trouble != nil && !result.Stopped {
		result.Notes = append(result.Notes, "Some candidates could not be tested: "+prose.Quote(s.trouble.Error(), 400))
	}
	result.Notes = append(result.Notes, s.notes...)
	for _, other := range s.oracle.Others {
		result.Others = append(result.Others, task.Other{Case: s.original.WithLaunch(other.Case), Failure: other.Message})
	}
	return result
}

func (s *symptom) Describe(_ context.Context, page *report.Page) error {
	page.ConfirmedOn = append(page.ConfirmedOn, s.on.Name())
	page.SetSymptom(s.on.Name(), *s.wanted)
	page.Notes = append(page.Notes, s.remarks...)
	if s.reduced != nil {
		page.SetHints(explain.Remaining(s.reduced))
	}
	return nil
}

func (s *symptom) isScript() bool {
	_, isScript := s.on.(*script.Backend)
	return isScript
}

// failsWhenEmpty is the control: a script that fails without any code is broken, or tests something else.
func (s *symptom) failsWhenEmpty(ctx context.Context, l *launch.Launch) bool {
	empty := l.Clone()
	kernel := empty.Func()
	ir.Erase(slices.Collect(kernel.Instrs())...)
	kernel.Blocks = kernel.Blocks[:1]
	kernel.Blocks[0].Insert(0, ir.NewReturn(kernel.Result))
	empty.Buffers = launch.WithoutExpect(empty.Buffers)
	rate, _ := s.sample(ctx, empty, 1) // what cannot run does not fail
	return rate.Failed > 0
}

func (s *symptom) emptyNote() string {
	return fmt.Sprintf("The script shows %s even for a kernel with no code, so it says nothing about this one. Check that it works, and that it reads the folder that it is given.", prose.Code(s.wanted.Message))
}

// A faultToConfirm is reduced in the emulator, and the back end confirms the
// result. If the two disagree, the search starts again on the back end.
type faultToConfirm struct {
	emulated            task.Bug
	outside             *symptom
	confirmed, disputed bool
}

func (f *faultToConfirm) Shrink(ctx context.Context) *task.Reduction {
	result := f.emulated.Shrink(ctx)
	note := f.confirm(ctx, result.Case)
	if !f.disputed {
		result.Notes, result.Runs.External = append(result.Notes, note), f.outside.runs
		return result
	}
	f.outside.task.Tell(task.Progress{Step: "measure"})
	_ = f.outside.oracle.Measure(ctx) // it has failed there, and trouble is noted
	again := f.outside.Shrink(ctx)
	again.Runs.Emulator += result.Runs.Emulator
	return again
}

// confirm runs the original and the emulator's result on the back end, and returns a note on that.
func (f *faultToConfirm) confirm(ctx context.Context, reduced *cases.Case) string {
	s, name := f.outside, prose.Code(f.outside.on.Name())
	tries := 5
	if s.isScript() { // a device that stays silent is common; a script is there to fail
		tries = search.Patience
	}
	rate, err := s.sample(ctx, s.original.Launch, tries)
	if err == nil && rate.Failed == 0 && s.unseen != nil {
		return fmt.Sprintf("The failure does not show on %s: %s.", name, s.unseen.Why)
	}
	if err == nil && rate.Failed == 0 {
		return fmt.Sprintf("The original showed nothing in %s on %s. Hardware lets many faults pass, such as a small overrun.", prose.Count(uint64(rate.Runs), "run"), name)
	}
	s.oracle.Rate = rate
	if err == nil {
		reduced, err = fedOn(ctx, s.on, reduced)
	}
	if err == nil {
		rate, err = s.sample(ctx, reduced.Launch, tries)
	}
	switch {
	case err != nil:
		return fmt.Sprintf("It could not be confirmed on %s: %s", name, prose.Quote(prose.Reason(err), 400))
	case rate.Failed == 0:
		f.disputed = true
		return ""
	case s.isScript() && s.failsWhenEmpty(ctx, reduced.Launch):
		return s.emptyNote()
	}
	f.confirmed = true
	return fmt.Sprintf("On %s, the original and the result both fail with %s.", name, prose.Code(s.wanted.Message))
}

func (f *faultToConfirm) Describe(ctx context.Context, page *report.Page) error {
	if f.disputed {
		return f.outside.Describe(ctx, page)
	}
	err := f.emulated.Describe(ctx, page)
	if f.confirmed {
		page.ConfirmedOn = append(page.ConfirmedOn, f.outside.on.Name())
	}
	return err
}
