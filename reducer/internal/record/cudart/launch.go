package cudart

import (
	"cmp"
	"errors"
	"math"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/history"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// How <<<...>>> hands its configuration to a kernel's stub. resident.LaunchRows has the launches.
var launchRows = []shim.Row{
	shim.On((*thread).pushConfiguration, "__@PushCallConfiguration @ConfigureCall"),
	shim.On((*thread).popConfiguration, "__@PopCallConfiguration"),
	// Clang falls back on these when it finds no CUDA installation.
	shim.On((*thread).setUpArgument, "@SetupArgument"),
	shim.On((*thread).launchConfigured, "cudaLaunch hipLaunchByPtr"),
}

// A configuration is made at the user's line, which the call that launches is not.
type configuration struct {
	call resident.Call
	at   shim.Stack
}

// The configurations are a stack, as the arguments of one launch may launch other kernels.
func (t *thread) pushConfiguration(grid, block launch.Dim, shared uint64, stream address) error {
	t.pending = append(t.pending, configuration{resident.Call{Grid: grid, Block: block, Shared: shared, Stream: stream}, t.request.Stack()})
	return nil
}

func (t *thread) takeConfiguration() (c resident.Call, err error) {
	if len(t.pending) == 0 {
		return c, missingConfiguration
	}
	last := t.pending[len(t.pending)-1]
	t.pending, t.launchedAt = t.pending[:len(t.pending)-1], &last.at
	return last.call, nil
}

func (t *thread) popConfiguration(grid, block shim.Pointer[launch.Dim], shared shim.Pointer[uint64], stream shim.Pointer[address]) error {
	c, err := t.takeConfiguration()
	return cmp.Or(err, grid.Set(c.Grid), block.Set(c.Block), shared.Set(c.Shared), stream.Set(c.Stream))
}

func (t *thread) setUpArgument(argument address) error {
	t.arguments = append(t.arguments, argument)
	return nil
}

func (t *thread) launchConfigured(function address) error {
	arguments := t.arguments
	t.arguments = nil
	c, err := t.takeConfiguration()
	if err != nil {
		return err
	}
	c.Function = function
	c.Pointers, err = t.client.Place(shim.Bytes(arguments))
	if err != nil {
		return err
	}
	defer t.client.Release(c.Pointers)
	return t.Launch(c)
}

func (t *thread) Thread() *shim.Thread { return t.client }

func (*thread) Unmodelled(what string) error { return unmodelled(what) }

func (t *thread) Launch(c resident.Call) error {
	if err := t.settled(); err != nil {
		return err
	}
	if t.directive != nil {
		t.noteMappings()
	}
	w, err := t.newKernelRun(c)
	if err != nil {
		return err
	}
	return t.submit(c.Stream, w)
}

// A kernelRun is work that runs a kernel, on arguments that have been copied.
type kernelRun struct {
	function *function
	call     resident.Call
	args     [][]byte
	device   *device
	at       shim.Stack
}

func (t *thread) newKernelRun(c resident.Call) (kernelRun, error) {
	at := t.launchedAt
	if at == nil {
		at = new(t.request.Stack())
	}
	t.launchedAt = nil
	s, registered := t.code.Symbols[c.Function]
	if !registered {
		t.Keeper.Doubt("the program launches %#x, which is no kernel that it has registered; the call fails", c.Function)
		if t.Keeper.IsOfTests() {
			t.Keeper.LostCall(t.request.Name, "it launches what is no kernel that the program has registered")
		}
		return kernelRun{}, invalidDeviceFunction
	}
	f, err := t.function(c.Function)
	if _, hasNoCode := errors.AsType[*resident.MissingError](err); hasNoCode && t.Keeper.IsOfTests() {
		e, _ := t.Keeper.Count(s.Name)
		err = t.loseLaunch(e, err)
	}
	if err != nil {
		return kernelRun{}, err
	}
	request := f.request(c)
	if limit, refused := history.Refuses(request); refused {
		e, _ := t.Keeper.Count(s.Name)
		t.misused(launch.History{{
			Action: launch.Run, Call: t.request.Name, At: launch.LineOf(at.Line()), Kernel: gpu.SourceName(s.Name), Number: e.Number(), Request: request,
		}})
		return kernelRun{}, refusals[limit]
	}
	args, err := c.Arguments(t.client, f.Kernel)
	return kernelRun{f, c, args, t.device, *at}, cmp.Or(err, t.placeManaged(s.Module))
}

var refusals = map[string]status{
	history.GridLimit: invalidConfiguration, history.BlockLimit: invalidConfiguration, history.BoundsLimit: invalidValue,
	history.SharedLimit: invalidValue, history.CooperativeLimit: cooperativeGridTooLarge,
}

func (f *function) request(c resident.Call) *launch.Request {
	r := &launch.Request{
		Grid: c.Grid, Block: c.Block, SharedBytes: c.Shared,
		MaxGrid: launch.Dim{math.MaxInt32, 65535, 65535}, MaxBlock: launch.Dim{maxBlockThreads, maxBlockThreads, 64},
		MaxThreads: maxBlockThreads, LaunchBounds: f.maxThreads, MaxSharedBytes: f.maxDynamic, OptInBytes: f.spec.sharedOptIn - min(f.shared, f.spec.sharedOptIn),
	}
	if gpu.ArchOf(f.Module) != gpu.NVPTX {
		r.MaxGrid, r.MaxBlock[2] = launch.Dim{math.MaxUint32, math.MaxUint32, math.MaxUint32}, maxBlockThreads
	}
	if c.Cooperative && !c.Empty() && c.Block.Count() <= maxBlockThreads {
		r.MaxBlocks = max(1, multiprocessors*f.residentBlocks(c.Block.Count(), c.Shared))
	}
	return r
}
