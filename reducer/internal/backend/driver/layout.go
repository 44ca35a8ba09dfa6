package driver

import "github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"

// A Layout says where a job's buffers go.
type Layout struct {
	Placement Placement
	// Move has those with a recorded address placed like the others. Pointers follow them.
	Move bool
	Aim  Aim
}

// A Placement says where a buffer goes that need not keep an address.
type Placement uint8

// The values of Placement.
const (
	GuardAfter  Placement = iota // its end lies against unmapped memory, as nearly as alignment allows
	GuardBefore                  // its start does
	Allocated                    // by the driver's allocator, whose bounds compute-sanitizer knows
)

// An Aim suits one buffer's place to an access that is known to leave it.
type Aim struct {
	Buffer string
	Align  uint64 // in place of BufferAlign
	Reach  uint64 // how far the unmapped memory around it must go
}

// BufferAlign is the alignment that a case promises its free buffers. One that moves keeps its address modulo this.
const BufferAlign = 16

// Slack returns how many bytes before and after a buffer are mapped for the sake of its alignment.
func (l Layout) Slack(b Memory) (before, after uint64) {
	align := uint64(BufferAlign)
	if b.Name == l.Aim.Buffer {
		align = l.Aim.Align
	}
	before = b.Address % align
	return before, ir.AlignUp(before+b.Size, align) - before - b.Size
}

// Offset returns where a buffer lies in a mapping of its own.
func (l Layout) Offset(b Memory, mapped uint64) uint64 {
	before, after := l.Slack(b)
	if l.Placement == GuardAfter {
		return mapped - after - b.Size
	}
	return before
}

// guard returns how much to leave unmapped on each side of a buffer.
func (l Layout) guard(b Memory) uint64 {
	const usual, most = 2 << 20, 1 << 38 // further off, an address is all but sure to be unmapped
	if b.Name == l.Aim.Buffer {
		return min(max(usual, l.Aim.Reach), most)
	}
	return usual
}
