package program

import (
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// refusals are the cuts that were built and run, and lost the fault. A build takes
// long, and what a program needed once it nearly always needs after other cuts too.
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
