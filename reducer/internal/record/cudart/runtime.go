// Package cudart is the CUDA runtime, the CUDA driver and HIP of `record --no-gpu`.
//
// Each file has a part of the API: rows that name the functions, and the methods
// that answer them. A function without a row ends the run as unknown. Work is done
// at once, in the order in which it is asked for, which is one order that a GPU
// may take. Package journal finds the work that streams leave unordered.
package cudart

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

type address = shim.Address

var table = shim.NewTable[*thread](
	statusRows, registerRows, moduleRows, offloadRows, directiveRows, deviceRows, contextRows, propertyRows, entryRows,
	memoryRows, pointerRows, poolRows, virtualRows, copyRows, fillRows, arrayRows, arrayCopyRows, textureRows, tensorMapRows,
	functionRows, launchRows, resident.LaunchRows[*thread](), streamRows, eventRows, captureRows, graphRows, nodeRows, execRows, guardRows,
)

// Library returns the library that relays a program's calls to this package.
func Library() *shim.Kind { return table.StandIn() }

// A Machine is what the processes of a recording have in common.
type Machine struct {
	Keeper  *keeper.Keeper
	Given   resident.Given
	Devices int32
}

// A process has devices of its own, as it would have contexts on real ones.
type process struct {
	Machine
	ctx     context.Context
	host    *shim.Process
	code    *resident.Code
	memory  resident.Memory
	arena   arena
	handles handles
	devices []*device

	managed   map[resident.Symbol]address // where the host keeps its pointer to each managed variable
	functions map[resident.Symbol]*function
	offloaded map[address]address // what the offload runtime is shown, for each of the program's libraries
	pooled    map[address]*pool   // of the live allocations that came from one
	spec      *spec               // nil until it is asked for

	mappings, ended []*mapping
	regions         []pastRegion
	doubted         map[doubted]bool
	texts           map[address][]string    // the fields of the compiler's names and places
	declared        map[string]launch.Range // the host's copy of each variable of declare target
	isUnified       bool                    // a region may use the host's own memory

	textures    map[address]*texture
	lastTexture address

	journal         journal.Journal
	guards, lowered []guard // that are up, and that were when the call came
	threads         int     // that have called
	suspected       map[suspicion]bool
	hasStreams      bool
	crashed         bool // so it had no chance to free anything

	fault   status                        // as on a real device, it stays
	spoiled map[*resident.Allocation]bool // nil until something in a project's test is not judged
}

// Start returns the session of a new process.
func (m Machine) Start(ctx context.Context, host *shim.Process) shim.Session {
	return m.start(ctx, host)
}

func (m Machine) start(ctx context.Context, host *shim.Process) *process {
	p := &process{
		Machine: m, ctx: ctx, host: host, code: resident.NewCode(host, m.Given),
		managed: map[resident.Symbol]address{}, functions: map[resident.Symbol]*function{},
		offloaded: map[address]address{}, pooled: map[address]*pool{}, textures: map[address]*texture{}, suspected: map[suspicion]bool{},
		declared: map[string]launch.Range{}, doubted: map[doubted]bool{}, texts: map[address][]string{},
	}
	for ordinal := range m.Devices {
		p.devices = append(p.devices, newDevice(ordinal))
	}
	return p
}

// Fork gives the child the program's code. A real one inherits no context either.
func (p *process) Fork(host *shim.Process) shim.Session {
	child := p.start(p.ctx, host)
	child.code, child.managed, child.offloaded = p.code.Fork(host), maps.Clone(p.managed), maps.Clone(p.offloaded)
	child.isUnified, child.declared = p.isUnified, maps.Clone(p.declared)
	return child
}

// Unseen waits until the object's own runtime looks for a driver; see unanswered.
func (*process) Unseen(*shim.Object) {}

// A thread is a thread of the program, and the receiver of its calls.
type thread struct {
	*process
	client  *shim.Thread
	request *shim.Request // that is being answered

	device      *device
	contexts    []address // the driver's stack
	own         stream    // the per-thread default
	usedRuntime bool
	lastError   status
	captureMode int32
	working     *stream                // whose work is being done
	directive   *directive             // that the offload runtime is carrying out
	lent        []*resident.Allocation // to the launch under way
	launchedAt  *shim.Stack            // where the launch under way was configured, if that was not in its own call
	pending     []configuration        // not yet launched
	arguments   []address              // of cudaSetupArgument
}

func (p *process) Attach(client *shim.Thread) func(*shim.Request) uint64 {
	p.threads++
	return (&thread{process: p, client: client, device: p.devices[0]}).answer
}

func (t *thread) answer(r *shim.Request) uint64 {
	outer := t.request // a callback may call us
	t.request = r
	t.usedRuntime = t.usedRuntime || strings.HasPrefix(r.Name, "cuda")
	t.lowerGuards()
	defer func() {
		t.request = outer
		if outer == nil {
			t.raiseGuards()
		}
	}()
	if !table.Has(r.Name) {
		return uint64(t.note(t.unanswered()))
	}
	result, err := table.Call(t, r)
	code := t.note(err)
	if table.ReturnsStatus(r.Name) {
		return uint64(code)
	}
	return result
}

// note turns a method's error into a status, and keeps what follows from it.
func (t *thread) note(err error) status {
	code, isStatus := errors.AsType[status](err)
	switch {
	case err == nil:
		return success
	case isStatus:
	case errors.Is(err, shim.ErrNull), errors.Is(err, shim.ErrTooMany):
		code = invalidValue
	case errors.Is(err, shim.ErrNoMemory):
		code = outOfMemory
	case errors.Is(err, shim.ErrGone), t.ctx.Err() != nil:
		code, t.fault = notSupported, cmp.Or(t.fault, notSupported)
	default:
		t.loseCall(err)
		code = notSupported
	}
	if t.inDriver() {
		return code.inDriver()
	}
	t.lastError = code
	return code
}

func (t *thread) inDriver() bool {
	return strings.HasPrefix(t.request.Name, "cu") && !strings.HasPrefix(t.request.Name, "cuda")
}

func (t *thread) inHIP() bool { return strings.HasPrefix(t.request.Name, "hip") }

// inCUDA13 reports whether the caller has the signatures that CUDA 13 gave to some old names.
func (t *thread) inCUDA13() bool {
	return t.request.CUDA() >= 13 && strings.HasPrefix(t.request.Name, "cuda")
}

// settled returns the fault of earlier work, if there was one.
func (t *thread) settled() error {
	if t.fault != success {
		return t.fault
	}
	return nil
}

// hint answers a call that changes only how fast a real device is.
func (*thread) hint() error { return nil }

// give returns the method for a call whose first parameter receives a constant.
func give[T any](value T) any {
	return func(_ *thread, out shim.Pointer[T]) error { return out.Set(value) }
}
