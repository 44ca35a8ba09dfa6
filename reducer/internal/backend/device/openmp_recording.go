package device

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const (
	arenaUnit     = 2 << 20 // a multiple of every driver's granule
	maxArenaBytes = 64 << 30
	freeArenaBase = 0x7e00_0000_0000 // the tool may move it
	slotBytes     = 8

	environmentSuffix = "_kernel_environment"
)

// A recording is a launch as LLVM's replay tool reads it: with its buffers in one arena.
type recording struct {
	launch     *launch.Launch
	stem       string
	text       string // of the module
	base, size uint64
	addresses  map[string]uint64
	pinned     bool // it holds pointers, so the tool must not move it
}

func newRecording(l *launch.Launch) (*recording, error) {
	const cure = "; use --on cuda or --on hip"
	if l.Grid.Count() != uint64(l.Grid[0]) || l.Block.Count() != uint64(l.Block[0]) {
		return nil, errors.New("LLVM's replay tool launches only along x" + cure)
	}
	if l.BlocksMeet() || slices.ContainsFunc(l.Buffers, func(b launch.Buffer) bool { return b.State != launch.Live }) {
		return nil, errors.New("LLVM's replay tool has no clusters, cooperative launches or freed memory" + cure)
	}
	if slices.ContainsFunc(launch.Slots(l.Module, l.Func()), func(s launch.Slot) bool { return s.Size != slotBytes }) {
		return nil, errors.New("LLVM's replay tool passes only arguments of 8 bytes, as OpenMP kernels have" + cure)
	}
	if !filepath.IsLocal(l.Kernel) || filepath.Base(l.Kernel) != l.Kernel || l.Kernel[0] == '-' {
		return nil, fmt.Errorf("LLVM's replay tool names its files after the kernel, and %q is no file name"+cure, l.Kernel)
	}
	r := &recording{launch: l, stem: l.Kernel, addresses: map[string]uint64{}, pinned: l.NeedsAddresses()}
	if r.layOut(); r.size > maxArenaBytes {
		return nil, fmt.Errorf("the buffers span %d GiB, which LLVM's replay tool would have to allocate whole"+cure, r.size>>30)
	}
	// The runtime reads and writes these by name.
	m := loadable(l, l.Kernel+environmentSuffix, "__omp_rtl_device_environment")
	for _, given := range l.Globals { // the old tool never loads them
		if g := m.Global(given.Name); g != nil {
			if !g.Options.Has("align") {
				g.Options = append(slices.Clone(g.Options), ir.Attr{Name: "align", Text: fmt.Sprint("align ", m.Layout().Align(g.ValueType))})
			}
			g.ValueType, g.Init = bytesConstant(given.Data)
		}
	}
	r.text = m.String()
	return r, nil
}

// layOut puts the free buffers behind the others, and the last of them against the arena's end.
func (r *recording) layOut() {
	var end, free uint64
	r.base = math.MaxUint64
	for _, b := range r.launch.Buffers {
		if b.Address == 0 {
			free += ir.AlignUp(b.Data.Size(), driver.BufferAlign)
		} else {
			r.base, end = min(r.base, b.Address/arenaUnit*arenaUnit), max(end, b.Address+b.Data.Size())
		}
	}
	if end == 0 {
		r.base, end = freeArenaBase, freeArenaBase
	}
	r.size = ir.AlignUp(max(end-r.base+free, 1), arenaUnit)
	next := r.base + r.size - free
	for _, b := range r.launch.Buffers {
		if r.addresses[b.Name] = cmp.Or(b.Address, next); b.Address == 0 {
			next += ir.AlignUp(b.Data.Size(), driver.BufferAlign)
		}
	}
}

func (r *recording) compared() bool {
	return slices.ContainsFunc(r.launch.Buffers, func(b launch.Buffer) bool { return b.Expect != nil })
}

// threadLimit takes off the warp that the old runtime adds for a generic-mode kernel's main
// thread. The reworked one records the final count, and replays it strictly.
func (r *recording) threadLimit() uint32 {
	const modeOffset, genericMode = 2, 1
	l := r.launch
	g := l.Module.Global(l.Kernel + environmentSuffix)
	if g == nil || !launch.InDeviceMemory(g) {
		return l.Block[0]
	}
	warp := uint32(l.Target().WarpSize())
	if data, _ := launch.InitialContents(l.Module.Layout(), g); data.Size() > modeOffset && data.Read(modeOffset, 1)[0] == genericMode && l.Block[0] > warp {
		return l.Block[0] - warp
	}
	return l.Block[0]
}

// A description has the keys of the old format and of the reworked one. Each tool ignores the other's.
type description struct {
	Name                                     string
	NumArgs                                  int
	ArgPtrs, ArgOffsets                      []int64
	DeviceID                                 int `json:"DeviceId"`
	LoopTripCount                            uint64
	NumTeamsClause, ThreadLimitClause        uint32
	DeviceMemorySize, BumpAllocVAStart       uint64
	NumTeams, NumThreads                     uint32
	SharedMemorySize, VAllocAddr, VAllocSize uint64
	TeamsLimits, ThreadsLimits               [2]uint32
}

func (r *recording) write(dir string, image []byte) error {
	l := r.launch
	d := description{
		Name: l.Kernel, NumArgs: len(l.Args), ArgPtrs: []int64{}, ArgOffsets: make([]int64, len(l.Args)),
		NumTeamsClause: l.Grid[0], ThreadLimitClause: r.threadLimit(), DeviceMemorySize: r.size, BumpAllocVAStart: r.base,
		NumTeams: l.Grid[0], NumThreads: l.Block[0], SharedMemorySize: l.SharedBytes, VAllocAddr: r.base, VAllocSize: r.size,
	}
	for _, arg := range l.Args {
		d.ArgPtrs = append(d.ArgPtrs, int64(binary.LittleEndian.Uint64(arg.Encode(slotBytes, r.addresses[arg.Buffer]))))
	}
	text, err := json.Marshal(d)
	stem := filepath.Join(dir, r.stem)
	return errors.Join(err,
		os.WriteFile(stem+".json", text, 0o600),
		os.WriteFile(stem+".image", image, 0o600),
		os.WriteFile(stem+".globals", make([]byte, 4), 0o600), // a count of none
		r.writeArena(stem+".memory"),
		os.Link(stem+".memory", stem+".record_input"),
		os.Link(stem+".memory", stem+".original.output"), // --verify must have something to read
	)
}

func (r *recording) writeArena(name string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	for _, b := range r.launch.Buffers {
		for i := 0; i < b.Data.Pages() && err == nil; i++ {
			_, err = file.WriteAt(b.Data.Page(i), int64(r.addresses[b.Name]-r.base)+int64(i)*launch.PageSize)
		}
	}
	return errors.Join(err, file.Truncate(int64(r.size)), file.Close())
}

func (r *recording) readOutput(dir string) (map[string]*launch.Bytes, error) {
	names, _ := fs.Glob(os.DirFS(dir), "*.replay[._]output")
	if len(names) != 1 {
		return nil, fmt.Errorf("%s saved no output", ReplayTool)
	}
	input, errInput := readFile(filepath.Join(dir, r.stem+".memory"))
	saved, errSaved := readFile(filepath.Join(dir, names[0]))
	if err := cmp.Or(errInput, errSaved); err != nil {
		return nil, err
	}
	arena := caseio.ReplayOutput(input, saved)
	if arena == nil {
		return nil, fmt.Errorf("%s saved its output in a form that is not known; use --on cuda or --on hip", ReplayTool)
	}
	buffers := map[string]*launch.Bytes{}
	for _, b := range r.launch.Buffers {
		buffers[b.Name] = arena.Slice(r.addresses[b.Name]-r.base, b.Data.Size())
	}
	return buffers, nil
}

func readFile(name string) (*launch.Bytes, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return launch.ReadBytes(file, func(uint64) error { return nil })
}
