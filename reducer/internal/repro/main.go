package repro

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// Each @ stands for the runtime's prefix.
const (
	zerosHelper = "char *zeros(size_t size) { char *p; @Malloc(&p, size); @Memset(p, 0, size); return p; }\n"
	putHelper   = "template <class T> void put(char *to, T value) { @Memcpy(to, &value, sizeof value, @MemcpyHostToDevice); }\n"
)

// A setUp is the statements of main.
type setUp struct {
	*writer
	lines []string
	// starts has the name of each object in main. A struct that was passed by value lies in device memory.
	starts map[failure.Object]string
}

func (s *setUp) say(format string, args ...any) {
	s.lines = append(s.lines, "  "+fmt.Sprintf(strings.ReplaceAll(format, "@", s.prefix), args...)+"\n")
}

func (w *writer) main(kernel string, t *trace.Trace) string {
	l, s := w.launch, &setUp{writer: w, starts: map[failure.Object]string{}}
	w.taken, w.numbered = map[string]bool{kernel: true}, map[string]int{} // the kernel's names are out of scope
	for _, v := range w.variables {
		w.taken[v.text] = true
	}
	for _, b := range l.Buffers {
		s.allocate(failure.BufferNamed(b.Name), l.Label(b.Name), b.Data, b.State)
	}
	var args []string
	for i, p := range l.Func().Params {
		args = append(args, s.argument(p, l.Args[i]))
	}
	s.putInputs(t)
	if w.isOpenMP() {
		s.launchRegion(kernel, args)
		return openMPHelpers + "\nint main() {\n" + strings.Join(s.lines, "") + "}\n"
	}
	for _, b := range l.Buffers {
		if b.State == launch.Freed {
			s.say("@Free(%s);", s.starts[failure.BufferNamed(b.Name)])
		}
	}
	configuration := extent(l.Grid) + ", " + extent(l.Block)
	if l.SharedBytes > 0 {
		configuration += fmt.Sprint(", ", l.SharedBytes)
	}
	s.say("%s<<<%s>>>(%s);", kernel, configuration, strings.Join(args, ", "))
	s.say("@Error_t status = @DeviceSynchronize();")
	s.say(`printf("%%s\n", @GetErrorString(status));`)
	s.say("return status != @Success%s;", s.checkResult(t))
	text, helpers := "int main() {\n"+strings.Join(s.lines, "")+"}\n", ""
	for _, helper := range [][2]string{{" zeros(", zerosHelper}, {"  put<", putHelper}} {
		if strings.Contains(text, helper[0]) {
			helpers += strings.ReplaceAll(helper[1], "@", w.prefix)
		}
	}
	return strings.TrimPrefix(helpers+"\n"+text, "\n")
}

func extent(d launch.Dim) string {
	if d[1] == 1 && d[2] == 1 {
		return fmt.Sprint(d[0])
	}
	return fmt.Sprintf("dim3(%d, %d, %d)", d[0], d[1], d[2])
}

func (s *setUp) allocate(object failure.Object, wish string, data *launch.Bytes, state launch.State) {
	name := s.fresh(wish)
	s.starts[object] = name
	switch {
	case state == launch.OnHost:
		s.say("static char %s[%d]; // the host's", name, data.Size())
	case isUnwritten(data) && s.isOpenMP():
		s.say("char *%s = allocate(%d); // not cleared", name, data.Size())
	case isUnwritten(data):
		s.say("char *%s; @Malloc(&%[1]s, %d); // not cleared", name, data.Size())
	default:
		s.say("char *%s = zeros(%d);", name, data.Size())
	}
}

func (s *setUp) argument(p *ir.Param, arg launch.Arg) string {
	declared := s.values[p]
	switch {
	case arg.Kind == launch.BufferArg:
		return s.address(failure.BufferNamed(arg.Buffer), arg.Offset).as(declared.typ).text
	case p.Attrs.ByValue() != nil:
		object := failure.Object{Storage: failure.Parameter, Origin: p.Origin}
		s.allocate(object, declared.text, launch.BytesOf(arg.Bytes), launch.Live)
		return s.address(object, 0).as(declared.typ).text
	case arg.Kind == launch.BytesArg:
		s.refuse("its argument %s is no single number", prose.Code(declared.text))
		return ""
	}
	return s.number(p.Type(), arg.Bits).as(declared.typ).text
}

func (s *setUp) address(object failure.Object, offset int64) expression {
	e := expression{text: s.starts[object], typ: bytePointer}
	if offset == 0 {
		return e
	}
	return infix(e, "+", expression{text: fmt.Sprint(offset)}, bytePointer)
}

// number is literal, except for the address of a buffer, which the program chooses anew.
func (s *setUp) number(t *ir.Type, bits uint64) expression {
	for _, b := range s.launch.Buffers {
		if b.Address != 0 && s.layout.Size(t) == 8 && bits-b.Address <= b.Data.Size() {
			return s.address(failure.BufferNamed(b.Name), int64(bits-b.Address)).as(s.typeOf(t))
		}
	}
	return s.literal(t, bits)
}

// putInputs writes what the kernel reads of its input, each value in the type in which it is read.
func (s *setUp) putInputs(t *trace.Trace) {
	type place struct {
		object failure.Object
		offset uint64
	}
	done := map[place]bool{}
	for id, e := range t.Events() {
		for _, read := range t.Access(id).Reads {
			data := s.contents(*read.Object)
			if !read.Initial || data == nil || done[place{*read.Object, read.Offset}] {
				continue
			}
			done[place{*read.Object, read.Offset}] = true
			piece := e.Instr.Type().Scalar()
			if e.Instr.Op == ir.Call || piece.Kind != ir.IntType && piece.Kind != ir.FloatType && piece.Kind != ir.PointerType {
				piece = ir.Int(8 * int(min(read.Size&-read.Size, 8)))
			}
			for at := read.Offset; at < read.Offset+read.Size && len(s.lines) <= maxLines; at += s.layout.Size(piece) {
				s.put(*read.Object, data, at, piece)
			}
		}
	}
}

func (s *setUp) put(object failure.Object, data *launch.Bytes, at uint64, t *ir.Type) {
	size := min(s.layout.Size(t), 8)
	bits := wordOf(data.Read(at, size))
	if bits == 0 && !isUnwritten(data) || data.UnwrittenIn(launch.Range{Offset: at, Size: size}, 1) != nil {
		return
	}
	if s.starts[object] == "" { // a variable
		s.starts[object] = s.fresh(s.variables[object.Symbol].text + "_on_device")
		s.say("char *%s; @GetSymbolAddress((void **)&%[1]s, %s);", s.starts[object], s.variables[object.Symbol].text)
	}
	const width = 120
	form := "put<%s>(%s, %s);"
	if s.isOpenMP() {
		form = "put(%s, %s, %s);"
	}
	text, last := fmt.Sprintf(form, s.typeOf(t), s.address(object, int64(at)).text, s.number(t, bits).text), &s.lines[len(s.lines)-1]
	if strings.HasPrefix(*last, "  put") && len(*last)+len(text) < width {
		*last = strings.TrimSuffix(*last, "\n") + " " + text + "\n"
	} else {
		s.say("%s", text)
	}
}

func isUnwritten(data *launch.Bytes) bool {
	return data.UnwrittenIn(launch.Range{Size: data.Size()}, 1) != nil
}

func wordOf(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// contents returns what an object holds when the launch starts, or nil if main has no say in that.
func (s *setUp) contents(object failure.Object) *launch.Bytes {
	l := s.launch
	switch object.Storage {
	case failure.Buffer:
		return l.Buffer(object.Symbol).Data
	case failure.Parameter:
		return launch.BytesOf(l.Args[slices.IndexFunc(l.Func().Params, func(p *ir.Param) bool { return p.Origin == object.Origin })].Bytes)
	case failure.Variable:
		if s.variables[object.Symbol].text == "" { // the text of an assertion
			return nil
		}
		if i := slices.IndexFunc(l.Globals, func(g launch.Global) bool { return g.Name == object.Symbol }); i >= 0 && l.Globals[i].Data != nil {
			return l.Globals[i].Data
		}
		data, complete := launch.InitialContents(s.layout, l.Module.Global(object.Symbol))
		if !complete {
			s.refuse("%s holds an address", prose.Code(object.Symbol))
		}
		return data
	}
	return nil
}

// checkResult prints the last value that the kernel stores where something else is expected, and returns the test of that.
func (s *setUp) checkResult(t *trace.Trace) string {
	for id := trace.ID(t.Len() - 1); id >= 0 && s.kind == failure.WrongResult; id-- {
		in, write := t.Event(id).Instr, t.Access(id).Write
		if in.Op != ir.Store || !write.In(failure.Buffer) || write.Size > 8 || s.launch.Buffer(write.Object.Symbol).Expect == nil {
			continue
		}
		expected := wordOf(s.launch.Buffer(write.Object.Symbol).Expect.Read(write.Offset, write.Size))
		if t.Value(id) == (emulator.Value{Bits: expected}) {
			continue
		}
		right := s.literal(in.Operand(0).Type(), expected)
		s.say("%s got; @Memcpy(&got, %s, sizeof got, @MemcpyDeviceToHost);", right.typ, s.address(*write.Object, int64(write.Offset)).text)
		s.say(`printf("got %%.17g, expected %%.17g\n", (double)got, (double)%s);`, right.text)
		return " || got != " + right.text
	}
	if s.kind == failure.WrongResult {
		s.refuse("no plain store writes its wrong result")
	}
	return ""
}
