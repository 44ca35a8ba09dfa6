// Package backend runs a launch outside the emulator: on a device, or through a command.
package backend

import (
	"context"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Backend is one way to run a launch. It is used by one goroutine at a time.
type Backend interface {
	// Name is how a report says where a launch ran, such as "cuda (NVIDIA H100)".
	Name() string
	// Run returns an error if it cannot tell how the launch ends: a sick machine,
	// or the end of ctx. That is never a pass.
	Run(ctx context.Context, l *launch.Launch) (*Outcome, error)
	Close() error
}

// A Reader is a back end whose every clean run has Outcome.Buffers.
type Reader interface {
	Backend
	ReadsBuffers()
}

// An Outcome is what one run showed.
type Outcome struct {
	// Symptom is nil if the launch ran cleanly, with its expected contents if it has any.
	Symptom *failure.Symptom
	// Output is what the run printed, cut to a bounded length.
	Output string
	// Buffers has the final contents by name, if the back end can read them.
	Buffers map[string]*launch.Bytes
	// Unseen is set if the run was clean though the launch is known to be wrong.
	Unseen *Unseen
	// Notes are for the report: how the run differs from the program's own.
	Notes []string
}

// An Unseen is a failure that the emulator finds, and that a device does not show.
type Unseen struct {
	On      string
	Failure *failure.Failure
	Why     string
}

func (u *Unseen) Error() string {
	return fmt.Sprintf("the emulator finds a failure (%s) that does not show on %s: %s", u.Failure.Kind, u.On, u.Why)
}
