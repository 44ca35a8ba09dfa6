package cudart

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

var oneThread = resident.Call{Grid: launch.Dim{1, 1, 1}, Block: launch.Dim{1, 1, 1}}

// variable returns the memory of a variable that the host asks for.
func (t *thread) variable(s resident.Symbol) (*resident.Allocation, error) {
	v, err := t.code.Variable(t.ctx, s)
	if err := cmp.Or(err, t.placeManaged(s.Module)); err != nil {
		return nil, err
	}
	return t.loadedCopy(v, t.device)
}

func (t *thread) loadedCopy(v *resident.Variable, d *device) (*resident.Allocation, error) {
	if err := t.loadOn(d, v.Unit, v.Module); err != nil {
		return nil, err
	}
	return t.memory.Holding(v, d.ordinal), nil
}

// loadOn does a loader's work, once: it gives each variable its address and contents, and runs the constructors.
func (t *thread) loadOn(d *device, unit *resident.Unit, m *ir.Module) error {
	if d.loaded[m] {
		return nil
	}
	d.loaded[m] = true
	var placed []launch.Global
	var unlinked []*resident.Allocation
	for _, g := range m.Globals {
		if !launch.InDeviceMemory(g) || strings.HasPrefix(g.Name, "llvm.") {
			continue
		}
		v := &resident.Variable{Unit: unit, Module: m, Global: g}
		a := t.memory.Holding(v, d.ordinal)
		if a == nil {
			start, err := t.arena.reserve(v.Size())
			if err != nil {
				return unmodelled("a variable as large as " + g.Name)
			}
			contents, complete := v.InitialContents()
			a = &resident.Allocation{Address: start, Size: v.Size(), Device: d.ordinal, Variable: v, Data: contents}
			t.memory.Add(a)
			if !complete {
				unlinked = append(unlinked, a)
			}
		}
		placed = append(placed, launch.Global{Name: g.Name, Address: uint64(a.Address)})
	}
	if err := resolve(m, placed, unlinked); err != nil {
		return err
	}
	return t.construct(d, unit, m)
}

// resolve fills in the addresses that initialisers hold.
func resolve(m *ir.Module, placed []launch.Global, variables []*resident.Allocation) error {
	if len(variables) == 0 {
		return nil
	}
	kernels := m.Kernels()
	if len(kernels) == 0 {
		return unmodelled("addresses in the initialisers of a module without kernels")
	}
	linked, err := emulator.Initialise(&launch.Launch{Module: m, Kernel: kernels[0].Name, Grid: oneThread.Grid, Block: oneThread.Block, Globals: placed})
	if err != nil {
		return unmodelled("this module's variables: " + err.Error())
	}
	for _, a := range variables {
		a.Data = linked.Contents(variableNamed(a.Variable.Global.Name))
	}
	return nil
}

// construct runs each constructor as a launch of one thread, which is not among the program's.
func (t *thread) construct(d *device, unit *resident.Unit, m *ir.Module) error {
	for _, f := range gpu.Constructors(m) {
		k := &resident.Kernel{Unit: unit, Module: m, Func: f}
		l, err := t.memory.Call(k, oneThread, nil, d.ordinal, t.client)
		if err != nil {
			return err
		}
		result, err := t.emulate(k, l, d)
		if err != nil {
			return unmodelled(fmt.Sprintf("the constructor %s: %v", f.Name, err))
		}
		if result.Failure() != nil {
			r := report.New(report.Fail)
			r.SetFailure(result.Failure(), nil)
			return unmodelled("a constructor that fails: " + r.Failure.Title)
		}
	}
	return nil
}
