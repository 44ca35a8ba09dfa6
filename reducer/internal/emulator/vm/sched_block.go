package vm

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/simd"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A core runs one block at a time on its machine, and owns what is private to a
// block: warps, frames and shared memory.
type core struct {
	machine     *machine
	objects     []*object // the machine's, with shared memory replaced and stack slots added
	firstRemote uint64    // among those, or 0; see placeRemotes
	warps       []*warp
	frames      []*frame
	spare       [][]*frame // by function
	scratch     uint64     // bytes allocated for all that

	offsets       vector        // of the current bulk
	accessed      [2]WarpAccess // in global and in shared memory
	exchangeInput ExchangeInput
	simd          simd.Warp
	matrices      [3]matrix
	sources       []source
	sourceTags    map[source]tag
	scalarStores  map[*ir.Instr]bool // what isResult has found

	printed      []byte
	aborted      error            // by the observer
	firstPoison  *failure.Failure // the first use of an overflowed value
	suspects     []*failure.Failure
	communicated bool
	polled       bool // a thread has read what tells it how far others have come
	revision     revision
	needsOrder   bool     // what a thread did cannot be merged with what other blocks do
	journal      *journal // if it runs a share

	blockState
	siteTable
	heapState
	excusedRaces
	blockOrdering
	raceState
	quietState
	progress
}

// blockState is what each block starts afresh.
type blockState struct {
	block          launch.Dim
	interval       uint32 // barriers completed by the whole block
	steps          uint64
	counted        [namedBarriers]countedBarrier
	findings       []*finding
	races          map[racePair]*finding
	suspected      map[*ir.Instr]bool
	births         map[birthKey]*failure.Failure
	faulted        bool // a thread has stopped at a fault
	waitsForGrid   bool
	signals        map[uint64][]signal // by address
	updates        uint64              // by atomics
	drafts         map[uint64]*[]byte  // by thread
	awaited        []awaitedByte
	poisonUsers    map[int]bool // the threads that got to firstPoison's instruction
	lastStandstill uint64       // a hash of the block when it last could not go on
}

func newCore(m *machine) *core {
	c := &core{
		machine: m, objects: slices.Clone(m.objects), spare: make([][]*frame, len(m.code)),
		sources: make([]source, 1), sourceTags: map[source]tag{},
	}
	for _, shared := range m.shared {
		own := new(*shared)
		own.allocate(own.size)
		own.tracking = perBlock
		c.objects[own.id] = own
	}
	if m.launch.Cluster.Count() > 1 {
		c.placeRemotes()
	}
	if m.usesSIMD() {
		c.simd.Set = m.opts.Vectors
		c.simd.RegShift, c.simd.Views = uint64(bits.TrailingZeros(uint(8*m.width))), make([]simd.View, len(m.objects))
	}
	c.makeWarps()
	return c
}

func (c *core) makeWarps() {
	threads, warpSize := int(c.machine.launch.Block.Count()), c.machine.target.WarpSize
	c.warps = nil
	for first := 0; first < threads; first += warpSize {
		w := &warp{core: c, first: first, size: min(threads-first, warpSize), threadIDs: new([3][maxLanes]uint64)}
		for lane := range uint8(w.size) {
			for axis, id := range w.thread(lane) {
				w.threadIDs[axis][lane] = uint64(id)
			}
		}
		c.warps = append(c.warps, w)
	}
}

func (c *core) reserve(bytes uint64) {
	c.scratch += bytes
	if c.scratch > maxScratchBytes {
		GiveUp("a block needs more than the emulator's limit of %d MiB for registers, stacks and the history of its accesses", maxScratchBytes>>20)
	}
}

// runBlock runs the block at an index of the run, and leaves its findings in the core.
func (c *core) runBlock(ctx context.Context, index uint64) error {
	c.startBlock(index)
	return c.proceed(ctx, (*warp).start)
}

// proceed prepares each warp, and runs the block as far as it can go.
func (c *core) proceed(ctx context.Context, prepare func(*warp)) error {
	var current *warp
	unknown := catch(func() { c.schedule(ctx, prepare, &current) })
	c.foldLines()
	c.confirmFindings()
	if c.aborted != nil {
		return c.aborted
	}
	if unknown == nil || len(c.findings) > 0 {
		return ctx.Err()
	}
	if o := current.op; o != nil {
		unknown.At = o.in.Location()
	}
	return unknown
}

func (c *core) startBlock(index uint64) {
	if len(c.findings) > 0 {
		c.reclaimFrames()
	}
	c.blockState = blockState{block: c.machine.blockAt(index)}
	for _, shared := range c.machine.shared {
		c.objects[shared.id].forget(0, shared.size)
	}
	c.blockEra = c.era
	c.forgetFreed()
	c.startOrdering(index)
}

// schedule gives the warps turns until none can go on. Each is prepared only for its
// first, so that it takes over the frame of one that has ended, which is still in the cache.
func (c *core) schedule(ctx context.Context, prepare func(*warp), current **warp) {
	limit, shortened := c.machine.opts.MaxSteps, false
	for active := true; active; {
		if ctx.Err() != nil {
			return
		}
		active = false
		for turn := range c.warps {
			w := c.warps[c.machine.launch.InTurn(uint64(turn), uint64(len(c.warps)))]
			*current = w
			if prepare != nil {
				prepare(w)
			}
			active = w.turn() || active
			if c.faulted && !shortened {
				// The others may wait for ever on a thread that failed.
				limit, shortened = min(limit, 2*c.steps*uint64(len(c.warps))+1<<16), true
			}
			if c.steps > limit && len(w.strands) > 0 {
				w.resume(w.strands[0])
				GiveUp("block %v has not finished after %d steps, which is the emulator's limit; it may never finish", c.block, limit)
			}
		}
		prepare = nil
		if !slices.ContainsFunc(c.warps, func(w *warp) bool { return len(w.strands) > 0 }) {
			return
		}
		active = c.releaseBarriers() || active || c.allowOvertaking() || c.retryShaky()
	}
	if !c.faulted && !c.waitsForGrid {
		c.diagnoseDeadlock()
	}
}
