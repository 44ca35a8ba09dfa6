package variant

import (
	"context"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A TextStage tries no cut again that it has seen refused: what a text needed once
// it nearly always needs after other cuts too. A new stage gives each another chance.
type TextStage struct {
	Stage[*textcut.Candidate]
	refused refusals
}

// NewTextStage returns a stage that starts from a text, with variantOf as its Variant.
func (s *Session) NewTextStage(start *textcut.Candidate, variantOf func(*textcut.Candidate) (Variant, bool)) *TextStage {
	st := &TextStage{Stage: Stage[*textcut.Candidate]{Session: s, Best: start}}
	st.Refused = st.refused.add
	st.Variant = func(c *textcut.Candidate) (Variant, bool) {
		v, valid := variantOf(c)
		return v, valid && !st.refused.repeats(c)
	}
	return st
}

// Once runs each pass one time.
func (st *TextStage) Once(ctx context.Context, passes ...textcut.Pass) {
	st.Stage.Once(ctx, st.refused.learning(passes)...)
}

// Repeat runs the passes until none makes progress.
func (st *TextStage) Repeat(ctx context.Context, passes ...textcut.Pass) {
	st.Stage.Repeat(ctx, st.refused.learning(passes)...)
}

// refusals are the cuts that were run, and lost the failure.
type refusals struct {
	// A cut counts only from the next plan on, so that the number of jobs changes nothing.
	known, pending []change
}

// A change has what a cut left of each line that it touched. Cuts keep the lines' numbers.
type change map[int]string

func linesOf(c *textcut.Candidate) []string {
	lines := strings.Split(c.Text, "\n")
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), "")
	}
	return lines
}

func (r *refusals) add(from, refused *textcut.Candidate) {
	before, after, cut := linesOf(from), linesOf(refused), change{}
	if len(before) != len(after) {
		return
	}
	for i, line := range after {
		if line != before[i] {
			cut[i] = line
		}
	}
	if len(cut) > 0 {
		r.pending = append(r.pending, cut)
	}
}

// repeats reports whether a candidate has all of a refused cut in it.
func (r *refusals) repeats(c *textcut.Candidate) bool {
	lines := linesOf(c)
	return slices.ContainsFunc(r.known, func(cut change) bool {
		for i, left := range cut {
			if i >= len(lines) || lines[i] != left && lines[i] != "" {
				return false
			}
		}
		return true
	})
}

// learning returns passes that take in the pending refusals whenever they plan.
func (r *refusals) learning(passes []textcut.Pass) (wrapped []textcut.Pass) {
	for _, pass := range passes {
		wrapped = append(wrapped, textcut.Pass{Name: pass.Name, Plan: func(best *textcut.Candidate) search.Plan[*textcut.Candidate] {
			r.known, r.pending = append(r.known, r.pending...), nil
			return pass.Plan(best)
		}})
	}
	return wrapped
}
