package launch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// NameBuffers names nameless buffers, each after the first parameter that points into it
// or else as the host does, and binds the arguments, given as a driver gets them.
// The buffers must have addresses. Without hostName, only debug information
// counts: the names of a stored recording are part of signatures.
func (l *Launch) NameBuffers(args [][]byte, hostName func(address uint64) string) {
	paramName := SourceNameOf
	if hostName == nil {
		paramName, hostName = func(p *ir.Param) string { return ir.VariableName(p) }, func(uint64) string { return "" }
	}
	params := l.Func().Params
	taken := map[string]bool{"": true}
	for _, b := range l.Buffers {
		taken[b.Name] = true
	}
	name := func(b *Buffer, wishes ...string) {
		for _, wish := range wishes {
			if b.Name == "" && !taken[wish] {
				b.Name, taken[wish] = wish, true
			}
		}
	}
	for i, p := range params {
		for j := range l.Buffers {
			if b := &l.Buffers[j]; KindOf(p) == PointerArg && ArgOf(p, args[i], nil).Bits-b.Address < b.Data.Size() {
				name(b, paramName(p))
				if b.Name == "" {
					name(b, hostName(b.Address), fmt.Sprintf("arg%d", i))
				}
			}
		}
	}
	for j := range l.Buffers {
		name(&l.Buffers[j], hostName(l.Buffers[j].Address))
		for n := j; l.Buffers[j].Name == ""; n++ {
			name(&l.Buffers[j], fmt.Sprintf("allocation%d", n))
		}
	}
	l.Args = nil
	for i, p := range params {
		l.Args = append(l.Args, ArgOf(p, args[i], l.Buffers))
	}
}

// NameParams gives the kernel's nameless parameters the names of their arguments.
func (l *Launch) NameParams() {
	for i, p := range l.Func().Params {
		if l.Args[i].Name != "" && source.IsMadeUp(p.Name) {
			p.Name = l.Args[i].Name
		}
	}
}

// SourceNameOf returns a parameter's name, unless that is ours or the compiler's.
func SourceNameOf(p *ir.Param) string {
	name := cmp.Or(ir.VariableName(p), p.Name)
	if source.IsMadeUp(name) || strings.Contains(name, ".") {
		return ""
	}
	return name
}

// Label returns what to call a buffer. One that was stored as "arg2" goes by its parameter.
func (l *Launch) Label(buffer string) string {
	if !source.IsMadeUp(buffer) {
		return buffer
	}
	for i, p := range l.Func().Params {
		if i < len(l.Args) && l.Args[i].Buffer == buffer && SourceNameOf(p) != "" {
			return SourceNameOf(p)
		}
	}
	return buffer
}

// Unpinned returns the launch with its buffers free to move, which lets a device
// put them against guard pages, unless anything in it looks like their address.
func (l *Launch) Unpinned() *Launch {
	isOdd := func(b Buffer) bool { return b.Address%16 != 0 && b.State == Live } // which Triton compiles for
	if l.NeedsAddresses() || gpu.IsTriton(l.Func()) && slices.ContainsFunc(l.Buffers, isOdd) {
		return l
	}
	free := *l
	free.Buffers = slices.Clone(l.Buffers)
	for i := range free.Buffers {
		free.Buffers[i].Address = 0
	}
	return &free
}

// NeedsAddresses reports whether memory or an argument seems to point at a placed buffer.
func (l *Launch) NeedsAddresses() bool {
	// A pointer may lie outside its object, as that to an array section a[n:m] does.
	return l.pointsInto(l.Buffers, 1<<30)
}

// NeedsVariableAddresses reports the same of placed variables, which no driver can put where they were.
func (l *Launch) NeedsVariableAddresses() bool {
	var variables []Buffer
	for _, g := range l.Globals {
		variables = append(variables, Buffer{Address: g.Address, Data: g.Data})
	}
	return l.pointsInto(variables, 0)
}

func (l *Launch) pointsInto(objects []Buffer, reach uint64) bool {
	low, high := uint64(math.MaxUint64), uint64(0)
	for _, b := range objects {
		if b.Address != 0 {
			low, high = min(low, b.Address-min(b.Address, reach)), max(high, b.Address+b.Data.Size()+reach)
		}
	}
	if high == 0 {
		return false
	}
	holdsAddress := func(data []byte) bool {
		for ; len(data) >= 8; data = data[1:] { // a packed struct need not align it
			word := binary.LittleEndian.Uint64(data)
			if word >= low && word <= high && slices.ContainsFunc(objects, func(b Buffer) bool { return word-b.Address+reach <= b.Data.Size()+2*reach }) {
				return true
			}
		}
		return false
	}
	var contents []*Bytes
	for _, b := range l.Buffers {
		if contents = append(contents, b.Data); b.Expect != nil {
			contents = append(contents, b.Expect)
		}
	}
	for _, g := range l.Globals {
		contents = append(contents, g.Data)
	}
	for _, arg := range l.Args {
		contents = append(contents, BytesOf(arg.Bytes), BytesOf(binary.LittleEndian.AppendUint64(nil, arg.Bits)))
	}
	for _, data := range contents {
		for i := range data.Pages() {
			seam := uint64(i) * PageSize
			if holdsAddress(data.Page(i)) || i > 0 && holdsAddress(data.Read(seam-7, min(14, data.Size()-seam+7))) {
				return true
			}
		}
	}
	return false
}
