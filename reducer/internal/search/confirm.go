package search

import (
	"context"
	"math"
	"slices"
)

// A Confirmation says how well the end of a search held when it was run again.
type Confirmation struct {
	// The rates are zero unless they were measured.
	Original, Result Rate
	// TakenBack counts the accepted steps that later failed too seldom.
	TakenBack int
}

// Shrink returns the smallest case that fails about as often as the original.
// Explore searches from a step, and returns the steps that it accepted, in order.
// Forms returns the ways to write a step as a case, the nicest first.
//
// With a flaky failure, luck can accept a step that hardly ever fails. So the
// search's end is run again, and if it fails too seldom, the search goes on,
// more strictly, from the last step that does not.
func Shrink[S, C any](ctx context.Context, o *Oracle[C], start S, explore func(from S) []S, forms func(S) []C) (C, Confirmation) {
	if o.Rate.Flaky() {
		_ = o.Measure(ctx) // what cannot run ends the search as well
	}
	const rounds = 3
	best, result := o.Original, Confirmation{Result: o.Rate}
	for range rounds {
		wasFlaky, takenBack := o.Rate.Flaky(), 0
		for _, step := range slices.Backward(explore(start)) {
			form, rate, holds := o.confirm(ctx, forms(step))
			if holds {
				start, best, result.Result = step, form, rate
				break
			}
			takenBack++
		}
		result.TakenBack += takenBack
		if ctx.Err() != nil || takenBack == 0 && o.Rate.Flaky() == wasFlaky {
			break
		}
		if takenBack > 0 {
			o.extraFailures += 2
		}
	}
	if !o.measured || result.Result.Failed == 0 {
		return best, Confirmation{TakenBack: result.TakenBack}
	}
	result.Original = o.Rate
	return best, result
}

// confirm returns the first form that holds. Once ctx has ended, the last one
// must do: that is the form in which the search saw it fail.
func (o *Oracle[C]) confirm(ctx context.Context, forms []C) (form C, rate Rate, holds bool) {
	for _, c := range forms {
		rate, _, _ = o.Sample(ctx, c, o.confirmingRuns(), math.MaxInt) // what cannot run does not hold
		if ctx.Err() != nil {
			return forms[len(forms)-1], Rate{}, true
		}
		if rate.Failed > 0 && rate.fraction() >= o.Rate.fraction()/2 {
			return c, rate, true
		}
	}
	// Measuring costs runs, so a failure counts as steady until it lets us down.
	if !o.measured && o.Measure(ctx) == nil && o.Rate.Flaky() {
		return o.confirm(ctx, forms)
	}
	return form, Rate{}, false
}

func (o *Oracle[C]) confirmingRuns() int {
	switch {
	case o.Rate.Flaky():
		return min(max(4*o.repeats(), 2*Patience), 100)
	case o.measured:
		return 2
	}
	return 1
}
