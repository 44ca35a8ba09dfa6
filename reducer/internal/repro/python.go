package repro

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// PythonName is that of the reproducer of a Triton launch.
const PythonName = "repro.py"

const (
	maxAssignments = 16       // to one storage; with more, it is read from a file
	maxFileBytes   = 64 << 20 // of such a file
)

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

type pythonWriter struct {
	launch *launch.Launch
	file   *File
	text   strings.Builder
}

// WritePython returns a script that calls the original kernel of a Triton launch, on
// the fewest programs and inputs with which the emulator has seen it fail as it did.
func WritePython(ctx context.Context, original *launch.Launch, tolerance launch.Tolerance, title string) (*File, error) {
	call := original.Triton
	if call == nil {
		return nil, errors.New("the case does not say how Python called the kernel, as those of `gpu-reduce record` do")
	}
	l, f, err := withFewestInputs(ctx, original, tolerance)
	if err != nil {
		return nil, err
	}
	w := &pythonWriter{launch: l, file: &File{Name: PythonName, Inputs: map[string][]byte{}}}
	w.printf("# %s\n# gpu-reduce record --no-gpu --arch %s -- python %s\n", comment(strings.ReplaceAll(title, "`", "")), comment(call.Arch), PythonName)
	w.printf("# A GPU may let this pass unless a sanitizer is on.\n%s\n\n", call.Source)
	firstUse := func(b launch.Buffer) int {
		return slices.IndexFunc(l.Args, func(arg launch.Arg) bool { return arg.Buffer == b.Name })
	}
	for _, b := range slices.SortedStableFunc(slices.Values(l.Buffers), func(a, b launch.Buffer) int { return firstUse(a) - firstUse(b) }) {
		if err := w.storage(b); err != nil {
			return nil, err
		}
	}
	for _, arg := range l.Args {
		if arg.Kind == launch.PointerArg && identifier.MatchString(arg.Name) && !strings.HasSuffix(arg.Name, "_scratch") {
			return nil, fmt.Errorf("%s is no tensor with elements", prose.Code(arg.Name))
		}
	}
	grid := []uint32{l.Grid[0] / max(l.Cluster[0], 1), l.Grid[1], l.Grid[2]}
	for len(grid) > 1 && grid[len(grid)-1] == 1 {
		grid = grid[:len(grid)-1]
	}
	w.printf("%s[%s](%s)\ntorch.cuda.synchronize()\n", call.Function, tuple(grid), call.Arguments)
	if f.Kind == failure.WrongResult && f.View != nil {
		size := f.View.DType.Size()
		right := literal(f.View.DType, l.Buffer(f.Object.Symbol).Expect.Read(uint64(f.Offset)/size*size, size))
		w.printf("got = %s.item()\ntorch.testing.assert_close(got, type(got)(%s), atol=%v, rtol=%v)\n",
			w.element(f.Object.Symbol, uint64(f.Offset)), right, l.Tolerance.Absolute, l.Tolerance.Relative)
	}
	w.file.Text = w.text.String()
	return w.file, nil
}

func (w *pythonWriter) printf(format string, args ...any) { fmt.Fprintf(&w.text, format, args...) }

func tuple[T uint32 | uint64 | int64](numbers []T) string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
	if len(numbers) == 1 {
		text += ","
	}
	return "(" + text + ")"
}

// viewsOf returns the arguments that point into a buffer. One without a shape reaches to its end.
func (w *pythonWriter) viewsOf(b *launch.Buffer) (views []launch.View) {
	for _, arg := range w.launch.Args {
		if arg.Kind != launch.BufferArg || arg.Buffer != b.Name {
			continue
		}
		v := launch.View{Name: arg.Name, Offset: arg.Offset, Tensor: arg.Tensor}
		if len(v.Shape) == 0 && v.DType != "" {
			v.Shape, v.Strides = []uint64{(b.Data.Size() - uint64(v.Offset)) / v.DType.Size()}, nil
		}
		if v.Strides == nil {
			v.Strides = v.DenseStrides()
		}
		views = append(views, v)
	}
	return views
}

// fills reports whether a view is all of a buffer, in the usual order.
func fills(v launch.View, b *launch.Buffer) bool {
	return v.Offset == 0 && slices.Equal(v.Strides, v.DenseStrides()) && v.Shape[0]*uint64(v.Strides[0])*v.DType.Size() == b.Data.Size()
}

// storageName is that of the tensor that has all of a buffer.
func (w *pythonWriter) storageName(b *launch.Buffer) string {
	views := w.viewsOf(b)
	if fills(views[0], b) {
		return views[0].Name
	}
	return views[0].Name + "_storage"
}

// storage makes a buffer and its views.
func (w *pythonWriter) storage(b launch.Buffer) error {
	views := w.viewsOf(&b)
	if len(views) == 0 || strings.HasSuffix(b.Name, "_scratch") {
		return nil
	}
	dtype := views[0].DType
	for _, v := range views {
		if dtype == "" || v.DType != dtype || !identifier.MatchString(v.Name) || b.Data.Size()%dtype.Size() != 0 || v.Offset < 0 {
			return fmt.Errorf("%s is no tensor with a name and one type of element", prose.Code(b.Name))
		}
	}
	name, shape := w.storageName(&b), []uint64{b.Data.Size() / dtype.Size()}
	if name == views[0].Name {
		shape, views = views[0].Shape, views[1:]
	}
	assignments := w.assignments(&b, dtype)
	switch {
	case len(assignments) <= maxAssignments:
		w.printf("%s = torch.zeros(%s, dtype=torch.%s, device=\"cuda\")\n", name, tuple(shape), dtype)
	case b.Data.Size() > maxFileBytes:
		return fmt.Errorf("it needs most of the %s of %s", prose.Count(b.Data.Size(), "byte"), prose.Code(b.Name))
	default:
		file := fmt.Sprintf("repro-%d.bin", len(w.file.Inputs)+1)
		if len(w.file.Inputs) == 0 {
			w.printf("import pathlib\n")
		}
		w.file.Inputs[file], assignments = b.Data.Read(0, b.Data.Size()), nil
		w.printf("%s = torch.frombuffer(bytearray(pathlib.Path(__file__).with_name(%q).read_bytes()), dtype=torch.%s).to(\"cuda\").reshape(%s)\n", name, file, dtype, tuple(shape))
	}
	for _, v := range views {
		w.printf("%s = %s.as_strided(%s, %s, %d)\n", v.Name, name, tuple(v.Shape), tuple(v.Strides), uint64(v.Offset)/dtype.Size())
	}
	w.printf("%s", strings.Join(assignments, ""))
	return nil
}

// assignments sets the elements that are not zero. It stops once there are too many.
func (w *pythonWriter) assignments(b *launch.Buffer, dtype launch.DType) (lines []string) {
	size := dtype.Size()
	for page := range b.Data.Pages() {
		for i, element := range slices.Collect(slices.Chunk(b.Data.Page(page), int(size))) {
			if bytes.Count(element, []byte{0}) == len(element) {
				continue
			}
			lines = append(lines, fmt.Sprintf("%s = %s\n", w.element(b.Name, uint64(page)*launch.PageSize+uint64(i)*size), literal(dtype, element)))
			if len(lines) > maxAssignments {
				return lines
			}
		}
	}
	return lines
}

// element writes the element that has a byte of a buffer, by the first view that has it.
func (w *pythonWriter) element(buffer string, offset uint64) string {
	b := w.launch.Buffer(buffer)
	views := w.viewsOf(b)
	for _, v := range views {
		index, inside := v.Index(v.Element(int64(offset))), true
		for axis, i := range index {
			inside = inside && i < v.Shape[axis]
		}
		if index != nil && inside {
			return v.Subscript(int64(offset))
		}
	}
	return fmt.Sprintf("%s.view(-1)[%d]", w.storageName(b), offset/views[0].DType.Size())
}

func literal(dtype launch.DType, element []byte) string {
	text := emulator.Spell(dtype, element)
	if text == "NaN" || strings.HasSuffix(text, "Inf") || text == "-0" {
		return fmt.Sprintf("float(%q)", strings.ToLower(text))
	}
	return text
}
