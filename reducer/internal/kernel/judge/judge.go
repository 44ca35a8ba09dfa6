// Package judge decides whether a candidate has the same bug as the original.
// It has, if
//
//  1. the same original instruction fails in the same way, in the same thread,
//     on the same object at the same offset (identity.go);
//  2. nothing is wrong that was not wrong in the original (identity.go), and
//     nothing new depends on where objects lie (placement.go);
//  3. what survives computes what it computed in the original (values.go);
//  4. where the cause is to be kept, each link in the core of the failure's
//     slice is still there (package cause).
package judge

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace/cause"
)

// A Judge compares candidates with one run. It is safe for concurrent use.
type Judge struct {
	original *failure.Failure
	bug      identity
	turns    [2]int // which execution of its instruction each party is at
	findings map[identity]bool
	values   *baseline
	facts    map[cause.Fact]bool
	needed   map[ir.Origin]bool
	skipped  *cause.SkippedWrite
	moves    *placement
	maxSteps uint64
}

// A Difference is why a candidate is not the same bug.
type Difference struct {
	Rule   int
	Detail string
}

func (d *Difference) Error() string { return fmt.Sprintf("rule %d: %s", d.Rule, d.Detail) }

func differs(rule int, format string, args ...any) error {
	return &Difference{rule, fmt.Sprintf(format, args...)}
}

// New traces the original, which is known to fail with f, and gives it its
// evidence. The judge that it returns applies rules 1 to 3.
func New(ctx context.Context, original *candidate.Candidate, f *failure.Failure) (*Judge, error) {
	opts := trace.Options{Emulator: emulator.Options{Only: original.Only}}
	t, result, err := trace.Record(ctx, original.Launch, opts)
	if errors.Is(err, trace.ErrTooLong) {
		opts.Follows = func(p trace.Place) bool {
			return p == trace.PlaceOf(f) || f.Other != nil && p == trace.PlaceOf(f.Other)
		}
		t, result, err = trace.Record(ctx, original.Launch, opts)
	}
	if err != nil {
		return nil, err
	}
	j := &Judge{original: f, bug: identityOf(original, f), findings: map[identity]bool{}, values: newBaseline(t, f)}
	for _, other := range result.Failures {
		j.findings[identityOf(original, other).asFinding()] = true
	}
	j.maxSteps = 2*result.Steps + 1<<14
	if f.Kind == failure.Hang { // when a cycle is noticed depends on its length
		j.maxSteps = 8*result.Steps + 1<<20
	}
	j.moves = newPlacement(ctx, original, result, j.maxSteps, comparedBy(f))
	evidence, err := j.evidence(original, t, result)
	if err != nil {
		return nil, err
	}
	j.turns, original.Evidence = turnsOf(evidence), evidence
	return j, nil
}

// From returns a judge that compares with a candidate which j has accepted, and
// gives that its evidence anew. With keepCause it applies rule 4 too.
func (j *Judge) From(ctx context.Context, c *candidate.Candidate, keepCause bool) *Judge {
	keepCause = keepCause || j.original.Kind == failure.Hang // without its conditions, any loop is endless
	next, t, roots := new(*j), c.Cause.Trace, c.Cause.Roots
	c.Launch.Module.AssignOrigins() // what preparation made is original from here on
	next.values = newBaseline(t, c.Failure)
	if j.original.Kind == failure.Uninitialized {
		opts := emulator.Options{Only: c.Only, MaxSteps: j.maxSteps}
		if skipped := cause.FindSkippedWrite(ctx, t, opts, c.Failure, roots.Site); skipped != nil && skipped.AddTo(&roots, t) {
			c.Cause = cause.Of(t, roots, nil)
			if keepCause {
				next.skipped = skipped
			}
		}
	}
	if keepCause {
		core := c.Cause // any part of which may be why a result is wrong, or an access slow
		if kind := j.original.Kind; kind != failure.WrongResult && !kind.IsSlowAccess() {
			core = core.Core(kind)
		}
		next.facts, next.needed = core.Facts(), map[ir.Origin]bool{}
		for in := range core.Instrs() {
			next.needed[in.Origin] = true
		}
	}
	c.Needed = next.needed
	return next
}

// Verdict is Compare for the search.
func (j *Judge) Verdict(ctx context.Context, c *candidate.Candidate) search.Verdict {
	return VerdictOf(j.Compare(ctx, c))
}

// VerdictOf returns No for a *Difference, and Unknown for any other error.
func VerdictOf(err error) search.Verdict {
	if _, ok := errors.AsType[*Difference](err); ok {
		return search.No
	} else if err != nil {
		return search.Unknown
	}
	return search.Yes
}

// Compare runs a candidate. If it is the same bug, it gets its evidence. If it
// is not, the error is a *Difference; any other error means unknown.
func (j *Judge) Compare(ctx context.Context, c *candidate.Candidate) error {
	if err := errors.Join(c.Launch.Module.Check(), c.Launch.Validate()); err != nil {
		return differs(2, "%v", err)
	}
	t, result, err := trace.Record(ctx, c.Launch, trace.Options{
		Emulator: emulator.Options{Only: c.Only, MaxSteps: j.maxSteps},
		Original: c.Original, Follows: j.values.follows, Check: j.values.checker(),
	})
	if err != nil {
		return err
	}
	for _, f := range result.Failures {
		if !j.findings[identityOf(c, f).asFinding()] {
			return differs(2, "%s is new", f.Signature())
		}
	}
	evidence, err := j.evidence(c, t, result)
	if err != nil {
		return err
	}
	if turnsOf(evidence) != j.turns {
		return differs(1, "the threads meet in other iterations")
	}
	if len(j.facts) > 0 {
		facts := evidence.Cause.Facts()
		for fact := range j.facts {
			if !facts[fact] {
				return differs(4, "instruction %d has lost its source %d", fact.User, fact.Source)
			}
		}
	}
	if err := j.moves.check(ctx, c, result); err != nil {
		return err
	}
	c.Evidence = evidence
	return nil
}

// comparedBy returns the buffers whose contents belong to a failure.
func comparedBy(f *failure.Failure) []string {
	if f.Kind == failure.WrongResult {
		return []string{f.Object.Symbol}
	}
	return nil
}

// evidence applies rule 1 to the failure that a replay would report.
func (j *Judge) evidence(c *candidate.Candidate, t *trace.Trace, result *emulator.Result) (*candidate.Evidence, error) {
	f := result.Failure()
	if j.original.Kind == failure.WrongResult && f == nil {
		f = lastWrite(t, j.original)
		// Its last store is not all of an element that threads add up.
		if f != nil && !bytes.Equal(result.Contents(f.Object).Read(uint64(f.Offset), f.Size), f.Got) {
			return nil, differs(1, "the wrong element has another value")
		}
	}
	if j.original.Kind.IsSlowAccess() {
		f = j.slowAccess(c)
	}
	if f == nil {
		return nil, differs(1, "nothing fails")
	}
	if identityOf(c, f) != j.bug {
		return nil, differs(1, "the first failure is another: %s, in thread %v", f.Signature(), f.Thread)
	}
	roots, found := cause.Locate(t, f)
	if !found {
		return nil, differs(1, "the failure is not in the trace")
	}
	if j.skipped != nil && !j.skipped.AddTo(&roots, t) {
		return nil, differs(4, "the guard that skips the write is gone")
	}
	return &candidate.Evidence{Trace: t, Failure: f, Cause: cause.Of(t, roots, j.needed), Needed: j.needed}, nil
}
