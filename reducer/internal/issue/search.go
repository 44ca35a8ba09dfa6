// Package issue searches the thread of an issue for the case that fails as the
// issue reports. materials.go opens the thread, plan.go pairs its inputs with its
// commands, and this file runs each pair with each toolchain.
package issue

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/reported"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// maxRuns bounds a search. So does half of its time, which leaves the rest to the reduction.
const maxRuns = 64

// Options are what a search works with.
type Options struct {
	Toolchains    []Toolchain // the newest first
	Resolve       func(argv []string) ([]string, error)
	AllowPrograms bool
	// AnyFailure is set if the user has said what to keep, whatever the issue reports.
	AnyFailure bool

	Load     func(ctx context.Context, path string) (*cases.Case, error)
	Replay   func(context.Context, *cases.Case, Toolchain) task.Result
	WriteSDK func(ctx context.Context, dir string) error
}

// A Finding is the end of a search.
type Finding struct {
	// Case fails as reported if AsReported is set. Otherwise it is the first that could be judged, or nil.
	Case       *cases.Case
	Toolchain  Toolchain
	AsReported bool

	// The rest is for a search that found no such case.
	Markdown string
	Report   *report.Report
	// Causes say why some runs could not be made here.
	Causes []error
}

type search struct {
	Options
	materials
	scratch string
}

// A run is an attempt with one toolchain, and how it ended.
type run struct {
	attempt
	toolchain  Toolchain
	preference int // of the toolchain
	command    string

	c *cases.Case
	task.Result
}

// Search returns an error, usually a *cases.InputError, only if there was nothing to run.
func Search(ctx context.Context, t thread.Thread, opts Options) (*Finding, error) {
	scratch, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	s := &search{Options: opts, materials: gather(ctx, t), scratch: scratch}
	if opts.AnyFailure {
		s.report = reported.Read("", nil)
	}
	attempts := s.plan()
	planned := s.runsOf(attempts)

	var done []run
	deadline, hasDeadline := ctx.Deadline()
	halfway := time.Now().Add(time.Until(deadline) / 2)
	for len(planned) > 0 && len(done) < maxRuns && (len(done) == 0 || ctx.Err() == nil && (!hasDeadline || time.Now().Before(halfway))) {
		r := s.try(ctx, planned[0])
		planned, done = planned[1:], append(done, r)
		if s.fits(r) && !isRefusal(r.Page.Failure) {
			return s.found(r, done), nil
		}
	}
	if i := slices.IndexFunc(done, s.isFairRefusal); i >= 0 {
		return s.found(done[i], done), nil
	}
	if err := s.nothingToRun(done); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return s.missed(done, len(planned), s.lackOf(attempts)), nil
}

// runsOf puts the attempts and their toolchains in order, each once.
func (s *search) runsOf(attempts []attempt) (runs []run) {
	const mostAttempts = 10 * maxRuns
	slices.SortStableFunc(attempts, func(a, b attempt) int { return cmp.Compare(a.tier, b.tier) })
	for _, a := range attempts[:min(len(attempts), mostAttempts)] {
		for i, t := range s.toolchainsFor(a) {
			r := run{attempt: a, toolchain: t, preference: i, command: a.line(t)}
			if !slices.ContainsFunc(runs, r.repeats) {
				runs = append(runs, r)
			}
		}
	}
	late := map[bool]int{true: 1}
	slices.SortStableFunc(runs, func(a, b run) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(late[a.borrowed], late[b.borrowed]), cmp.Compare(a.preference, b.preference))
	})
	return runs
}

func (r run) repeats(other run) bool {
	return r.origin == other.origin && r.input == other.input && r.command == other.command && r.toolchain.Name == other.toolchain.Name
}

func (s *search) try(ctx context.Context, r run) run {
	loaded, err := r.load(ctx, s, r.toolchain)
	r.Page.Report = report.New(report.Pass)
	if err != nil {
		r.Page.Outcome, r.Page.Reason, r.Cause = report.Unknown, prose.Reason(err), err
	}
	for i, c := range loaded {
		next := r
		next.c, next.Result = c, s.Replay(ctx, c, r.toolchain)
		if s.fits(next) {
			return next
		} else if i == 0 {
			r = next
		}
	}
	return r
}

func (s *search) fits(r run) bool {
	if r.Page.Outcome != report.Fail {
		return false
	}
	seen := reported.Seen{Failure: r.Page.Failure}
	if r.c.Launch != nil {
		seen.Kernel = gpu.SourceName(r.c.Launch.Kernel)
	}
	return s.report.Fits(seen)
}

// isRefusal reports whether a compiler only turned its input down, as it does any incomplete snippet.
func isRefusal(f *report.Failure) bool {
	isInvalid := strings.HasPrefix(f.Message, "Broken module") && f.Pass == ""
	return failure.Kind(f.Kind) == failure.CompilerError || isInvalid
}

// isFairRefusal is for when nothing has crashed. A refusal is then the bug if the issue quotes
// it, if a packed case was made to show it, or if llc gave up on IR that it had read and verified.
func (s *search) isFairRefusal(r run) bool {
	if !s.fits(r) {
		return false
	}
	_, isPacked := r.trial.(packedCase)
	ofBackEnd := r.tool == "llc" && !strings.Contains(r.Page.Failure.Message, "verif") && !strings.HasPrefix(r.Page.Failure.Message, "Broken")
	return s.report.Evidence == reported.Quoted || isPacked || ofBackEnd
}

func (s *search) nothingToRun(done []run) error {
	var first error
	for _, r := range done {
		if _, isInput := errors.AsType[*cases.InputError](r.Cause); !isInput || r.c != nil {
			return nil
		}
		first = cmp.Or(first, r.Cause)
	}
	if len(s.unreadable) > 0 {
		return s.unreadable[0]
	}
	for _, p := range s.posts {
		if len(p.inputs) > 0 && len(done) == 0 {
			return &cases.InputError{File: p.inputs[0].path, Message: "lacks the command that fails; post that in a code block"}
		}
	}
	return cmp.Or(first, error(&cases.InputError{File: "the thread", Message: "has no input for a compiler, no program and no recording"}))
}

func (s *search) found(r run, done []run) *Finding {
	// Of a packed case that was all there is to try, its own report says enough.
	if r.command != "" || len(done) > 1 || s.report.Evidence == reported.Quoted {
		r.c.Notes = append(r.c.Notes, s.provenance(r))
	}
	for _, err := range s.unreadable {
		r.c.Notes = append(r.c.Notes, "An attachment was left out: "+prose.Quote(err.Error(), longestReason))
	}
	return &Finding{Case: r.c, Toolchain: r.toolchain, AsReported: true}
}

// closeness ranks the runs that did not fail as reported by how much they tell the reader.
func (r run) closeness() int {
	isOwn := r.tier != guessed && !r.borrowed
	switch f := r.Page.Failure; {
	case r.Page.Outcome == report.Unknown:
		return 0
	case f == nil:
		return 2
	case !isRefusal(f):
		return 4
	case isOwn:
		return 3
	}
	return 1 // the refusal of a guess
}

func (s *search) missed(done []run, untried int, lacked lack) *Finding {
	closest := slices.MaxFunc(done, func(a, b run) int { return cmp.Compare(a.closeness(), b.closeness()) })
	f := &Finding{Case: closest.c, Toolchain: closest.toolchain, Report: closest.Page.Report, Markdown: s.account(closest, done, untried, lacked.version)}
	for _, r := range done {
		if r.Cause != nil {
			f.Causes = append(f.Causes, r.Cause)
		}
	}
	if lacked.cause != nil {
		f.Causes = append(f.Causes, lacked.cause)
	}
	return f
}
