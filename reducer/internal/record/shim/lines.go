package shim

import (
	"debug/dwarf"
	"debug/elf"
	"path"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Stack is the calls that a thread was in, innermost first. It stays readable after its process has ended.
type Stack struct {
	returns []Address
	mapped  []mapping
}

// A mapping is a file that a process has loaded.
type mapping struct {
	base  Address
	lines *lineTable
}

// Stack returns where the program made the call.
func (r *Request) Stack() Stack {
	const deepest = 48
	t, p := r.thread, r.thread.Process
	if r.stack.returns != nil {
		return r.stack
	}
	r.stack = Stack{[]Address{r.Caller}, p.mapped}
	if p.stackBuffer == 0 {
		p.stackBuffer, _ = t.Allocate(8 * deepest) // without it, the caller alone will do
	}
	depth, err := t.libc(libcBacktrace, uint64(p.stackBuffer), deepest*uint64(min(p.stackBuffer, 1)))
	if err != nil {
		return r.stack
	}
	returns, _ := At[Address](t, p.stackBuffer).Slice(uint64(min(uint32(depth), deepest)))
	if i := slices.Index(returns, r.Caller); i >= 0 {
		r.stack.returns = returns[i:]
	}
	if r.Name == Fault { // which is at its instruction, not behind it
		r.stack.returns[0]++
	}
	return r.stack
}

// Line returns the innermost place that is the user's. Without debug information it has only a function.
func (s Stack) Line() ir.Location {
	var frames []ir.Location
	for _, address := range s.returns {
		frames = append(frames, s.framesAt(address)...)
		if at := gpu.UserFrame(frames); at.Line != 0 && !gpu.IsToolkitFile(at.File) {
			return at
		}
	}
	return gpu.UserFrame(frames)
}

// Frames returns every place, innermost first.
func (s Stack) Frames() (frames []ir.Location) {
	for _, address := range s.returns {
		frames = append(frames, s.framesAt(address)...)
	}
	return frames
}

func (s Stack) framesAt(returnAddress Address) []ir.Location {
	for _, m := range slices.Backward(s.mapped) {
		if found := m.lines.framesAt(uint64(returnAddress - 1 - m.base)); found != nil {
			return found
		}
	}
	return nil
}

// Defines reports whether a file that the stack has a frame with lines in defines a symbol.
func (s Stack) Defines(name string) bool {
	for _, address := range s.returns {
		for _, m := range s.mapped {
			frames := m.lines.framesAt(uint64(address - 1 - m.base))
			if len(frames) > 0 && !gpu.IsToolkitFile(frames[0].File) && m.lines.data != nil &&
				slices.ContainsFunc(m.lines.symbols, func(s elf.Symbol) bool { return s.Name == name && s.Section != elf.SHN_UNDEF }) {
				return true
			}
		}
	}
	return false
}

// A lineTable reads the debug information of a file once it is asked.
type lineTable struct {
	path string

	mu       sync.Mutex
	segments []elf.ProgHeader // nil until the file has been opened
	opened   bool             // for its symbols and lines too
	symbols  []elf.Symbol
	data     *dwarf.Data
	frames   map[uint64][]ir.Location
}

// framesAt returns the place of an instruction and the calls that were inlined
// around it, or nil if the address is not the file's.
func (t *lineTable) framesAt(pc uint64) []ir.Location {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.frames[pc] != nil || !t.open(pc) {
		return t.frames[pc]
	}
	frames := t.readFrames(pc)
	if frames == nil {
		frames = make([]ir.Location, 1)
	}
	if i := slices.IndexFunc(t.symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_FUNC && pc-s.Value < s.Size }); i >= 0 {
		for j := range frames {
			frames[j].Function = t.symbols[i].Name
		}
	}
	t.frames[pc] = frames
	return frames
}

// open reports whether the file holds an address, and if so reads what is needed to place it.
func (t *lineTable) open(pc uint64) bool {
	holds := func(s elf.ProgHeader) bool { return s.Type == elf.PT_LOAD && pc-s.Vaddr < s.Memsz }
	if t.segments != nil && (t.opened || !slices.ContainsFunc(t.segments, holds)) {
		return slices.ContainsFunc(t.segments, holds)
	}
	t.segments = []elf.ProgHeader{}
	file, err := elf.Open(t.path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	for _, p := range file.Progs {
		t.segments = append(t.segments, p.ProgHeader)
	}
	if !slices.ContainsFunc(t.segments, holds) {
		return false
	}
	t.symbols, _ = file.Symbols() // a file may lack either
	t.data, _ = file.DWARF()
	t.opened, t.frames = true, map[uint64][]ir.Location{}
	return true
}

func (t *lineTable) readFrames(pc uint64) (frames []ir.Location) {
	if t.data == nil {
		return nil
	}
	entries := t.data.Reader()
	unit, err := entries.SeekPC(pc)
	if err != nil {
		return nil
	}
	lines, err := t.data.LineReader(unit)
	if err != nil || lines == nil {
		return nil
	}
	innermost := lineAt(lines, pc)
	for e, err := entries.Next(); err == nil && e != nil && e.Tag != dwarf.TagCompileUnit; e, err = entries.Next() {
		if e.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := t.data.Ranges(e) // without them it holds nothing
		file, _ := e.Val(dwarf.AttrCallFile).(int64)
		line, _ := e.Val(dwarf.AttrCallLine).(int64)
		if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return pc >= r[0] && pc < r[1] }) {
			entries.SkipChildren()
		} else if files := lines.Files(); uint64(file) < uint64(len(files)) && files[file] != nil {
			frames = append(frames, ir.Location{File: files[file].Name, Line: int(line)})
		}
	}
	frames = append(frames, innermost)
	slices.Reverse(frames)
	compiledIn, _ := unit.Val(dwarf.AttrCompDir).(string)
	for i, at := range frames { // DWARF 5 leaves a folder such as ../src relative to that
		if at.File != "" && !path.IsAbs(at.File) && path.IsAbs(compiledIn) {
			frames[i].File = path.Join(compiledIn, at.File)
		}
	}
	return frames
}

// lineAt reads the whole table, since SeekPC takes its sequences to be in the order of their addresses.
func lineAt(lines *dwarf.LineReader, pc uint64) (at ir.Location) {
	previous := dwarf.LineEntry{EndSequence: true}
	for next := previous; lines.Next(&next) == nil; previous = next {
		if !previous.EndSequence && previous.File != nil && previous.Address <= pc && pc < next.Address {
			at = ir.Location{File: previous.File.Name, Line: previous.Line}
		}
	}
	return at
}
