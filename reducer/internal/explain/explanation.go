// Package explain explains a failure in source terms. Every value that it names
// comes from the trace.
package explain

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Role says how a hint's line relates to the failure.
type Role string

// The roles.
const (
	Site  Role = "site"  // it fails here
	Cause Role = "cause" // this led there
	Other Role = "other" // the second party, or context
)

// A Hint is a remark about a place in the source.
type Hint struct {
	Role Role
	At   ir.Location
	Text string // see package prose
}

// An Explanation is a failure's hints, by what they are for.
type Explanation struct {
	// Failure says what fails, and who else takes part.
	Failure []Hint
	// Host has the calls that set the failure up, such as a free or an allocation that is too small.
	Host []Hint
	// Steps walk back through the kernel, and Origins on from there through earlier launches and copies.
	Steps, Origins []Hint
	// Context is worth a place in the chain if there is room.
	Context []Hint
	// Summary says how the failure was reached, and how many threads share it.
	Summary []Hint
	// Details are true of the failing thread, and perhaps of all others too.
	Details []Hint
}

// MaxChain is how many hints are shown before the summary.
const MaxChain = 5

// Chain returns the most telling hints in the order in which to read them, and all others but the summary.
func (e Explanation) Chain() (chain, rest []Hint) {
	room := MaxChain - len(e.Failure) - len(e.Host) - len(e.Origins)
	steps := min(len(e.Steps), max(room, 1))
	all := slices.Concat(e.Failure, e.Host, e.Steps[:steps], e.Origins, e.Context, e.Steps[steps:])
	shown := min(len(all), MaxChain)
	return all[:shown:shown], slices.Concat(all[shown:], e.Details)
}
