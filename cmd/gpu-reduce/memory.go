package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/dustin/go-humanize"
)

// Go cannot recover from a refused allocation, and the kernel kills without a word.
// So a command watches its own size, and stops while it can still say why.

// A memoryLimit is how far the process may grow, and what says so.
type memoryLimit struct {
	bytes  uint64
	source string
}

func (l memoryLimit) Error() string {
	return fmt.Sprintf("out of memory: this needs more than the %s that %s leaves; allow more, or use a smaller input or fewer jobs", humanize.IBytes(l.bytes), l.source)
}

// withMemoryLimit returns a context that ends, with a memoryLimit as its cause, shortly before the memory does.
func withMemoryLimit(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	limit, known := tightestMemoryLimit()
	if !known {
		return ctx, func() { cancel(nil) }
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(limit.bytes/100*75)))
	ticker, done := time.NewTicker(10*time.Millisecond), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			switch used := memoryInUse(); {
			case used > limit.bytes/100*95: // in something that does not look at the context
				os.Exit(int(statusOf(limit)))
			case used > limit.bytes/100*88:
				cancel(limit)
			}
		}
	}()
	return ctx, func() { close(done); cancel(nil) }
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
