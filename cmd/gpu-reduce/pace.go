package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// An estimate says how long a launch has to go, by the blocks that it has run so far.
type estimate struct {
	since, now         time.Time
	first, done, total uint64
}

func (e *estimate) update(now time.Time, done, total uint64) {
	if done <= e.done || e.since.IsZero() { // another run
		e.since, e.first = now, done
	}
	e.now, e.done, e.total = now, done, total
}

func (e *estimate) String() string {
	text := fmt.Sprintf("block %s of %s", humanize.Comma(int64(e.done)), humanize.Comma(int64(e.total)))
	if spent := e.now.Sub(e.since); spent >= time.Second && e.done < e.total {
		left := time.Duration(float64(spent) * float64(e.total-e.done) / float64(e.done-e.first))
		text += fmt.Sprintf(", about %v to go", max(left.Round(time.Second), time.Second))
	}
	return text
}

const firstLineAfter, longestSilence = 10 * time.Second, time.Minute

// A pacer spaces the lines that go where none can be rewritten: to a log, or among a program's own.
type pacer struct{ start, last time.Time }

func (p *pacer) isDue(now time.Time) bool {
	if p.start.IsZero() {
		p.start, p.last = now, now
	}
	due := now.Sub(p.last) >= min(firstLineAfter+p.last.Sub(p.start), longestSilence)
	if due {
		p.last = now
	}
	return due
}

// A recordingPace tells how a long recording goes. Nobody knows how many launches are to come, so it gives their rate.
type recordingPace struct {
	mu     sync.Mutex
	lines  pacer
	blocks estimate
	launch int
}

// line returns "" unless it is time to speak.
func (r *recordingPace) line(now time.Time, p reducer.RecordProgress) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.Launch != r.launch {
		r.launch, r.blocks = p.Launch, estimate{}
	}
	r.blocks.update(now, p.Blocks, p.TotalBlocks)
	if !r.lines.isDue(now) {
		return ""
	}
	text := fmt.Sprintf("after %v: launch %s, of `%s`, %v", now.Sub(r.lines.start).Round(time.Second), humanize.Comma(int64(p.Launch)), p.Kernel, &r.blocks)
	if p.Launch > 1 {
		each := r.blocks.since.Sub(r.lines.start) / time.Duration(p.Launch-1)
		text += fmt.Sprintf("; a launch has taken %v on average", each.Round(10*time.Microsecond))
	}
	return text
}
