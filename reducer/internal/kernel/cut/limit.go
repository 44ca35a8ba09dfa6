package cut

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// KeepUsage cuts a launch down to what one of its own usages consists of: the
// given number of its largest variables, and the extents that it counts.
func KeepUsage(l *launch.Launch, u analysis.Usage, variables int) {
	m, kernel, kept := l.Module, l.Func(), u.Variables[:variables]
	ret := ir.NewReturn(kernel.Result)
	var body []*ir.Instr
	for _, v := range kept {
		body = append(body, pinVariable(kernel, v)...)
	}
	emptyBody(kernel, ret, body)
	keepParams(l, kept)
	if !slices.ContainsFunc(kept, func(v analysis.Variable) bool { return v.Dynamic }) {
		l.SharedBytes = 0
	}
	l.Buffers, l.Globals, l.Textures, l.Bounds = nil, nil, nil, launch.ExactBounds
	keepExtents(l, u.Name, *u.Limit)

	// These make a launch fail, so they stay only if they are what it fails.
	bounds := m.Expand(kernel.Attrs).Filter(func(a ir.Attr) bool { return u.Name.IsOwn() && strings.HasSuffix(a.Name, u.Limit.Source) })
	stripAttributes(m, kernel)
	kernel.Attrs = slices.Concat(bounds, kernel.Attrs.Without("personality"))
	if !u.Name.IsOwn() {
		dropBoundsInMetadata(m)
	}
	m.KeepLineTablesOnly()
	m.KeepOnly(l.Kernel)
	m.FilterNamed(func(list string, entry *ir.Node) bool {
		return isNeededMetadata(list, entry) || u.Name.IsOwn() && list == "nvvm.annotations"
	})
	m.Prune()
}

// dropBoundsInMetadata lets the block shrink. stripAttributes drops the bounds that are attributes.
func dropBoundsInMetadata(m *ir.Module) {
	for _, f := range m.Funcs {
		f.Attachments = f.Attachments.With(analysis.RequiredSizeAttachment, nil)
	}
	m.Metadata = slices.Clone(m.Metadata)
	for i, list := range m.Metadata {
		if list.Name != "nvvm.annotations" {
			continue
		}
		m.Metadata[i].Nodes = slices.Clone(list.Nodes)
		for j, entry := range list.Nodes {
			fields := slices.Clone(entry.Fields) // a function, then keys and values
			for k := len(fields) - 2; k > 0; k -= 2 {
				if key := fields[k].String(); strings.HasPrefix(key, "reqntid") || strings.HasPrefix(key, "maxntid") {
					fields = slices.Delete(fields, k, k+2)
					m.Metadata[i].Nodes[j] = &ir.Node{Fields: fields}
				}
			}
		}
	}
}

// pinVariable returns the instructions that keep llc from dropping or shrinking
// a variable, at the line that declares it. They are in no block yet.
func pinVariable(kernel *ir.Func, v analysis.Variable) (instrs []*ir.Instr) {
	var pin *ir.Instr
	switch zero := ir.Zero(ir.Int(8)); {
	case v.Global != nil:
		pin = ir.NewStore(zero, v.Global.Address(), 1)
	case v.Alloca != nil && v.Bytes >= 8: // an address that escapes cannot be split up
		instrs, pin = append(instrs, v.Alloca), ir.NewStore(v.Alloca, v.Alloca, 1)
	case v.Alloca != nil && v.Bytes > 0:
		instrs, pin = append(instrs, v.Alloca), ir.NewStore(zero, v.Alloca, 1)
	default:
		return nil
	}
	pin.Flags = ir.Attrs{ir.Word("volatile")}
	pin.Attachments = pin.Attachments.With("dbg", locationIn(kernel, v))
	if v.Alloca != nil {
		v.Alloca.Name, v.Alloca.Attachments = v.Name(), nil
	}
	return append(instrs, pin)
}

// locationIn returns a variable's line as a place in the kernel, or nil if it has none.
func locationIn(kernel *ir.Func, v analysis.Variable) *ir.Node {
	scope := kernel.Attachments.Get("dbg")
	file, line := v.Source()
	if scope == nil || file == nil {
		return nil
	}
	if file.Str("filename") != scope.Ref("file").Str("filename") {
		scope = &ir.Node{Kind: "DILexicalBlockFile", Fields: []ir.Field{{Key: "scope", Node: scope}, {Key: "file", Node: file}, {Key: "discriminator", Text: "0"}}}
	}
	return &ir.Node{Kind: "DILocation", Fields: []ir.Field{{Key: "line", Text: strconv.Itoa(line)}, {Key: "scope", Node: scope}}}
}

// emptyBody leaves a function one block, of the given instructions and ret.
func emptyBody(f *ir.Func, ret *ir.Instr, body []*ir.Instr) {
	entry := f.Blocks[0]
	entry.SetTerminator(ret)
	for _, in := range body {
		if in.Block == nil {
			entry.Insert(ret.Index(), in)
		} else {
			in.MoveBefore(ret)
		}
	}
	f.RemoveUnreachable()
	ir.Erase(slices.Clone(entry.Instrs[:len(entry.Instrs)-len(body)-1])...)
}

// keepParams removes all parameters but the given ones, and passes those zeros.
func keepParams(l *launch.Launch, kept []analysis.Variable) {
	kernel := l.Func()
	for i, param := range slices.Backward(slices.Clone(kernel.Params)) {
		at := slices.IndexFunc(kept, func(v analysis.Variable) bool { return v.Param == param })
		if at < 0 && canRemoveParams(l.Module) {
			kernel.RemoveParam(i)
			l.Args = slices.Delete(l.Args, i, i+1)
			continue
		}
		if l.Args[i] = (launch.Arg{Kind: l.Args[i].Kind, Bytes: make([]byte, len(l.Args[i].Bytes))}); l.Args[i].Kind == launch.BufferArg {
			l.Args[i].Kind = launch.PointerArg
		}
	}
}

func keepExtents(l *launch.Launch, name analysis.Name, limit analysis.Bound) {
	grid, block := launch.Dim{1, 1, 1}, launch.Dim{1, 1, 1}
	switch axis, hasAxis := name.Axis(); {
	case name.IsOwn(), name == analysis.Threads, name == analysis.BlockLocalBytes:
		block = l.Block
	case !hasAxis:
	case name.IsGrid():
		grid[axis] = l.Grid[axis]
		if limit.CountsThreads() {
			block[axis] = l.Block[axis]
		}
	default:
		block[axis] = l.Block[axis]
	}
	l.Grid, l.Block = grid, block
}
