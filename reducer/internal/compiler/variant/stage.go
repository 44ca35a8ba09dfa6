package variant

import (
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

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
		st.Tell(task.Progress{Step: pass, Instructions: instructions, Runs: st.Runner.Runs()})
		st.Offer(func() (*cases.Case, error) { return st.CaseOf(st.Session.Best()), nil })
	}
	drive(s, ctx)
	st.Best, st.skipped = s.Best, append(st.skipped, s.Skipped...)
}
