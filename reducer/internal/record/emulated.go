package record

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// chunkBytes is how much is copied in one step.
const chunkBytes = 4 << 20

// emulate answers what a program asks of the device itself.
func (p *process) emulate(ctx context.Context, r shim.Request) (reply shim.Reply, err error) {
	if p.fault != shim.Success {
		return shim.Reply{Code: p.fault}, nil
	}
	v := r.Values
	switch r.Operation {
	case shim.Launch:
		reply.Code, err = p.run(ctx, callOf(v))
	case shim.Allocate:
		if a := p.memory.allocate(v[0]); a == nil {
			reply.Code = shim.OutOfMemory
		} else if a.size > 0 {
			reply.Values[0] = a.address
		}
	case shim.Copy:
		reply.Code, err = p.copyMemory(v[0], v[1], v[2])
	case shim.Fill:
		reply.Code, err = p.fill(v[0], binary.LittleEndian.AppendUint64(nil, v[1])[:v[2]], v[2]*v[3])
	case shim.Symbol:
		if v[1] != 0 {
			return p.symbol(ctx, p.code.symbols[v[1]])
		}
		return p.symbol(ctx, symbol{v[0], r.Name})
	case shim.Parameter:
		return p.parameter(ctx, v[0], v[1])
	case shim.Cubin:
		var cubin []byte
		if cubin, err = p.code.cubin(ctx, v[0], v[2] != 0); err == nil && v[1] != 0 {
			_, err = p.conn.WriteAt(cubin, int64(v[1]))
		}
		reply.Values[0] = uint64(len(cubin))
	case shim.WarpSize:
		reply.Values[0], err = p.code.warpSize(ctx)
	case shim.Status:
	default:
		err = fmt.Errorf("the recording library sent the unknown request %d", r.Operation)
	}
	return reply, err
}

func (p *process) symbol(ctx context.Context, s symbol) (shim.Reply, error) {
	m, err := p.code.definition(ctx, s)
	if _, registered := p.code.shadowOf(s); registered && m == nil && err == nil {
		err = fmt.Errorf("the program holds no IR for the variable %s; %s", s.name, noIRCure)
	}
	if m == nil || m.Global(s.name) == nil {
		return shim.Reply{Code: shim.NotFound}, err
	}
	a := p.variable(m, m.Global(s.name))
	if a == nil {
		return shim.Reply{Code: shim.OutOfMemory}, nil
	}
	return shim.Reply{Values: [2]uint64{a.address, a.size}}, nil
}

// variable returns nil if the device is full.
func (p *process) variable(m *ir.Module, g *ir.Global) *allocation {
	if p.variables[g] == nil {
		layout := m.Layout()
		if a := p.memory.allocate(layout.Size(g.ValueType)); a != nil {
			a.data, _ = launch.InitialContents(layout, g)
			a.variable, p.variables[g] = g, a
		}
	}
	return p.variables[g]
}

func (p *process) parameter(ctx context.Context, function, index uint64) (shim.Reply, error) {
	m, kernel, err := p.code.kernel(ctx, function)
	if err != nil || index >= uint64(len(kernel.Params)) {
		return shim.Reply{Code: shim.InvalidValue}, err
	}
	slot := launch.Slots(m, kernel)[index]
	return shim.Reply{Values: [2]uint64{slot.Offset, slot.Size}}, nil
}

// valid is false, with a warning, for a range that is neither the host's nor inside one allocation.
func (p *process) valid(address, size uint64) bool {
	a := p.memory.find(address)
	if size == 0 || !p.memory.issued(address) && address != 0 || a != nil && size <= a.address+a.size-address {
		return true
	}
	p.keeper.warn("the program copies or sets %d bytes at %#x, which is not inside an allocation; the call fails", size, address)
	return false
}

func (p *process) copyMemory(to, from, size uint64) (shim.Code, error) {
	if !p.valid(to, size) || !p.valid(from, size) {
		return shim.InvalidValue, nil
	}
	for done := uint64(0); done < size; done += chunkBytes {
		data, err := p.load(from+done, min(chunkBytes, size-done))
		if err == nil {
			err = p.store(to+done, data)
		}
		if err != nil {
			return 0, err
		}
	}
	return shim.Success, nil
}

func (p *process) fill(to uint64, pattern []byte, size uint64) (shim.Code, error) {
	if !p.valid(to, size) {
		return shim.InvalidValue, nil
	}
	if a := p.memory.find(to); a != nil && a.data != nil && size == a.size && len(bytes.Trim(pattern, "\x00")) == 0 {
		a.data, a.changed = launch.Zeros(size), true // which costs no memory
		return shim.Success, nil
	}
	chunk := bytes.Repeat(pattern, int(min(size, chunkBytes))/len(pattern))
	for done := uint64(0); done < size; done += chunkBytes {
		if err := p.store(to+done, chunk[:min(chunkBytes, size-done)]); err != nil {
			return 0, err
		}
	}
	return shim.Success, nil
}

func (p *process) load(address, size uint64) ([]byte, error) {
	if p.memory.issued(address) {
		a := p.memory.find(address)
		return a.data.Read(address-a.address, size), nil
	}
	data := make([]byte, size)
	_, err := p.conn.ReadAt(data, int64(address))
	return data, err
}

func (p *process) store(address uint64, data []byte) error {
	if !p.memory.issued(address) {
		_, err := p.conn.WriteAt(data, int64(address))
		return err
	}
	a := p.memory.find(address)
	a.data, a.changed = a.data.Patched(launch.Patch{Offset: address - a.address, Bytes: data}), true
	for _, variable := range p.memory.pointedTo(data) {
		variable.escaped = true
	}
	return nil
}
