package launch

import (
	"fmt"
	"math/bits"
)

// Checks say how a launch is to be run and judged, where that is not the usual way.
type Checks struct {
	// Strict makes a failure of every suspect.
	Strict bool
	Ignore []Rule
	// Schedule, if not 0, is the seed of another order of blocks and warps.
	Schedule uint32
	// StackBytes, if not 0, is what a thread may use for recursion.
	StackBytes uint64
	// HeapBytes, if not 0, is the size of the heap that a device gives malloc.
	HeapBytes uint64
	// Tolerance holds unless a run is given one.
	Tolerance Tolerance
}

// A Rule picks findings by their kind, and perhaps by their place.
type Rule struct {
	Kind string
	File string // the end of a path, or ""
	Line int    // or 0
}

// String writes the rule as KIND[@FILE[:LINE]].
func (r Rule) String() string {
	switch {
	case r.File == "":
		return r.Kind
	case r.Line == 0:
		return r.Kind + "@" + r.File
	}
	return fmt.Sprintf("%s@%s:%d", r.Kind, r.File, r.Line)
}

// Backwards reports whether a schedule takes blocks and warps from last to first.
func (c Checks) Backwards() bool { return c.Schedule%2 == 1 }

// FirstTurn returns which of n blocks or warps a schedule begins with. Schedule 1 only goes backwards.
func (c Checks) FirstTurn(n uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	turn, _ := bits.Mul64(uint64(c.Schedule/2)*golden, n)
	return turn
}

// InTurn returns which of n blocks or warps has a turn.
func (c Checks) InTurn(turn, n uint64) uint64 {
	if c.Schedule == 0 {
		return turn
	}
	index := (turn + c.FirstTurn(n)) % n
	if c.Backwards() {
		return n - 1 - index
	}
	return index
}

// TurnOf returns how many blocks run before one.
func (l *Launch) TurnOf(block Dim) uint64 {
	n, index := l.Grid.Count(), l.Grid.Index(block)
	if l.Backwards() {
		index = n - 1 - index
	}
	return (index + n - l.FirstTurn(n)) % n
}

// A Tolerance lets floating-point results differ from the expected ones by
// Absolute + Relative * |expected|. The zero value asks for the same bytes.
type Tolerance struct {
	Absolute float64 `json:"atol"`
	Relative float64 `json:"rtol"`
}
