package vm

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

func allows(t launch.Tolerance, f *arith.Format, got, want uint64) bool {
	x, y := f.Decode(got), f.Decode(want)
	switch {
	case f.Bits >= 32 && (f.IsSubnormal(got) || f.IsSubnormal(want)): // more likely an integer beside the floats
		return false
	case math.IsNaN(x) || math.IsNaN(y):
		return math.IsNaN(x) && math.IsNaN(y)
	}
	return !math.IsInf(y, 0) && math.Abs(x-y) <= t.Absolute+t.Relative*math.Abs(y)
}

// firstDifference returns the offset of the first element that is out of tolerance.
func firstDifference(t launch.Tolerance, f *arith.Format, got, want *launch.Bytes) (offset uint64, differ bool) {
	if f == nil || t == (launch.Tolerance{}) {
		return got.FirstDifference(want)
	}
	for i := range got.Pages() {
		if bytes.Equal(got.Page(i), want.Page(i)) {
			continue
		}
		start, size := uint64(i)*pageSize, uint64(f.Bits/8)
		n := min(pageSize, got.Size()-start)
		ours, theirs := got.Read(start, n), want.Read(start, n)
		for at := uint64(0); at < n; at += size {
			width := min(size, n-at)
			if x, y := get(ours[at:], width), get(theirs[at:], width); x != y && (width < size || !allows(t, f, x, y)) {
				return start + at, true
			}
		}
	}
	return 0, false
}

func (r *Result) isWrong() bool {
	return len(r.Failures) > 0 && r.Failure().Kind == failure.WrongResult
}

// compare holds each buffer against its expected contents.
func (r *Result) compare(l *launch.Launch, t launch.Tolerance) {
	for _, b := range l.Buffers {
		if b.Expect == nil {
			continue
		}
		r.Compared++
		obj := r.object(failure.BufferNamed(b.Name))
		got := obj.contents()
		offset, differ := firstDifference(t, r.floatsOf(b), got, b.Expect)
		if !differ {
			continue
		}
		n := min(8, got.Size()-offset)
		f := &failure.Failure{
			Kind: failure.WrongResult, Object: obj.Object, ObjectName: b.Name, ObjectSize: got.Size(), Offset: int64(offset),
			Message: fmt.Sprintf("% x instead of % x", got.Read(offset, n), b.Expect.Read(offset, n)),
		}
		f.View = r.viewOf(b, f.Offset)
		if f.View != nil {
			size := f.View.DType.Size()
			start := offset - offset%size
			size = min(size, got.Size()-start)
			f.Message = Spell(f.View.DType, got.Read(start, size)) + " instead of " + Spell(f.View.DType, b.Expect.Read(start, size))
		}
		r.Failures = append(r.Failures, f)
	}
}

// viewOf is Launch.ViewOf, but for Triton it goes by what was stored where no type is declared.
func (r *Result) viewOf(b launch.Buffer, offset int64) *launch.View {
	view := r.machine.launch.ViewOf(nil, b.Name, offset)
	if view != nil || !r.machine.triton {
		return view
	}
	for dtype, format := range floatTypes {
		if format == r.floatsOf(b) {
			return &launch.View{Name: r.machine.launch.Label(b.Name), Tensor: launch.Tensor{DType: dtype}}
		}
	}
	return nil
}

// floatsOf returns the format of a buffer's numbers: as its arguments declare, or else as the kernel has stored them.
func (r *Result) floatsOf(b launch.Buffer) *arith.Format {
	for _, arg := range r.machine.launch.Args {
		if arg.Buffer == b.Name && arg.DType != "" {
			return floatTypes[arg.DType]
		}
	}
	return r.object(failure.BufferNamed(b.Name)).floats
}

// FirstDifference holds what another machine left in a buffer against its
// expected contents. This run tells what type of number the buffer holds.
func (r *Result) FirstDifference(b launch.Buffer, got *launch.Bytes, t launch.Tolerance) (offset uint64, differ bool) {
	return firstDifference(t, r.floatsOf(b), got, b.Expect)
}

// approximated matches the functions and the assembly whose last bits are each device's own.
var approximated = regexp.MustCompile(`approx|^(llvm\.(amdgcn\.)?|__nv_(fast_)?|__ocml_(native_)?)?` +
	`(a?(sin|cos|tan|sincos)(h|2|pi)?|exp(2|10|m1)?|log(2|10|1p)?|pow[in]?|erf\w*|[lt]gamma|r?cbrt|r?hypot|rsq(rt)?|rcp|fdivide)f?([._]|$)`)

// approximationError is generous for a few such functions in a row.
var approximationError = launch.Tolerance{Absolute: 1e-6, Relative: 1e-4}

// requireReproducible gives up on a result that differs from the expected one by
// no more than an approximate function in the kernel would explain.
func (r *Result) requireReproducible(l *launch.Launch, given launch.Tolerance) error {
	if given != (launch.Tolerance{}) || !r.isWrong() {
		return nil
	}
	call, what := firstApproximation(l), "products that may be fused"
	if call != nil {
		what = cmp.Or(call.Callee(), "approximate PTX")
	}
	call = cmp.Or(call, firstFusable(l))
	if call == nil {
		return nil
	}
	lenient := Result{machine: r.machine}
	lenient.compare(l, approximationError)
	if len(lenient.Failures) > 0 {
		return nil
	}
	return &UnknownError{At: call.Location(), Reason: fmt.Sprintf(
		"%s differs from its expected contents only slightly; give a tolerance, as the emulator does not reproduce a device's last bits for %s",
		r.Failure().ObjectName, what)}
}

func firstApproximation(l *launch.Launch) *ir.Instr {
	used := l.Module.Reachable(l.Kernel)
	for in := range l.Module.Instrs() {
		if in.Op != ir.Call || !used[in.Block.Func.Name] {
			continue
		}
		name := in.Callee()
		if asm, ok := in.Operand(0).(*ir.Const); ok && asm.Kind == ir.AsmConst {
			name, _ = asm.Assembly()
		} else if f := l.Module.Func(name); f == nil || len(f.Blocks) > 0 {
			continue
		}
		if approximated.MatchString(name) {
			return in
		}
	}
	return nil
}
