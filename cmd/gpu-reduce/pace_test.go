package main

import (
	"slices"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

func TestALongRecordingTellsItsPace(t *testing.T) {
	var pace recordingPace
	var lines []string
	now := time.Unix(1, 0)
	for launch := 1; launch <= 3; launch++ {
		for block := range uint64(2500) {
			if line := pace.line(now, reducer.RecordProgress{Launch: launch, Kernel: "k", Blocks: block + 1, TotalBlocks: 2500}); line != "" {
				lines = append(lines, line)
			}
			now = now.Add(10 * time.Millisecond)
		}
	}
	want := []string{
		"after 10s: launch 1, of `k`, block 1,001 of 2,500, about 15s to go",
		"after 30s: launch 2, of `k`, block 501 of 2,500, about 20s to go; a launch has taken 25s on average",
		"after 1m10s: launch 3, of `k`, block 2,001 of 2,500, about 5s to go; a launch has taken 25s on average",
	}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q", lines)
	}
}
