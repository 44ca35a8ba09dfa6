package record

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// maxBlockThreads is the limit of every NVIDIA and AMD GPU.
const maxBlockThreads = 1024

// run emulates a launch. As on a device, a fault shows in the calls that follow.
func (p *process) run(ctx context.Context, c call) (code shim.Code, err error) {
	e, _ := p.keeper.count(p.code.symbols[c.function].name)
	if c.empty() || c.block.Count() > maxBlockThreads {
		p.keeper.warn("%v: no GPU runs %v; the call fails", e, c)
		return shim.InvalidConfiguration, nil
	}
	if e.launch, err = p.snapshot(ctx, c, p.conn); err != nil {
		return 0, err
	}
	p.keeper.starting(e)
	result, err := p.execute(ctx, e.launch)
	if err == nil && result.Failure() == nil {
		err = p.adopt(e.launch, result)
	}
	switch {
	case ctx.Err() != nil && err != nil:
		p.keeper.lost(e, "interrupted while the kernel was running")
		p.fault = shim.LaunchFailed
	case err != nil:
		p.keeper.lost(e, err.Error())
		p.fault = shim.NotSupported
	case result.Failure() != nil:
		r := report.New(report.Fail)
		r.SetFailure(result.Failure(), nil)
		p.keeper.failed(e, r.Failure.Title)
		p.fault = codeOf(result.Failure().Kind)
	}
	return shim.Success, nil
}

func (p *process) execute(ctx context.Context, l *launch.Launch) (*emulator.Result, error) {
	if g := l.Module.Global("llvm.global_ctors"); g != nil && g.ValueType.Len > 0 {
		return nil, errors.New("the device code has global constructors, which --no-gpu does not run")
	}
	return emulator.Run(ctx, l, emulator.Options{Jobs: runtime.GOMAXPROCS(0)})
}

func codeOf(kind failure.Kind) shim.Code {
	switch kind {
	case failure.OutOfBounds, failure.NullPointer:
		return shim.IllegalAddress
	case failure.Misaligned:
		return shim.MisalignedAddress
	case failure.Assert:
		return shim.AssertionFailed
	}
	return shim.LaunchFailed
}

// adopt makes what a launch wrote the state of the device.
func (p *process) adopt(l *launch.Launch, result *emulator.Result) error {
	written := map[*allocation]bool{}
	for _, g := range l.Variables() {
		after := result.Contents(failure.Object{Storage: failure.Variable, Symbol: g.Name})
		if g.Keyword == "constant" || after == nil {
			continue
		}
		a := p.variable(l.Module, g)
		if a == nil {
			return fmt.Errorf("the emulated device has no room for the variable %s", g.Name)
		}
		if _, written[a] = after.FirstDifference(a.data); written[a] {
			a.data, a.changed = after, true
		}
	}
	for _, b := range l.Buffers {
		a, after := p.memory.find(b.Address), result.Contents(failure.Object{Storage: failure.Buffer, Symbol: b.Name})
		switch _, differ := after.FirstDifference(b.Data); {
		case !differ:
		case written[a]:
			return fmt.Errorf("the kernel writes the variable %s both by name and through a pointer from the host, which --no-gpu cannot follow", a.variable.Name)
		case a.data != nil:
			a.data, a.changed = after, true
		default:
			if err := p.writeBack(b, after); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeBack updates memory that lies in the process.
func (p *process) writeBack(b launch.Buffer, after *launch.Bytes) error {
	for i := range after.Pages() {
		if offset := uint64(i) * launch.PageSize; !bytes.Equal(after.Page(i), b.Data.Page(i)) {
			if err := p.store(b.Address+offset, after.Read(offset, min(launch.PageSize, after.Size()-offset))); err != nil {
				return err
			}
		}
	}
	return nil
}
