// Package watch records a program that runs on a real GPU. Its rows are the calls
// that tell of code, memory and launches; each is passed on to the real runtime.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

type address = shim.Address

var table = shim.NewTable[*thread](codeRows, memoryRows, graphRows, resident.LaunchRows[*thread](), extraLaunchRows)

// Library returns the library that relays a program's calls to this package.
func Library() *shim.Kind { return table.Watcher() }

// A Watcher is what the processes of a recording have in common.
type Watcher struct {
	Keeper *keeper.Keeper
	Given  resident.Given
	// Leaves reports whether a process is recorded in another way. It may be nil.
	Leaves func(pid int) bool
}

type process struct {
	Watcher
	ctx    context.Context
	code   *resident.Code
	memory resident.Memory

	registered map[address]bool            // the modules that the program did not load itself
	managed    map[resident.Symbol]address // where the host keeps its pointer to each managed variable
	located    map[placement]bool          // whose variables the device has been asked for
	captures   int                         // that are open; waiting for the device would spoil them
	running    *keeper.Entry
}

// Start returns the session of a new process.
func (w Watcher) Start(ctx context.Context, host *shim.Process) shim.Session {
	return w.start(ctx, resident.NewCode(host, w.Given))
}

func (w Watcher) start(ctx context.Context, code *resident.Code) *process {
	return &process{
		Watcher: w, ctx: ctx, code: code,
		registered: map[address]bool{}, managed: map[resident.Symbol]address{}, located: map[placement]bool{},
	}
}

func (p *process) Fork(host *shim.Process) shim.Session {
	child := p.start(p.ctx, p.code.Fork(host))
	child.registered, child.managed = maps.Clone(p.registered), maps.Clone(p.managed)
	return child
}

func (p *process) Unseen(o *shim.Object) {
	p.Keeper.Unseen(o.Obstacle)
	p.Keeper.Doubt("some launches cannot be seen: %v", o.Obstacle)
}

// End blames a running kernel: HIP's runtime aborts on a fault, and a hang ends with Ctrl-C.
func (p *process) End() {
	if p.running != nil {
		p.Keeper.Failed(p.running, "the program ended while the kernel was running")
	}
}

type thread struct {
	*process
	client *shim.Thread

	request *shim.Request // that is being answered, or nil
	passed  bool          // the real function has been called
	result  uint64        // of that
}

func (p *process) Attach(client *shim.Thread) func(*shim.Request) uint64 {
	return (&thread{process: p, client: client}).answer
}

func (t *thread) answer(r *shim.Request) uint64 {
	if t.Leaves != nil && t.Leaves(t.client.Process.PID) {
		result, _ := t.forward(r, t.client.CallAside)
		return result
	}
	if t.request != nil { // the runtime calls itself
		result, _ := t.forward(r, t.client.Call)
		return result
	}
	t.request, t.passed = r, false
	defer func() { t.request = nil }()
	_, err := table.Call(t, r)
	if !t.passed {
		_, errPassing := t.pass()
		err = cmp.Or(err, errPassing)
	}
	// A null pointer is for the real runtime to refuse.
	if err != nil && !errors.Is(err, shim.ErrGone) && !errors.Is(err, shim.ErrNull) && t.ctx.Err() == nil {
		t.Keeper.Abandon(err)
	}
	return t.result
}

const notSupported = 801

type caller func(function address, args ...uint64) (uint64, error)

func (t *thread) forward(r *shim.Request, call caller) (uint64, error) {
	function, err := r.Sibling(r.Symbol)
	if err != nil || function == 0 {
		return notSupported, cmp.Or(err, fmt.Errorf("the program calls %s, and none of its libraries defines that", r.Symbol))
	}
	return call(function, r.Words[:]...)
}

// pass calls the real function, and reports whether its status is success. A
// method that does not call this has it called afterwards. Other threads go on
// meanwhile, as the function may wait for them or for the loader.
func (t *thread) pass() (succeeded bool, err error) { return t.passBy(t.client.CallAside) }

func (t *thread) passBy(call caller) (succeeded bool, err error) {
	t.result, err = t.forward(t.request, call)
	t.passed = true
	return err == nil && uint32(t.result) == 0, err
}

// An api names the functions that we call ourselves, in one runtime.
type api struct{ synchronize, copyToHost, currentDevice, symbolAddress, moduleGlobal, limit string }

func (t *thread) api() api {
	switch name := strings.TrimLeft(t.request.Name, "_"); {
	case strings.HasPrefix(name, "cuda"):
		return api{"cudaDeviceSynchronize", "cudaMemcpy", "cudaGetDevice", "cudaGetSymbolAddress", "", "cudaDeviceGetLimit"}
	case strings.HasPrefix(name, "hip"):
		return api{"hipDeviceSynchronize", "hipMemcpy", "hipGetDevice", "hipGetSymbolAddress", "hipModuleGetGlobal", "hipDeviceGetLimit"}
	}
	return api{"cuCtxSynchronize", "cuMemcpyDtoH_v2", "cuCtxGetDevice", "", "cuModuleGetGlobal_v2", "cuCtxGetLimit"}
}

// call calls a function of the runtime that the program is calling, and returns its status.
func (t *thread) call(name string, args ...uint64) (uint32, error) {
	function, err := t.request.Sibling(name)
	if err != nil || function == 0 {
		return 0, cmp.Or(err, fmt.Errorf("the program's GPU runtime has no %s", name))
	}
	status, err := t.client.Call(function, args...)
	return uint32(status), err
}

// query calls a function whose first parameter receives its result. That is zero if it fails.
func query[T any](t *thread, name string, args ...uint64) (result T, err error) {
	out, err := t.client.Place(shim.Bytes([]T{result}))
	if err != nil {
		return result, err
	}
	defer t.client.Release(out)
	status, err := t.call(name, append([]uint64{uint64(out)}, args...)...)
	if err != nil || status != 0 {
		return result, err
	}
	return shim.At[T](t.client, out).Get()
}
