package launch

import (
	"path"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A History is the calls of a program that a failure depends on, in order. The
// failure is in the last. Its fields are the keys of history.json.
type History []Step

// An Action is what a call does.
type Action string

// The values of Action.
const (
	Allocate Action = "allocate"
	Copy     Action = "copy"
	Fill     Action = "fill"
	Run      Action = "launch"
	Free     Action = "free"
	Touch    Action = "touch" // the host's own read or write
	Wait     Action = "wait"  // of a stream, for an event
	Exit     Action = "exit"
	Map      Action = "map" // a directive of OpenMP
)

// A Direction is the kind that a copy claims to be of. It is "" if the addresses are to tell.
type Direction string

// The values of Direction.
const (
	HostToHost     Direction = "host-to-host"
	HostToDevice   Direction = "host-to-device"
	DeviceToHost   Direction = "device-to-host"
	DeviceToDevice Direction = "device-to-device"
)

// A Step is one call.
type Step struct {
	Action Action `json:"action"`
	Call   string `json:"call,omitzero"` // such as cudaMemcpy
	At     Line   `json:"at,omitzero"`

	// To is what it allocates, writes or frees, and From what it reads.
	To        *Span     `json:"to,omitzero"`
	From      *Span     `json:"from,omitzero"`
	Variable  string    `json:"variable,omitzero"`  // in which the host keeps an allocation
	Shared    bool      `json:"shared,omitzero"`    // the host can use that allocation too
	Direction Direction `json:"direction,omitzero"` // of a copy
	Unwritten *Range    `json:"unwritten,omitzero"` // the first such bytes that a copy gives the host
	// Unordered says that no stream or event makes the last step wait for this one.
	Unordered bool `json:"unordered,omitzero"`

	Mapping  *Mapping `json:"mapping,omitzero"`   // that an allocation is for, or that a directive asks for
	Mismatch Mismatch `json:"mismatch,omitzero"`  // of the last step
	Unmapped []string `json:"unmapped,omitempty"` // the pointers that a region is given with no section

	Kernel  string   `json:"kernel,omitzero"` // as the source names it
	Number  int      `json:"number,omitzero"` // among the program's launches
	In      Line     `json:"in,omitzero"`     // where the kernel touches To or From
	Request *Request `json:"request,omitzero"`
	Takes   []Take   `json:"takes,omitempty"`
	// Launch is an earlier launch that can be run again. That of the case itself is not here.
	Launch *Launch `json:"-"`
}

// A Line is a place in the source. Without debug information it has only a function.
type Line struct {
	File      string `json:"file,omitzero"`
	Directory string `json:"directory,omitzero"`
	Line      int    `json:"line,omitzero"`
	Function  string `json:"function,omitzero"`
}

// LineOf names a file without its folder, as the lines of PTX do.
func LineOf(at ir.Location) Line {
	l := Line{File: at.File, Line: at.Line, Function: at.Function}
	if path.IsAbs(at.File) {
		l.Directory, l.File = path.Dir(at.File), path.Base(at.File)
	}
	return l
}

// Path returns the file as the compiler saw it.
func (l Line) Path() string { return path.Join(l.Directory, l.File) }

// Location leaves out the folder.
func (l Line) Location() ir.Location {
	return ir.Location{File: l.File, Line: l.Line, Function: l.Function}
}

// A Span is bytes of an allocation, or if it has no Buffer of the host's plain memory.
type Span struct {
	Buffer string `json:"buffer,omitzero"`
	Range
	Null bool `json:"null,omitzero"`
	// Width and Pitch are those of its rows, if it has several.
	Width uint64 `json:"width,omitzero"`
	Pitch uint64 `json:"pitch,omitzero"`
}

// A Request is what a launch asks of a device, and what the kernel may have there.
type Request struct {
	Grid        Dim    `json:"grid"`
	Block       Dim    `json:"block"`
	SharedBytes uint64 `json:"shared_bytes"`

	MaxGrid        Dim    `json:"max_grid"`
	MaxBlock       Dim    `json:"max_block"`
	MaxThreads     uint64 `json:"max_threads"`
	LaunchBounds   uint64 `json:"launch_bounds"`
	MaxSharedBytes uint64 `json:"max_shared_bytes"`
	OptInBytes     uint64 `json:"opt_in_bytes"`        // the most that MaxSharedBytes can be raised to
	MaxBlocks      uint64 `json:"max_blocks,omitzero"` // of a cooperative launch
}

// A Take is bytes that a launch has from an earlier step.
type Take struct {
	Buffer string `json:"buffer"`
	Range
	Step int `json:"step"` // counted from 0
	// Source is where they lie in that step's launch, which a replay runs to get them.
	Source *Span `json:"source,omitzero"`
}

// Last returns the step that fails.
func (h History) Last() *Step { return &h[len(h)-1] }

// Find returns the last step before the failing one that does something to a buffer, or nil.
func (h History) Find(action Action, buffer string) *Step {
	for i := len(h) - 2; i >= 0; i-- {
		if s := &h[i]; s.Action == action && s.To != nil && s.To.Buffer == buffer {
			return s
		}
	}
	return nil
}

// Keeping returns the last step, those that keep accepts, and those from which a kept step takes.
func (h History) Keeping(keep func(*Step) bool) History {
	needed := make([]bool, len(h))
	for i, s := range slices.Backward(h) {
		needed[i] = needed[i] || i == len(h)-1 || keep(&s)
		for _, take := range s.Takes {
			needed[take.Step] = needed[take.Step] || needed[i]
		}
	}
	var kept History
	places := make([]int, len(h))
	for i, s := range h {
		if !needed[i] {
			continue
		}
		s.Takes = slices.Clone(s.Takes)
		for j := range s.Takes {
			s.Takes[j].Step = places[s.Takes[j].Step]
		}
		places[i], kept = len(kept), append(kept, s)
	}
	return kept
}
