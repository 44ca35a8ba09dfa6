package cudart

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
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

// The configurations are a stack, as the arguments of one launch may launch other kernels.
func (t *thread) pushConfiguration(grid, block launch.Dim, shared uint64, stream address) error {
	t.pending = append(t.pending, resident.Call{Grid: grid, Block: block, Shared: shared, Stream: stream})
	return nil
}

func (t *thread) takeConfiguration() (c resident.Call, err error) {
	if len(t.pending) == 0 {
		return c, missingConfiguration
	}
	last := len(t.pending) - 1
	c, t.pending = t.pending[last], t.pending[:last]
	return c, nil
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
}

func (t *thread) newKernelRun(c resident.Call) (kernelRun, error) {
	s, registered := t.code.Symbols[c.Function]
	if !registered {
		t.Keeper.Doubt("the program launches %#x, which is no kernel that it has registered; the call fails", c.Function)
		return kernelRun{}, invalidDeviceFunction
	}
	f, err := t.function(c.Function)
	if err != nil {
		return kernelRun{}, err
	}
	if why, code := f.refuses(c); code != success {
		e, _ := t.Keeper.Count(s.Name)
		t.Keeper.Doubt("%v: %s; the call fails", e, why)
		return kernelRun{}, code
	}
	args, err := c.Arguments(t.client, f.Kernel)
	return kernelRun{f, c, args, t.device}, cmp.Or(err, t.placeManaged(s.Module))
}

func (f *function) refuses(c resident.Call) (why string, code status) {
	tooLarge := slices.Max(c.Block[:]) > maxBlockThreads || c.Block.Count() > maxBlockThreads
	if gpu.ArchOf(f.Module) == gpu.NVPTX {
		tooLarge = tooLarge || c.Block[2] > 64 || c.Grid[0] > math.MaxInt32 || max(c.Grid[1], c.Grid[2]) > 65535
	}
	switch {
	case c.Empty() || tooLarge:
		return fmt.Sprint("no GPU runs ", c), invalidConfiguration
	case c.Shared > f.maxDynamic:
		return fmt.Sprintf("it asks for %d bytes of dynamic shared memory, and the kernel is allowed %d", c.Shared, f.maxDynamic), invalidValue
	case c.Cooperative && c.Grid.Count() > multiprocessors*f.residentBlocks(c.Block.Count(), c.Shared):
		return fmt.Sprintf("the emulated device cannot hold %v at once", c), cooperativeGridTooLarge
	}
	return "", success
}
