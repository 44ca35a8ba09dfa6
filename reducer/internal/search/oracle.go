package search

import (
	"context"
	"math"
	"slices"
)

const (
	// Patience is how many clean runs make a case count as passing. A failure
	// that comes one time in three is missed once in 3,000 such trials.
	Patience = 20
	// steadyRuns failures in a row make a failure count as certain.
	steadyRuns = 4
	// missRate is the chance of rejecting a candidate that fails as often as the original.
	missRate   = 0.05
	maxRepeats = 40
	maxOthers  = 5
)

// A Rate is how often a case failed.
type Rate struct{ Failed, Runs int }

// Flaky reports whether the case has both failed and passed.
func (r Rate) Flaky() bool { return 0 < r.Failed && r.Failed < r.Runs }

func (r Rate) fraction() float64 { return float64(r.Failed) / float64(max(r.Runs, 1)) }

// An Observation is what a case showed.
type Observation struct {
	Same bool
	// Other is the signature of a different failure that is worth saving, or "".
	Other string
	// Message words that failure, if its signature does not.
	Message string
}

// An Other is a case with a different failure.
type Other[C any] struct {
	Case C
	Observation
}

// An Oracle judges by runs of an outside program, which are slow and may be flaky.
// Sample and Judge are as safe for concurrent use as Run is.
type Oracle[C any] struct {
	Original C
	// Run returns an error if it cannot tell.
	Run func(context.Context, C) (Observation, error)
	// Size decides which case is kept for another failure.
	Size func(C) int

	// Rate is the original's, over the runs so far.
	Rate   Rate
	Others []Other[C]

	measured      bool
	extraFailures int // that a candidate needs, once luck has misled the search
}

// Sample runs a case up to most times, and stops after enough failures.
func (o *Oracle[C]) Sample(ctx context.Context, c C, most, enough int) (Rate, Observation, error) {
	var rate Rate
	var summary Observation
	for ; rate.Runs < most && rate.Failed < enough; rate.Runs++ {
		seen, err := o.Run(ctx, c)
		switch {
		case err != nil:
			return rate, summary, err
		case seen.Same:
			rate.Failed++
		case seen.Other != "":
			summary = seen
		}
	}
	summary.Same = rate.Failed >= enough
	return rate, summary, nil
}

// Measure runs the original often enough to know whether it fails, and how often.
func (o *Oracle[C]) Measure(ctx context.Context) error {
	o.measured = true
	for o.needsRuns() {
		seen, err := o.Run(ctx, o.Original)
		if err != nil {
			return err
		}
		o.Rate.Runs++
		if seen.Same {
			o.Rate.Failed++
		}
		o.Keep(o.Original, seen)
	}
	return nil
}

func (o *Oracle[C]) needsRuns() bool {
	switch {
	case o.Rate.Flaky():
		return o.Rate.Runs < 2*Patience
	case o.Rate.Failed == 0:
		return o.Rate.Runs < Patience
	}
	return o.Rate.Runs < steadyRuns
}

// Judge runs a candidate as often as the original's rate calls for.
func (o *Oracle[C]) Judge(ctx context.Context, c C) (Observation, error) {
	failures := 1 + o.extraFailures
	_, seen, err := o.Sample(ctx, c, failures*o.repeats(), failures)
	return seen, err
}

// repeats returns how many runs it takes to see a failure as frequent as the original's.
func (o *Oracle[C]) repeats() int {
	if !o.Rate.Flaky() {
		return 1
	}
	return min(int(math.Ceil(math.Log(missRate)/math.Log(1-o.Rate.fraction()))), maxRepeats)
}

// Keep saves the smallest case for each of a few other failures.
func (o *Oracle[C]) Keep(c C, seen Observation) {
	if seen.Other == "" {
		return
	}
	i := slices.IndexFunc(o.Others, func(old Other[C]) bool { return old.Other == seen.Other })
	if i < 0 && len(o.Others) < maxOthers {
		o.Others = append(o.Others, Other[C]{c, seen})
	} else if i >= 0 && o.Size(c) < o.Size(o.Others[i].Case) {
		o.Others[i] = Other[C]{c, seen}
	}
}
