package tool

import "time"

// A Clock spares a candidate that hangs the full limit, once runs are known to be quick.
type Clock struct {
	Limit   time.Duration
	Slowest time.Duration // of the runs that ended by themselves; 0 before the first
}

// Saw takes note of a run that ended by itself.
func (c *Clock) Saw(took time.Duration) { c.Slowest = max(c.Slowest, took, 1) }

// Allow returns how long the next run may take.
func (c *Clock) Allow() time.Duration {
	if c.Slowest == 0 {
		return c.Limit
	}
	return min(c.Limit, 5*c.Slowest+5*time.Second)
}

// CPUAfter returns the Request.CPU for a smaller input than that of a run which ended by itself.
func CPUAfter(original *Result) time.Duration {
	if original.Exceeded != None {
		return 0
	}
	return 3*original.CPU + 500*time.Millisecond
}
