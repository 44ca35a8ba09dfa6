package cut

import (
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/candidate"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// planArguments removes the kernel's unused parameters.
func planArguments(best *candidate.Candidate) plan {
	k, l := know(best), best.Launch
	if !canRemoveParams(l.Module) {
		return plan{}
	}
	var edits []edit
	for i, param := range slices.Backward(l.Func().Params) {
		if !param.Used() {
			edits = append(edits, func(e *editor) {
				e.Launch.Func().RemoveParam(i)
				e.Launch.Args = slices.Delete(e.Launch.Args, i, i+1)
			})
		}
	}
	return combine(k, edits)
}

// canRemoveParams is false with typed pointers, where the annotation that marks
// a kernel spells out its parameters.
func canRemoveParams(m *ir.Module) bool {
	return !slices.ContainsFunc(m.Named("nvvm.annotations"), func(n *ir.Node) bool {
		return len(n.Fields) > 0 && n.Fields[0].Const != nil && n.Fields[0].Const.Type().IsTypedPointer()
	})
}

// A use is how the threads touched an object.
type use struct {
	inputs []trace.Span // read before they were written
	end    uint64       // of the highest byte touched
}

func (k *knowledge) uses() map[failure.Object]use {
	uses := map[failure.Object]use{}
	for id := range k.trace.Events() {
		access := k.trace.Access(id)
		for _, span := range slices.Concat(access.Reads, access.Writes) {
			u := uses[*span.Object]
			u.end = max(u.end, span.Offset+span.Size)
			if span.Initial {
				u.inputs = append(u.inputs, span)
			}
			uses[*span.Object] = u
		}
	}
	return uses
}

// planBuffers removes the buffers that no thread touches and no argument names, and
// the addresses that hold variables in the module.
func planBuffers(best *candidate.Candidate) plan {
	k := know(best)
	uses := k.uses()
	var edits []edit
	for _, b := range best.Launch.Buffers {
		_, touched := uses[failure.BufferNamed(b.Name)]
		named := slices.ContainsFunc(best.Launch.Args, func(a launch.Arg) bool { return a.Kind == launch.BufferArg && a.Buffer == b.Name })
		mayBePointedTo := k.isBlind() && b.Address != 0 && len(best.Launch.Args) > 0
		if !touched && !named && !mayBePointedTo && failure.BufferNamed(b.Name) != k.faulty {
			edits = append(edits, func(e *editor) {
				e.Launch.Buffers = slices.DeleteFunc(e.Launch.Buffers, func(other launch.Buffer) bool { return other.Name == b.Name })
				e.Launch.Textures = slices.DeleteFunc(e.Launch.Textures, func(t launch.Texture) bool { return t.Buffer == b.Name })
			})
		}
	}
	for i, g := range best.Launch.Globals {
		if g.Address != 0 {
			edits = append(edits, func(e *editor) { e.Launch.Globals[i].Address = 0 })
		}
	}
	return combine(k, edits)
}

// planBytes zeroes the bytes of buffers, globals and structs that no thread reads.
func planBytes(best *candidate.Candidate) plan {
	k, l := know(best), best.Launch
	uses := k.uses()
	onlyRead := func(data *launch.Bytes, object failure.Object) *launch.Bytes {
		var patches []launch.Patch
		for _, span := range uses[object].inputs {
			patches = append(patches, data.Cut(span.Offset, span.Size))
		}
		return launch.Zeros(data.Size()).Patched(patches...)
	}
	if k.isBlind() {
		return k.planChunks()
	}
	var edits []edit
	for i, b := range l.Buffers {
		data := onlyRead(b.Data, failure.BufferNamed(b.Name))
		if _, differs := data.FirstDifference(b.Data); differs { // each edit may cost a candidate
			edits = append(edits, func(e *editor) { e.Launch.Buffers[i].Data = data })
		}
	}
	for i, g := range l.Globals {
		data := onlyRead(g.Data, failure.Object{Storage: failure.Variable, Symbol: g.Name})
		if _, differs := data.FirstDifference(g.Data); differs {
			edits = append(edits, func(e *editor) { e.Launch.Globals[i].Data = data })
		}
	}
	for i, param := range l.Func().Params {
		if param.Attrs.ByValue() != nil {
			data := onlyRead(launch.BytesOf(l.Args[i].Bytes), failure.Object{Storage: failure.Parameter, Origin: param.Origin})
			edits = append(edits, func(e *editor) { e.Launch.Args[i].Bytes = data.Read(0, data.Size()) })
		}
	}
	return combine(k, edits)
}

// planExtents cuts buffers off behind the last byte touched, and lets go of
// fixed addresses and dynamic shared memory. The failure's own buffer keeps
// its size, which is part of the bug.
func planExtents(best *candidate.Candidate) plan {
	k := know(best)
	uses := k.uses()
	edits := []edit{func(e *editor) { e.Launch.SharedBytes = 0 }}
	for i, b := range best.Launch.Buffers {
		end := max(uses[failure.BufferNamed(b.Name)].end, 1)
		if !k.isBlind() && end < b.Data.Size() && failure.BufferNamed(b.Name) != k.faulty {
			data := b.Data.Truncated(end)
			edits = append(edits, func(e *editor) { e.Launch.Buffers[i].Data = data })
		}
		if !k.isBlind() && b.Address != 0 {
			edits = append(edits, func(e *editor) { e.Launch.Buffers[i].Address = 0 })
		}
	}
	return combine(k, edits)
}
