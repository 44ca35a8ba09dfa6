package launch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A DType is a type of element, by its name in PyTorch.
type DType string

var dtypeBytes = map[DType]uint64{
	"bool": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "int32": 4, "uint32": 4, "int64": 8, "uint64": 8,
	"float8_e4m3fn": 1, "float8_e4m3fnuz": 1, "float8_e5m2": 1, "float8_e5m2fnuz": 1,
	"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8,
}

// Size is in bytes, and 0 for an unknown type.
func (t DType) Size() uint64 { return dtypeBytes[t] }

var dtypeOfIR = map[string]DType{
	"i16": "int16", "i32": "int32", "i64": "int64", "half": "float16", "bfloat": "bfloat16", "float": "float32", "double": "float64",
}

// A Tensor says how an argument sees its buffer. Its fields are keys of launch.json.
type Tensor struct {
	DType DType    `json:"dtype,omitzero"`
	Shape []uint64 `json:"shape,omitzero"`
	// Strides are in elements. Without them, the last axis is the one that varies fastest.
	Strides []int64 `json:"strides,omitzero"`
}

const maxAxes = 64

func (t Tensor) check(field string) error {
	var known []string
	for _, dtype := range slices.Sorted(maps.Keys(dtypeBytes)) {
		known = append(known, string(dtype))
	}
	switch {
	case t.DType == "" && (t.Shape != nil || t.Strides != nil):
		return faultf(field, `has a shape or strides, and no "dtype"; give one of %s`, prose.List(known))
	case t.DType != "" && t.DType.Size() == 0:
		return faultf(field+".dtype", "%q is unknown; %s", t.DType, prose.Suggest(string(t.DType), known))
	case len(t.Shape) > maxAxes:
		return faultf(field+".shape", "%d axes are over the limit of %d", len(t.Shape), maxAxes)
	case t.Strides != nil && len(t.Strides) != len(t.Shape):
		return faultf(field+".strides", `there are %d, and "shape" has %d axes; give one for each axis, in elements`, len(t.Strides), len(t.Shape))
	}
	return nil
}

// DenseStrides returns those that a tensor has if it gives none.
func (t Tensor) DenseStrides() []int64 {
	strides, step := make([]int64, len(t.Shape)), int64(1)
	for axis, n := range slices.Backward(t.Shape) {
		strides[axis], step = step, step*int64(max(n, 1))
	}
	return strides
}

// Index returns the subscripts of the element that lies some elements behind the first.
// The axis with the longest stride may be out of range. The result is nil between two elements.
func (t Tensor) Index(element int64) []uint64 {
	strides := t.Strides
	if strides == nil {
		strides = t.DenseStrides()
	}
	var axes []int
	for axis, n := range t.Shape {
		if strides[axis] > 0 && (n > 1 || axis == 0 && strides[0] == slices.Max(strides)) {
			axes = append(axes, axis)
		}
	}
	if element < 0 || len(axes) == 0 {
		return nil
	}
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(strides[b], strides[a]) })
	index := make([]uint64, len(t.Shape))
	for _, axis := range axes {
		index[axis], element = uint64(element/strides[axis]), element%strides[axis]
		if axis != axes[0] && index[axis] >= t.Shape[axis] {
			return nil
		}
	}
	if element != 0 {
		return nil
	}
	return index
}

// A View is an argument as a tensor.
type View struct {
	Name   string
	Offset int64 // of its first element, in the buffer
	Tensor
}

// Element returns which element has a byte of the buffer. It is negative before the first.
func (v *View) Element(offset int64) int64 {
	size, distance := int64(v.DType.Size()), offset-v.Offset
	if distance < 0 {
		distance -= size - 1
	}
	return distance / size
}

// Subscript writes the element that has a byte of the buffer: "table[53, 0]", or else as the kernel would, "table + 77".
func (v *View) Subscript(offset int64) string {
	element := v.Element(offset)
	index := v.Index(element)
	switch {
	case len(v.Shape) == 0 && element >= 0:
		index = []uint64{uint64(element)}
	case element < 0:
		return fmt.Sprintf("%s - %d", v.Name, -element)
	case index == nil:
		return fmt.Sprintf("%s + %d", v.Name, element)
	}
	text := v.Name + "["
	for _, i := range index {
		text += fmt.Sprint(i, ", ")
	}
	return text[:len(text)-2] + "]"
}

// ViewOf returns the argument by which an instruction, which may be nil, reaches
// a byte of a buffer. It is nil unless the type of that argument's elements is known.
func (l *Launch) ViewOf(in *ir.Instr, buffer string, offset int64) *View {
	params, bases := l.Func().Params, basesOf(in)
	best := -1
	rank := func(i int) []int64 { // several may share one storage
		start := l.Args[i].Offset
		return []int64{truth(bases[params[i].Origin]), truth(start <= offset), -max(offset-start, start-offset)}
	}
	for i, arg := range l.Args {
		if arg.Kind == BufferArg && arg.Buffer == buffer && (best < 0 || slices.Compare(rank(i), rank(best)) > 0) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	arg := l.Args[best]
	view := &View{cmp.Or(arg.Name, SourceNameOf(params[best]), buffer), arg.Offset, arg.Tensor}
	if view.DType == "" && gpu.IsTriton(l.Func()) {
		view.DType = indexedType(params[best])
	}
	if view.DType == "" {
		return nil
	}
	return view
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// basesOf returns the parameters from which an instruction's pointers are derived.
func basesOf(in *ir.Instr) map[ir.Origin]bool {
	bases, seen := map[ir.Origin]bool{}, map[*ir.Instr]bool{nil: true}
	var visit func(*ir.Instr)
	visit = func(in *ir.Instr) {
		if seen[in] {
			return
		}
		seen[in] = true
		for _, v := range in.Operands() {
			switch v := v.(type) {
			case *ir.Param:
				bases[v.Origin] = true
			case *ir.Instr:
				if v.Type().Kind == ir.PointerType {
					visit(v)
				}
			}
		}
	}
	visit(in)
	return bases
}

// indexedType returns the type in whose steps Triton moves a pointer, or "".
// Bytes say nothing, as an optimiser counts in those too.
func indexedType(p *ir.Param) DType {
	for _, user := range p.Users() {
		if user.Op == ir.GetElementPtr && dtypeOfIR[user.Elem.String()] != "" {
			return dtypeOfIR[user.Elem.String()]
		}
	}
	return ""
}
