// Package variant has what the reductions of compiler runs and of host programs
// share: it runs variants of a case, none of them twice, and remembers those
// that kept the failure and those that showed another.
package variant

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A Session is one replay or reduction.
type Session struct {
	*task.Task
	Oracle search.Oracle[Variant]

	notes    []string
	skipped  []search.PassError
	best     Variant
	accepted []Variant // the last few steps that led to best

	mu   sync.Mutex
	seen map[search.Key]func() (search.Observation, error)
}

// NewSession returns a session whose variants are run by observe, concurrently.
func NewSession(t *task.Task, observe func(context.Context, Variant) (search.Observation, error)) *Session {
	s := &Session{Task: t}
	s.best = s.Original()
	s.Oracle = search.Oracle[Variant]{Original: s.best, Run: observe, Size: func(v Variant) int { return len(v.Text) }}
	return s
}

// Provoke runs the original by calling fails. A reduction does so again for a
// while if it passes, as the failure may be flaky.
func (s *Session) Provoke(fails func() (bool, error)) error {
	const patience = 10 * time.Second
	rate, start := &s.Oracle.Rate, time.Now()
	for rate.Runs == 0 || s.Reducing && rate.Runs < search.Patience && time.Since(start) < patience {
		failed, err := fails()
		if err != nil {
			return err
		}
		rate.Runs++
		if failed {
			rate.Failed++
			break
		}
	}
	return nil
}

// Shrink calls cut, which makes Best smaller, and returns the best variant that
// fails once more: in the form that dress gives it, if that does too.
func (s *Session) Shrink(ctx context.Context, cut func(context.Context), dress func(Variant) Variant) *task.Reduction {
	explore := func(from Variant) []Variant {
		s.best, s.accepted, s.seen = from, nil, nil
		cut(ctx)
		return s.accepted
	}
	forms := func(v Variant) []Variant {
		v.Final = true
		return []Variant{dress(v), v} // a failure can depend on the layout of the text
	}
	best, confirmation := search.Shrink(ctx, &s.Oracle, s.best, explore, forms)
	stopped := ctx.Err() != nil
	if stopped && best.Final && best.Key() == s.best.Key() { // the final form is worth a little more time
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		if seen, _ := s.Oracle.Run(grace, dress(best)); seen.Same {
			best = dress(best)
		}
	}
	result := &task.Reduction{
		Case: s.CaseOf(best), Runs: report.Runs{External: s.Runner.Runs()},
		Stopped: stopped, Skipped: s.skipped, Confirmation: confirmation, Notes: s.notes,
	}
	for _, other := range s.Oracle.Others {
		result.Others = append(result.Others, task.Other{Case: s.CaseOf(other.Case), Failure: other.Other})
	}
	return result
}

// Original returns the case as it was given.
func (s *Session) Original() Variant {
	return Variant{Command: s.Case.Command, Text: string(s.Case.Files[s.Case.InputName()])}
}

// StartFrom has a variant that is known to fail take the place of the original.
func (s *Session) StartFrom(v Variant) { s.best, s.Oracle.Original = v, v }

// Best returns the variant that was accepted last.
func (s *Session) Best() Variant { return s.best }

// Notef adds a sentence to the report.
func (s *Session) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// observe waits for an equal variant that is running already. It remembers an
// error too: that is a timeout or a refusal, which would only come again.
func (s *Session) observe(ctx context.Context, v Variant) (search.Observation, error) {
	key := v.Key()
	s.mu.Lock()
	if s.seen == nil {
		s.seen = map[search.Key]func() (search.Observation, error){}
	}
	if s.seen[key] == nil {
		s.seen[key] = sync.OnceValues(func() (search.Observation, error) { return s.Oracle.Judge(ctx, v) })
	}
	result := s.seen[key]
	s.mu.Unlock()
	return result()
}

// Forget drops the verdicts, after a change in what is taken for the same failure.
func (s *Session) Forget() { s.seen, s.Oracle.Others = nil, nil }

// Try runs a variant, and makes it the best if it keeps the failure.
func (s *Session) Try(ctx context.Context, v Variant) bool {
	same := s.Explore(ctx, v)
	if same {
		const history = 8
		s.best, s.accepted = v, append(s.accepted[max(len(s.accepted)-history, 0):], v)
	}
	return same
}

// Explore is Try for a variant that must not become the best.
func (s *Session) Explore(ctx context.Context, v Variant) bool {
	seen, _ := s.observe(ctx, v) // what cannot run shows nothing
	s.Oracle.Keep(v, seen)
	return seen.Same
}
