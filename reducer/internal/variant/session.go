// Package variant has what the reductions of compiler runs and of host programs
// share: it runs variants of a case, none of them twice, and remembers those
// that kept the failure and those that showed another.
package variant

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// Options adjust a replay or a reduction.
type Options struct {
	Runner  *tool.Runner
	Timeout time.Duration // of one run; 0 leaves it to the command, or else to the runner
	Jobs    int
	// Progress may be nil.
	Progress func(step string, instructions, runs int)
	// Offer, if set, is called after each step with a way to get the best case so far.
	Offer func(best func() (*cases.Case, error))
}

// A Variant is a command and the text of its input.
type Variant struct {
	Command *command.Command
	Text    string
}

// Key identifies the variant by its content.
func (v Variant) Key() search.Key { return sha256.Sum256([]byte(v.Command.String() + "\x00" + v.Text)) }

// An Observation is what one run showed.
type Observation struct {
	Same bool
	// Other is the signature of a different failure that is worth saving, or "".
	Other string
}

// A Session is one reduction.
type Session struct {
	Options
	Case *cases.Case
	// Observe runs a variant. It is called concurrently. An error is no verdict.
	Observe func(context.Context, Variant) (Observation, error)

	notes    []string
	accepted []Variant // the latest last
	others   []other

	mu   sync.Mutex
	seen map[search.Key]func() (Observation, error)
}

type other struct {
	Variant
	signature string
}

// Original returns the case as it was given.
func (s *Session) Original() Variant {
	return Variant{s.Case.Command, string(s.Case.Files[s.Case.InputName()])}
}

// Best returns the variant that was accepted last.
func (s *Session) Best() Variant {
	if len(s.accepted) == 0 {
		return s.Original()
	}
	return s.accepted[len(s.accepted)-1]
}

// Notef adds a sentence to the report.
func (s *Session) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

// observe waits for an equal variant that is running already. It remembers an
// error too: that is a timeout or a refusal, which would only come again.
func (s *Session) observe(ctx context.Context, v Variant) (Observation, error) {
	key := v.Key()
	s.mu.Lock()
	if s.seen == nil {
		s.seen = map[search.Key]func() (Observation, error){}
	}
	if s.seen[key] == nil {
		s.seen[key] = sync.OnceValues(func() (Observation, error) { return s.Observe(ctx, v) })
	}
	result := s.seen[key]
	s.mu.Unlock()
	return result()
}

// Forget drops the verdicts, after a change in what Observe takes for the same failure.
func (s *Session) Forget() { s.seen, s.others = nil, nil }

// Try runs a variant, and makes it the best if it keeps the failure.
func (s *Session) Try(ctx context.Context, v Variant) bool {
	same := s.Explore(ctx, v)
	if same {
		const history = 8
		s.accepted = append(s.accepted[max(len(s.accepted)-history, 0):], v)
	}
	return same
}

// Explore is Try for a variant that must not become the best.
func (s *Session) Explore(ctx context.Context, v Variant) bool {
	seen, _ := s.observe(ctx, v) // what cannot run shows nothing
	s.keepOther(v, seen.Other)
	return seen.Same
}

// keepOther keeps the smallest variant for each of a few signatures.
func (s *Session) keepOther(v Variant, signature string) {
	const most = 3
	switch i := slices.IndexFunc(s.others, func(o other) bool { return o.signature == signature }); {
	case signature == "":
	case i < 0 && len(s.others) < most:
		s.others = append(s.others, other{v, signature})
	case i >= 0 && len(v.Text) < len(s.others[i].Text):
		s.others[i].Variant = v
	}
}

// A Stage is a search among candidates of one type.
type Stage[C search.Candidate[C]] struct {
	*Session
	Best C
	// Variant returns false for a candidate that is known not to compile.
	Variant func(C) (Variant, bool)
	// Instructions may be nil.
	Instructions func(C) int
}

// Once runs each pass one time.
func (st *Stage[C]) Once(ctx context.Context, passes ...search.Pass[C]) {
	st.run(ctx, passes, (*search.Search[C]).RunOnce)
}

// Repeat runs the passes until none makes progress.
func (st *Stage[C]) Repeat(ctx context.Context, passes ...search.Pass[C]) {
	st.run(ctx, passes, (*search.Search[C]).Run)
}

func (st *Stage[C]) run(ctx context.Context, passes []search.Pass[C], drive func(*search.Search[C], context.Context)) {
	s := &search.Search[C]{Passes: passes, Jobs: st.Jobs, Best: st.Best}
	s.Judge = func(ctx context.Context, c C) search.Verdict {
		v, valid := st.Variant(c)
		if !valid {
			return search.No
		}
		switch seen, err := st.observe(ctx, v); {
		case err != nil:
			return search.Unknown
		case seen.Same:
			return search.Yes
		}
		return search.No
	}
	s.Tested = func(c C, _ search.Verdict) {
		if v, valid := st.Variant(c); valid {
			st.Try(ctx, v)
		}
	}
	s.Progress = func(pass string, best C, _ int) {
		instructions := 0
		if st.Instructions != nil {
			instructions = st.Instructions(best)
		}
		if st.Progress != nil {
			st.Progress(pass, instructions, st.Runner.Runs())
		}
		if st.Offer != nil {
			st.Offer(func() (*cases.Case, error) { return st.CaseOf(st.Session.Best()), nil })
		}
	}
	drive(s, ctx)
	st.Best = s.Best
	for _, skipped := range s.Skipped {
		st.Notef("The pass %s crashed and was skipped, which is a bug in gpu-reduce: %s", prose.Code(skipped.Pass), prose.Code(skipped.Message))
	}
}
