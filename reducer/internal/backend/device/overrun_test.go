package device_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// hidden takes a pointer out of its buffer, as that to an array section is.
const hidden = 1 << 20

// nested stores at an index of 1,000 bytes, which it reaches through a pointer that is kept less a bias.
func nested(t *testing.T, api driver.API, index, bias int64) *launch.Launch {
	const address = 0x7e00_0000_0000
	l := kernelOf(t, api, `(ptr %table, i64 %index, i64 %bias) {
  %kept = load ptr, ptr %table, align 8
  %row = getelementptr i8, ptr %kept, i64 %bias
  %slot = getelementptr i32, ptr %row, i64 %index
  store i32 7, ptr %slot, align 4
  ret void
}`)
	l.Buffers = []launch.Buffer{
		{Name: "row", Address: address, Data: launch.Zeros(1000)},
		{Name: "table", Address: address + 1024, Data: launch.BytesOf(binary.LittleEndian.AppendUint64(nil, uint64(address-bias)))},
	}
	l.Args = []launch.Arg{{Kind: launch.BufferArg, Buffer: "table"}, {Kind: launch.I64Arg, Bits: uint64(index)}, {Kind: launch.I64Arg, Bits: uint64(bias)}}
	return l
}

// wantUnmapped holds the emulator's failure against the map with which the device last faulted.
func (m *machine) wantUnmapped(l *launch.Launch) {
	m.t.Helper()
	run, err := emulator.Run(m.t.Context(), l, emulator.Options{})
	must(m.t, err)
	text, err := os.ReadFile(filepath.Join(m.dir, "memory"))
	must(m.t, err)
	var faulted map[string][][2]uint64
	now := map[string][][2]uint64{}
	for line := range strings.Lines(string(text)) {
		var what string
		var values [2]uint64
		_, err := fmt.Sscan(line, &what, &values[0], &values[1])
		must(m.t, err)
		now[what] = append(now[what], values)
		if what == "status" && values[0] == 700 {
			faulted = now
		}
		if what == "status" {
			now = map[string][][2]uint64{}
		}
	}
	if faulted == nil {
		m.t.Fatal("the device has not faulted")
	}
	f, copies := run.Failure(), faulted["copy"]
	for _, b := range l.Buffers {
		if b.Name == f.Object.Symbol {
			break
		}
		for left := b.Data.Size(); left > 0; copies = copies[1:] {
			left -= copies[0][1]
		}
	}
	address := copies[0][0] + uint64(f.Offset)
	if slices.ContainsFunc(faulted["mapped"], func(r [2]uint64) bool { return address-r[0] < r[1] }) {
		m.t.Errorf("%s%+d is at %#x, which is in %#x", f.Object.Symbol, f.Offset, address, faulted["mapped"])
	}
}

func TestAnOverrunMeetsAnUnmappedPage(t *testing.T) {
	forBothVendors(t, func(t *testing.T, m *machine, api driver.API) {
		for _, l := range []*launch.Launch{
			poke(t, api, 250), // inside the slack that an alignment of 16 leaves
			pinned(poke(t, api, 250), false),
			nested(t, api, 250, 0),
			nested(t, api, 256, 0), // where its neighbour was
			nested(t, api, -1, 0),
		} {
			wantKind(t, m.open(api, options(time.Minute)), l, "out-of-bounds")
			m.wantUnmapped(l)
		}
	})
}

func TestFreedMemoryIsUnmapped(t *testing.T) {
	forBothVendors(t, func(t *testing.T, m *machine, api driver.API) {
		l := nested(t, api, 2, 0)
		l.Buffers[0].State = launch.Freed
		wantKind(t, m.open(api, options(time.Minute)), l, "out-of-bounds")
	})
}

func TestAFailureThatCannotShowIsNoPass(t *testing.T) {
	m := newMachine(t)
	race := poke(t, driver.CUDA, 2)
	race.Module = kernelOf(t, driver.CUDA, `(ptr %data, i64 %index) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  store i32 %id, ptr %data, align 4
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()`).Module
	race.Kernel, race.Globals, race.Block[0] = "k", nil, 64
	wide := poke(t, driver.CUDA, 0)
	wide.Module = kernelOf(t, driver.CUDA, `(ptr %data, i64 %index) {
  %last = getelementptr i8, ptr %data, i64 992
  store <4 x i32> zeroinitializer, ptr %last, align 16
  ret void
}`).Module
	wide.Kernel, wide.Globals = "k", nil
	m.amd("gfx90a", 60)
	for why, l := range map[string]*launch.Launch{
		"hardware does not check how threads synchronise": race,
		"padded to the alignment that the kernel needs":   wide,
		"not all pointers to them can be found":           nested(t, driver.CUDA, 250, hidden),
		"no virtual memory API":                           poke(t, driver.HIP, 250),
	} {
		on := map[bool]reducer.Backend{true: reducer.OnHIP, false: reducer.OnCUDA}[strings.HasPrefix(l.Module.Triple, "amd")]
		c := caseOf(t, l)
		if r := reducer.Replay(t.Context(), c, reducer.Options{On: on}).Report; r.Outcome != reducer.Unknown || !strings.Contains(r.Reason, why) {
			t.Errorf("want %q, got %s", why, r.JSON())
		}
		if l != race {
			continue
		}
		if r := reducer.Reduce(t.Context(), c, reducer.Options{On: on}).Report; r.Outcome != reducer.Fail || !strings.Contains(strings.Join(r.Notes, ""), why) {
			t.Errorf("want %q, got %s", why, r.JSON())
		}
	}
}

// wantConfirmedOverrun reduces a case on its vendor's device, and runs the result there alone.
func wantConfirmedOverrun(t *testing.T, m *machine, dir string) {
	original, err := caseio.Load(t.Context(), dir)
	must(t, err)
	api := driver.CUDA
	if strings.HasPrefix(original.Launch.Module.Triple, "amd") {
		api = driver.HIP
	}
	result := reducer.Reduce(t.Context(), load(t, dir), reducer.Options{On: reducer.Backend(api)})
	if r := result.Report; !slices.Equal(r.ConfirmedOn, []string{"emulator", string(api) + " (Stand-in)"}) {
		t.Fatalf("got %s", r.JSON())
	}
	out := t.TempDir()
	must(t, result.Save(out, ""))
	reduced, err := caseio.Load(t.Context(), out)
	must(t, err)
	wantKind(t, m.open(api, options(time.Minute)), reduced.Launch, "out-of-bounds")
	m.wantUnmapped(reduced.Launch)
}

func TestTheExampleFaultsOnADevice(t *testing.T) {
	wantConfirmedOverrun(t, newMachine(t), filepath.Join(testenv.Root(), "examples", "xs-lookup"))
}

func TestReducedOverrunsOfTheCorpusFaultOnADevice(t *testing.T) {
	for _, name := range []string{"spmv-column", "stencil-halo", "xs-lookup"} {
		t.Run(name, func(t *testing.T) {
			wantConfirmedOverrun(t, newMachine(t), testenv.Shared(t, "corpus", "launch", name))
		})
	}
}
