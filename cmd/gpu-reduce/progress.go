package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// A progressLine is one line on stderr that rewrites itself. If that is no terminal, only a long launch gets lines.
type progressLine struct {
	bar    *progressbar.ProgressBar
	lines  pacer
	blocks estimate
}

func newProgressLine() *progressLine {
	if !term.IsTerminal(int(os.Stderr.Fd())) || os.Getenv("TERM") == "dumb" {
		return &progressLine{}
	}
	return &progressLine{bar: progressbar.NewOptions(-1,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("replay"),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSpinnerType(9), progressbar.OptionClearOnFinish())}
}

func (l *progressLine) update(p reducer.Progress) {
	now := time.Now()
	l.blocks.update(now, p.Blocks, p.TotalBlocks)
	switch {
	case l.bar == nil:
		if p.TotalBlocks > 0 && l.lines.isDue(now) {
			say("%s: %v", p.Step, &l.blocks)
		}
	case p.TotalBlocks > 0:
		l.bar.Describe(fmt.Sprintf("%s: %v", p.Step, &l.blocks))
	default:
		l.bar.Describe(fmt.Sprintf("%s: %d instructions, %d threads, %d runs", p.Step, p.Instructions, p.Threads, p.Runs))
	}
}

func (l *progressLine) clear() {
	if l.bar != nil {
		_ = l.bar.Finish()
	}
}
