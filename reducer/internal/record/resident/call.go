package resident

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// A Call is a launch as the program asks for it.
type Call struct {
	Function    shim.Address
	Grid, Block launch.Dim
	Shared      uint64
	Stream      shim.Address
	Cooperative bool
	Cluster     launch.Dim
	// The arguments are behind an array of pointers, or else in one block among the extra options.
	Pointers, Extra shim.Address
}

// Empty reports whether the launch has no threads.
func (c Call) Empty() bool { return c.Grid.Count() == 0 || c.Block.Count() == 0 }

func (c Call) String() string {
	return fmt.Sprintf("%d x %d x %d blocks of %d x %d x %d threads", c.Grid[0], c.Grid[1], c.Grid[2], c.Block[0], c.Block[1], c.Block[2])
}

// Arguments reads the bytes of each argument.
func (c Call) Arguments(t *shim.Thread, k *Kernel) ([][]byte, error) {
	slots := launch.Slots(k.Module, k.Func)
	addresses, err := c.addresses(t, slots)
	if err != nil {
		return nil, err
	}
	args := make([][]byte, len(slots))
	for i, slot := range slots {
		args[i], err = shim.At[byte](t, addresses[i]).Slice(slot.Size)
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (c Call) addresses(t *shim.Thread, slots []launch.Slot) ([]shim.Address, error) {
	const blockOption, sizeOption = 1, 2
	if c.Extra == 0 || len(slots) == 0 {
		return shim.At[shim.Address](t, c.Pointers).Slice(uint64(len(slots)))
	}
	for at := c.Extra; ; at += 16 {
		option, err := shim.At[uint64](t, at).Get()
		if err != nil {
			return nil, err
		}
		if option == sizeOption {
			continue
		}
		if option != blockOption {
			return shim.At[shim.Address](t, c.Pointers).Slice(uint64(len(slots)))
		}
		block, err := shim.At[shim.Address](t, at+8).Get()
		var addresses []shim.Address
		for _, slot := range slots {
			addresses = append(addresses, block+shim.Address(slot.Offset))
		}
		return addresses, err
	}
}

// A Launcher is told of each launch, whichever function the program asks for it by.
type Launcher interface {
	Launch(Call) error
	// Unmodelled is told of a launch that has something which a Call cannot say.
	Unmodelled(what string) error
	Thread() *shim.Thread
}

// LaunchRows returns the rows of every function that launches one kernel.
func LaunchRows[L Launcher]() []shim.Row {
	byRuntime := func(cooperative bool) any {
		return func(l L, function shim.Address, grid, block launch.Dim, pointers shim.Address, shared uint64, stream shim.Address) error {
			return l.Launch(Call{Function: function, Grid: grid, Block: block, Shared: shared, Stream: stream, Cooperative: cooperative, Pointers: pointers})
		}
	}
	byDriver := func(cooperative bool) any {
		return func(l L, function shim.Address, gx, gy, gz, bx, by, bz, shared uint32, stream, pointers, extra shim.Address) error {
			if cooperative { // it has no such parameter
				extra = 0
			}
			return l.Launch(Call{
				Function: function, Grid: launch.Dim{gx, gy, gz}, Block: launch.Dim{bx, by, bz}, Shared: uint64(shared),
				Stream: stream, Cooperative: cooperative, Pointers: pointers, Extra: extra,
			})
		}
	}
	return []shim.Row{
		shim.On(byRuntime(false), "@LaunchKernel __cudaLaunchKernel"),
		shim.On(byRuntime(true), "@LaunchCooperativeKernel"),
		shim.On(byDriver(false), "cuLaunchKernel hipModuleLaunchKernel"),
		shim.On(byDriver(true), "cuLaunchCooperativeKernel hipModuleLaunchCooperativeKernel"),
		shim.On(func(l L, config shim.Pointer[launchConfig[uint64]], function, pointers shim.Address) error {
			return launchWith(l, config, Call{Function: function, Pointers: pointers})
		}, "@LaunchKernelExC"),
		shim.On(func(l L, config shim.Pointer[launchConfig[uint32]], function, pointers, extra shim.Address) error {
			return launchWith(l, config, Call{Function: function, Pointers: pointers, Extra: extra})
		}, "cuLaunchKernelEx"),
	}
}

// A launchConfig is the runtime's or the driver's, which differ in the width of one field.
type launchConfig[Size uint32 | uint64] struct {
	Grid, Block        launch.Dim
	Shared             Size
	Stream, Attributes shim.Address
	Count              uint32
}

type launchAttribute struct {
	ID    uint32
	_     uint32
	Value [16]uint32
}

func launchWith[Size uint32 | uint64](l Launcher, pointer shim.Pointer[launchConfig[Size]], c Call) error {
	const cooperative, cluster, programmaticEvent, completionEvent = 2, 4, 7, 12
	config, err := pointer.Get()
	if err != nil {
		return err
	}
	c.Grid, c.Block, c.Shared, c.Stream = config.Grid, config.Block, uint64(config.Shared), config.Stream
	attributes, err := shim.At[launchAttribute](l.Thread(), config.Attributes).Slice(uint64(config.Count))
	if err != nil {
		return err
	}
	for _, a := range attributes { // the others are hints, or allow an overlap
		switch a.ID {
		case cooperative:
			c.Cooperative = a.Value[0] != 0
		case cluster:
			c.Cluster = launch.Dim(a.Value[:3])
		case programmaticEvent, completionEvent:
			return l.Unmodelled("events that a launch records")
		}
	}
	return l.Launch(c)
}
