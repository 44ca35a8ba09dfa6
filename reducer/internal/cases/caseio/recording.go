package caseio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// The files of a recording by LLVM's offload runtime share a stem.
const (
	imageExt   = ".image"
	memoryExt  = ".memory"
	globalsExt = ".globals"
	outputExt  = ".original.output"

	openMPKernelPrefix = "__omp_offloading_"

	recordAgain = "record again with `gpu-reduce record -- PROGRAM`"
)

// recordingJSON is the part of a recording's JSON file that describes the launch.
type recordingJSON struct {
	Name              string
	NumArgs           number
	ArgPtrs           []number
	ArgOffsets        []number
	NumTeamsClause    number
	ThreadLimitClause number
	DeviceMemorySize  number
	BumpAllocVAStart  number

	// The reworked format has these in place of the last four.
	NumTeams, NumThreads, SharedMemorySize, VAllocAddr number
}

// A recording is a launch as the offload runtime of LLVM 18 to 22 saves it, or
// as later ones do (reworked.go).
type recording struct {
	*document
	folder *folder
	json   recordingJSON
	stem   string

	reworked bool
	notes    []string

	slots      []uint64 // the arguments, 8 bytes each
	base, size uint64   // of the memory snapshot
}

func (at *location) loadRecording(ctx context.Context, doc *document) (*cases.Case, error) {
	r := &recording{document: doc, folder: at.folder, reworked: doc.has("VAllocAddr")}
	err := r.readFields()
	if at.kernel = r.json.Name; err != nil {
		return nil, err
	}
	at.packedAs = r.stem + ".json"
	l, err := r.readLaunch(ctx)
	if err != nil {
		return nil, err
	}
	sources, err := readSources(ctx, r.folder, l.Module, findSources(r.folder, l.Module))
	if err != nil {
		return nil, err
	}
	return &cases.Case{Launch: l, Sources: sources, Notes: r.notes}, nil
}

func (r *recording) readFields() (err error) {
	j := &r.json
	if err := r.decode(j); err != nil {
		return err
	}
	if j.Name == "" {
		return r.faultf("Name", "missing; give the kernel's symbol")
	}
	r.stem, _, _ = strings.Cut(r.name, ".json")
	if !r.folder.has(r.stem+memoryExt) && path.Base(j.Name) == j.Name && r.folder.has(j.Name+memoryExt) {
		r.stem = j.Name // only the JSON file was renamed
	}
	if count, err := parseInteger(j.NumArgs, 0, math.MaxUint32); err != nil {
		return r.blame("NumArgs", err)
	} else if count != uint64(len(j.ArgPtrs)) || len(j.ArgOffsets) != len(j.ArgPtrs) {
		return r.faultf("NumArgs", "is %d, but ArgPtrs has %d entries and ArgOffsets %d; record the launch again", count, len(j.ArgPtrs), len(j.ArgOffsets))
	}
	for i := range j.ArgPtrs {
		value, err := parseBits(j.ArgPtrs[i], 64)
		if err != nil {
			return r.blame(fmt.Sprintf("ArgPtrs[%d]", i), err)
		}
		offset, err := parseBits(j.ArgOffsets[i], 64)
		if err != nil {
			return r.blame(fmt.Sprintf("ArgOffsets[%d]", i), err)
		}
		r.slots = append(r.slots, value+offset)
	}
	if r.reworked {
		j.NumTeamsClause, j.ThreadLimitClause = j.NumTeams, j.NumThreads
		if r.base, err = parseInteger(j.VAllocAddr, 1, math.MaxInt64); err != nil {
			return r.blame("VAllocAddr", err)
		}
		return nil
	}
	if r.size, err = parseInteger(j.DeviceMemorySize, 0, maxDeviceBytes); err != nil {
		return r.blame("DeviceMemorySize", err)
	}
	if given(j.BumpAllocVAStart) {
		if r.base, err = parseInteger(j.BumpAllocVAStart, 0, math.MaxInt64); err != nil {
			return r.blame("BumpAllocVAStart", err)
		}
	}
	return nil
}

func (r *recording) readLaunch(ctx context.Context) (*launch.Launch, error) {
	// A lone argument is the runtime's own, and is missed only by a kernel that uses it.
	if r.argumentsLost() && len(r.slots) > 1 {
		return nil, r.lostArguments()
	}
	m, err := r.readModule(ctx)
	if err != nil {
		return nil, err
	}
	kernel, err := launch.FindKernel(m, r.json.Name)
	switch {
	case err != nil:
		return nil, r.blameLaunch(err)
	case r.base == 0:
		return nil, r.faultf("BumpAllocVAStart", "missing, as in recordings of LLVM 16 and 17, so the snapshot has no address; add it, or "+recordAgain)
	case len(kernel.Params) != len(r.slots):
		return nil, r.faultf("NumArgs", "is %d, but the kernel takes %d; use the IR of the build that was recorded", len(r.slots), len(kernel.Params))
	case r.argumentsLost() && kernel.Params[0].Used():
		return nil, r.lostArguments()
	}
	l := &launch.Launch{Module: m, Kernel: kernel.Name, Bounds: launch.InferredBounds}
	if l.Grid, err = parseDim(r.json.NumTeamsClause); err != nil {
		return nil, r.blame(r.keyOf("grid"), err)
	}
	if l.Block, err = parseDim(r.json.ThreadLimitClause); err != nil {
		return nil, r.blame(r.keyOf("block"), err)
	}
	if given(r.json.SharedMemorySize) {
		if l.SharedBytes, err = parseInteger(r.json.SharedMemorySize, 0, launch.MaxSharedBytes); err != nil {
			return nil, r.blame("SharedMemorySize", err)
		}
	}
	s, err := r.readSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.placeMemory(ctx, l, s); err != nil {
		return nil, err
	}
	if l.Globals, err = r.readGlobals(ctx, m); err != nil {
		return nil, err
	}
	if err := l.Validate(); err != nil {
		return nil, r.blameLaunch(err)
	}
	return l, nil
}

// blameLaunch reports a fault of the launch in the recording's own terms.
func (r *recording) blameLaunch(err error) error {
	invalid, ok := errors.AsType[*launch.FieldError](err)
	if !ok {
		return err
	}
	if strings.HasPrefix(invalid.Field, "globals") {
		return faultf(r.stem+globalsExt, "%s", invalid.Message)
	}
	return r.faultf(r.keyOf(invalid.Field), "%s", invalid.Message)
}

// keyOf returns what the recording calls a field of launch.json.
func (r *recording) keyOf(field string) string {
	keys := map[string]string{"kernel": "Name", "grid": "NumTeamsClause", "block": "ThreadLimitClause"}
	if r.reworked {
		keys["grid"], keys["block"] = "NumTeams", "NumThreads"
	}
	return cmp.Or(keys[field], strings.Replace(field, "args", "ArgPtrs", 1))
}

// argumentsLost recognises the host addresses of consecutive argument slots,
// which some runtimes record in place of the slots' contents.
func (r *recording) argumentsLost() bool {
	const slotBytes, lowestHostAddress, highestHostAddress = 8, 1 << 20, 1 << 57
	for i, slot := range r.slots {
		hostAddress := slot >= lowestHostAddress && slot < highestHostAddress && slot%slotBytes == 0 && slot-r.base >= r.size
		if !hostAddress || slot != r.slots[0]+uint64(i)*slotBytes {
			return false
		}
	}
	return len(r.slots) > 0 && !r.reworked
}

func (r *recording) lostArguments() error {
	return r.faultf("ArgPtrs", "the kernel's arguments were lost: these are the host addresses of the argument slots, "+
		"which the runtimes of LLVM 19 to 22 record in place of their contents, and no other file has the values; "+
		recordAgain+", or replace each entry by its argument (-1 for the first, then device addresses and the bits of scalars)")
}

// readModule returns the image if that is IR, or else the IR beside it.
func (r *recording) readModule(ctx context.Context) (*ir.Module, error) {
	image, problem := r.stem+imageExt, "is missing"
	var imageErr error
	if r.folder.has(image) {
		data, err := r.folder.document(ctx, image, maxModuleBytes)
		if err != nil {
			return nil, err
		}
		problem = "is machine code"
		if llvm.IsBitcode(data) {
			m, err := parseCheckedModule(ctx, image, data)
			if _, noTool := errors.AsType[*cases.ToolError](err); !noTool {
				return m, err
			}
			imageErr = err
		}
	}
	if m, err := findModule(ctx, r.folder, r.json.Name, []string{r.stem + ".bc", r.stem + ".ll"}, r.name); m != nil || (err != nil && imageErr == nil) {
		return m, err
	}
	if imageErr != nil {
		return nil, imageErr
	}
	return nil, faultf(image, "%s, and no .ll or .bc file beside it defines the kernel, so the recording has no IR; "+
		"build with -fopenmp-target-jit and "+recordAgain+", or set LIBOMPTARGET_JIT_PRE_OPT_IR_MODULE=kernel.ll and add that file", problem)
}

func (r *recording) readSnapshot(ctx context.Context) (*snapshot, error) {
	if r.reworked {
		return r.readReworkedSnapshot(ctx)
	}
	name := r.stem + memoryExt
	if size, err := r.folder.size(name); err != nil {
		return nil, err
	} else if size != r.size {
		return nil, faultf(name, "has %d bytes, but DeviceMemorySize is %d; copy it again, or record the launch again", size, r.size)
	}
	before, err := r.folder.bytes(ctx, name, r.size)
	if err != nil {
		return nil, err
	}
	s := &snapshot{base: r.base, before: before}
	// An output of another size was left by an earlier launch.
	if size, err := r.folder.size(r.stem + outputExt); err == nil && size == r.size {
		if s.after, err = r.folder.bytes(ctx, r.stem+outputExt, r.size); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// placeMemory gives a launch its buffers and arguments.
func (r *recording) placeMemory(ctx context.Context, l *launch.Launch, s *snapshot) error {
	kernel := l.Func()
	if i := slices.IndexFunc(kernel.Params, func(p *ir.Param) bool { return launch.KindOf(p) == launch.BytesArg }); i >= 0 {
		return r.faultf(fmt.Sprintf("ArgPtrs[%d]", i), "the parameter is no scalar, and a recording holds only 8 bytes of it; "+recordAgain)
	}
	logged, note, err := r.boundsFromLog(ctx, s, kernel)
	if note != "" {
		r.notes = append(r.notes, note)
	}
	if logged != nil {
		l.Buffers, l.Args, l.Bounds = logged.Buffers, logged.Args, logged.Bounds
		return nil
	}
	l.Buffers = s.buffers(kernel, r.slots)
	for i, param := range kernel.Params {
		l.Args = append(l.Args, launch.ArgOf(param, binary.LittleEndian.AppendUint64(nil, r.slots[i]), l.Buffers))
	}
	return err
}

func (r *recording) readGlobals(ctx context.Context, m *ir.Module) ([]launch.Global, error) {
	name := r.stem + globalsExt
	if !r.folder.has(name) { // it is often empty, and then easily left behind
		return nil, nil
	}
	file, err := r.folder.bytes(ctx, name, maxModuleBytes)
	if err != nil {
		return nil, err
	}
	read := originalGlobals
	if r.reworked {
		read = reworkedGlobals
	}
	globals, err := read(name, file)
	// The file covers the program, and the module may be a part of it.
	if globals = slices.DeleteFunc(globals, func(g launch.Global) bool { return m.Global(g.Name) == nil }); len(globals) == 0 {
		return nil, err
	}
	return globals, err
}

// originalGlobals reads entries of a name, a NUL, a 32-bit size and that many bytes.
func originalGlobals(name string, file *launch.Bytes) ([]launch.Global, error) {
	const sizeBytes = 4
	var globals []launch.Global
	for rest := file.Read(0, file.Size()); len(rest) > 0; {
		symbol, entry, _ := bytes.Cut(rest, []byte{0})
		if len(entry) < sizeBytes || uint64(binary.LittleEndian.Uint32(entry)) > uint64(len(entry)-sizeBytes) {
			return nil, faultf(name, "the entry at byte %d is cut short; copy the file again", file.Size()-uint64(len(rest)))
		}
		size := uint64(binary.LittleEndian.Uint32(entry))
		rest = entry[sizeBytes+size:]
		globals = append(globals, launch.Global{Name: string(symbol), Data: file.Slice(file.Size()-uint64(len(rest))-size, size)})
	}
	return globals, nil
}
