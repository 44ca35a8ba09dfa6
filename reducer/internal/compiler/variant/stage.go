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
	// Aside keeps what the stage accepts from becoming the session's best.
	Aside bool
	// Refused, if set, hears of each cut that ran and lost the failure, in the order of one job.
	Refused func(from, refused C)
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
	s.Tested = func(c C, verdict search.Verdict) {
		v, valid := st.Variant(c)
		if !valid {
			return
		}
		if st.Aside {
			st.Explore(ctx, v)
		} else {
			st.Try(ctx, v)
		}
		if verdict == search.No && st.Refused != nil {
			st.Refused(s.Best, c)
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
