package vm

import (
	"context"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// Blocks run side by side on a bet that they are independent. The grid is cut
// into shares, each of which starts from the launch's own memory on a machine of
// its own, and the shares are merged in order. The footprints settle the bet: if
// it is lost, the launch runs again in order. So Jobs changes no result.

const (
	// minShareSteps is the least work that is worth a machine of its own.
	minShareSteps = 1 << 15
	sharesPerJob  = 16
	// maxShareBytes bounds the pages that all unmerged shares have copied.
	maxShareBytes = 1 << 30
	largeBuffers  = 256 << 20
)

// A share is a range of blocks, and once done is closed what became of them.
type share struct {
	from, to uint64
	done     chan struct{}
	outcome
}

func (r *runner) attempt(ctx context.Context, o *outcome) {
	if r.launch.Cooperative {
		o.runInPhases(ctx, 0, r.blocks, r.progress)
		return
	}
	if n := r.launch.Cluster.Count(); n > 1 {
		for first := uint64(0); first < r.blocks && !o.stopped(); first += n {
			o.runInPhases(ctx, first, min(first+n, r.blocks), r.progress)
		}
		return
	}
	// The first block shows what a block costs, and most faults of the plan.
	o.runBlocks(ctx, 0, min(1, r.blocks), r.progress)
	if !o.stopped() {
		r.tryEdges(ctx, o)
	}
	if o.stopped() {
		return
	}
	smallest := minShareSteps/(o.steps+1) + 1
	savesMemory := r.opts.VerdictOnly && r.launch.BufferBytes() >= largeBuffers // as a merged share's pages are dropped
	if (r.opts.Jobs > 1 || savesMemory) && r.opts.Observer == nil && !r.plan.ordered && !o.core.needsOrder && r.blocks > 2*smallest {
		r.runShares(ctx, o, smallest)
	} else {
		o.runBlocks(ctx, 1, r.blocks, r.progress)
	}
}

func (r *runner) runShares(ctx context.Context, o *outcome, smallest uint64) {
	jobs := uint64(r.opts.Jobs)
	var shares []*share
	for from := uint64(1); from < r.blocks; {
		// They shrink towards the end, so that the jobs finish together.
		size := max(smallest, min(r.blocks/(jobs*sharesPerJob), (r.blocks-from)/(2*jobs)))
		to := min(from+size, r.blocks)
		shares, from = append(shares, &share{from: from, to: to, done: make(chan struct{})}), to
	}
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	queue, ahead := make(chan *share, len(shares)), min(2*r.opts.Jobs, len(shares))
	defer func() {
		cancel()
		close(queue)
		workers.Wait()
	}()
	for range min(r.opts.Jobs, len(shares)) {
		workers.Go(func() {
			for s := range queue {
				r.runShare(ctx, s, maxShareBytes/pageSize/ahead)
			}
		})
	}
	for _, s := range shares[:ahead] {
		queue <- s
	}
	for i, s := range shares {
		<-s.done
		o.absorb(&s.outcome)
		if o.stopped() {
			return
		}
		shares[i] = nil
		if i+ahead < len(shares) {
			queue <- shares[i+ahead]
		}
		r.progress(s.to)
	}
}

// runShare leaves the share without a core if the bet is lost already.
func (r *runner) runShare(ctx context.Context, s *share, maxPages int) {
	defer close(s.done)
	defer func() {
		if recover() != nil { // it will happen again on the caller's goroutine
			s.core = nil
		}
	}()
	c, err := r.newCore(r.opts.forShare())
	if err != nil {
		return
	}
	s.core, c.journal = c, &journal{}
	objects := len(c.machine.flat)
	for block := s.from; block < s.to && !s.stopped(); block++ {
		s.runBlocks(ctx, block, block+1, func(uint64) {})
		// Whether a read is a peek, or of unwritten memory, may depend on the blocks of other shares.
		unsure := slices.ContainsFunc(c.findings, func(f *finding) bool {
			return f.unlessPeek || f.Kind == failure.Uninitialized && f.Object.Storage == failure.Buffer
		})
		if unsure || c.needsOrder || c.communicated || len(c.machine.flat) != objects || c.pagesWatched > maxPages {
			c.revision.ordered = true
		}
	}
}

// absorb adds the outcome of the blocks that come next.
func (o *outcome) absorb(next *outcome) {
	c := o.core
	switch {
	case next.core == nil:
		c.revision.ordered = true
	case next.core.revision.needed():
		c.revision = next.core.revision
	default:
		c.merge(next.core)
		c.print(string(next.core.printed))
		if c.machine.opts.Accesses != nil {
			c.machine.opts.Accesses.Join(next.core.machine.opts.Accesses)
		}
		c.polled = c.polled || next.core.polled
		for _, f := range next.core.suspects {
			c.listSuspect(f)
		}
		for _, race := range next.core.excused {
			c.noteExcused(race)
		}
		o.stoppedAt, o.failures, o.err, o.awaitsMemory = next.stoppedAt, next.failures, next.err, next.awaitsMemory
		o.steps = max(o.steps, next.steps)
		if o.poison == nil {
			o.poison, o.poisonedAt = next.poison, next.poisonedAt
		}
	}
}
