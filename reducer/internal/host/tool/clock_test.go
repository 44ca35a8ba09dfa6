package tool

import (
	"testing"
	"time"
)

func TestClockFollowsTheSlowestRunUpToTheLimit(t *testing.T) {
	c := Clock{Limit: time.Minute}
	for _, step := range []struct{ took, want time.Duration }{
		{0, 5 * time.Second}, {2 * time.Second, 15 * time.Second}, {time.Second, 15 * time.Second}, {20 * time.Second, time.Minute},
	} {
		c.Saw(step.took)
		if got := c.Allow().Round(time.Millisecond); got != step.want {
			t.Errorf("after a run of %v: got %v, want %v", step.took, got, step.want)
		}
	}
}
