package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A process is what we know of one process of the program.
type process struct {
	conn   *shim.Conn
	keeper *keeper
	code   *code
	memory memory
	// variables has those that have an address, or that a kernel has changed.
	variables map[*ir.Global]*allocation

	running *entry    // on a real device
	fault   shim.Code // of the emulated device; like a real one's, it stays
}

func newProcess(conn *shim.Conn, k *keeper, given func(string) []*ir.Module) *process {
	return &process{conn: conn, keeper: k, code: newCode(conn, given), variables: map[*ir.Global]*allocation{}}
}

func (p *process) serve(ctx context.Context) {
	for {
		request, err := p.conn.Next()
		if err != nil {
			break
		}
		reply, err := p.answer(ctx, request)
		if err != nil && !disconnected(err) && ctx.Err() == nil {
			p.keeper.abandon(err)
		}
		if err != nil {
			p.fault, reply = shim.NotSupported, shim.Reply{Code: shim.NotSupported}
		}
		if p.conn.Reply(reply) != nil {
			break
		}
	}
	if p.running != nil { // HIP's runtime aborts on a fault, and a hang ends with Ctrl-C
		p.keeper.failed(p.running, "the program ended while the kernel was running")
	}
}

func disconnected(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) ||
		errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

func (p *process) answer(ctx context.Context, r shim.Request) (reply shim.Reply, err error) {
	v := r.Values
	switch r.Operation {
	case shim.Image:
		p.code.addImage(v[0], v[1])
	case shim.Function, shim.Variable:
		p.code.symbols[v[1]] = symbol{v[0], r.Name}
	case shim.Track:
		p.memory.add(&allocation{address: v[0], size: v[1]})
	case shim.Free:
		if !p.memory.free(v[0]) {
			reply.Code = shim.InvalidValue
		}
	case shim.Finished:
		p.finished(v[0])
	case shim.Launch:
		if !p.keeper.NoGPU {
			return reply, p.watch(ctx, callOf(v))
		}
		fallthrough
	default:
		return p.emulate(ctx, r)
	}
	return reply, nil
}

// A call is a launch as the program asks for it.
type call struct {
	function    uint64
	grid, block launch.Dim
	shared      uint64
	// The arguments are behind an array of pointers, or else packed in one block.
	pointers, packed uint64
}

func callOf(v [10]uint64) call {
	dim := func(v []uint64) launch.Dim { return launch.Dim{uint32(v[0]), uint32(v[1]), uint32(v[2])} }
	return call{v[0], dim(v[1:]), dim(v[4:]), v[7], v[8], v[9]}
}

func (c call) empty() bool { return c.grid.Count() == 0 || c.block.Count() == 0 }

func (c call) String() string {
	return fmt.Sprintf("%d x %d x %d blocks of %d x %d x %d threads", c.grid[0], c.grid[1], c.grid[2], c.block[0], c.block[1], c.block[2])
}
