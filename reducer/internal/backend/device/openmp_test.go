package device_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/fatbin"
)

// newOpenMPMachine has LLVM 19's own replay tool and offload runtime. Its ptxas
// writes an image with the symbols of a module, as the stand-in runs no machine code.
func newOpenMPMachine(t *testing.T, module *ir.Module) *machine {
	m := newMachine(t)
	m.script(device.ReplayTool, "LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/usr/lib/llvm-19/lib exec "+testenv.Unpacked(t, "usr/lib/llvm-19/bin/"+device.ReplayTool)+` "$@"`)
	m.script("llvm-as", "exec "+testenv.Tool(t, "llvm-as-19")+` "$@"`)
	var symbols []fatbin.Symbol
	for _, g := range module.Globals {
		if launch.InDeviceMemory(g) && filepath.Ext(g.Name) == "" && g.Name != "__omp_rtl_device_environment" {
			data, _ := launch.InitialContents(module.Layout(), g)
			symbols = append(symbols, fatbin.Symbol{Name: g.Name, Size: data.Size(), Data: data.Read(0, data.Size())})
		}
	}
	must(t, os.WriteFile(filepath.Join(m.dir, "cubin"), fatbin.Cubin(0, symbols), 0o666))
	m.script("ptxas", `grep -q '\.entry' kernel.ptx && cp "$STAND_IN_DIR/cubin" output`)
	return m
}

func TestOpenMPReplayTool(t *testing.T) {
	const api = driver.CUDA
	m := newOpenMPMachine(t, &ir.Module{})
	open := func(timeout time.Duration) *device.OpenMP {
		b, err := device.OpenOpenMP(t.Context(), poke(t, api, 0), options(timeout))
		must(t, err)
		return b
	}
	b := open(time.Minute)
	wantKind(t, b, expecting(poke(t, api, 2), 7), "") // with the variable, which the tool would not load
	wantKind(t, b, expecting(pinned(poke(t, api, 2), true), 8), "wrong-result")
	wantKind(t, b, poke(t, api, 252), "out-of-bounds")

	cure := m.with("moved")
	wantKind(t, b, expecting(pinned(poke(t, api, 2), false), 7), "")
	wantError(t, b, pinned(poke(t, api, 2), true), "could not get their recorded address")
	cure()

	flat := poke(t, api, 2)
	flat.Block[1] = 2
	wantError(t, b, flat, "only along x")

	m.with("hang")
	wantKind(t, open(3*time.Second), poke(t, api, 2), "hang")

	m.script(device.ReplayTool, "kill -SEGV $$")
	wantError(t, open(time.Minute), poke(t, api, 2), "cannot run a known-good kernel")
}

func TestRealRecordingsOnOpenMP(t *testing.T) {
	for name, want := range map[string]reducer.Outcome{"globals": reducer.Pass, "ptrstruct": reducer.Pass, "oob": reducer.Fail} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Shared(t, "recordings", name)
			original, err := caseio.Load(t.Context(), dir)
			must(t, err)
			newOpenMPMachine(t, original.Launch.Module)
			c, err := reducer.Load(t.Context(), dir)
			must(t, err)
			run := map[reducer.Outcome]func() *reducer.Result{
				reducer.Pass: func() *reducer.Result { return reducer.Replay(t.Context(), c, reducer.Options{On: reducer.OnOpenMP}) },
				reducer.Fail: func() *reducer.Result { return reducer.Reduce(t.Context(), c, reducer.Options{On: reducer.OnOpenMP}) },
			}[want]
			if r := run().Report; r.Outcome != want || !slices.Contains(r.ConfirmedOn, "openmp (Stand-in)") {
				t.Errorf("got %s", r.JSON())
			}
		})
	}
}

// reworkedTool keeps to what the source of the tool after LLVM 22 says: it launches the
// threads that it is given, and saves a diff. That has the probe's squares, or else a 7.
const reworkedTool = `import json, struct, sys
if sys.argv[1] == "--help":
    sys.exit(print("--repetitions"))
d = json.load(open(sys.argv[1]))
print(f"Launching kernel {d['Name']} with [{d['NumTeams']},1,1] blocks and [{d['NumThreads']},1,1] threads")
wrote = struct.pack("<32I", *(i * i for i in range(32))) if "probe" in d["Name"] else struct.pack("<3I", 0, 0, 7)
size = len(open(d["Name"] + ".record_input", "rb").read())
if "--save-output" in sys.argv:
    header = struct.pack("<4Q", size, size, d["ArgPtrs"][0] - d["VAllocAddr"], len(wrote))
    open("1_2.replay_output", "wb").write(b"OMPRRDF1" + header + wrote)
`

func TestTheReworkedReplayTool(t *testing.T) {
	m := newOpenMPMachine(t, &ir.Module{})
	must(t, os.WriteFile(filepath.Join(m.dir, "tool.py"), []byte(reworkedTool), 0o666))
	m.script(device.ReplayTool, "exec "+testenv.Tool(t, "python3")+` "$STAND_IN_DIR/tool.py" "$@"`)
	generic := func(value byte) *launch.Launch {
		l := expecting(poke(t, driver.CUDA, 2), value)
		module, err := ir.Parse(l.Module.String() + `@poke_kernel_environment = constant [3 x i8] c"\00\00\01"` + "\n")
		must(t, err)
		l.Module, l.Block[0] = module, 160
		return l
	}
	b, err := device.OpenOpenMP(t.Context(), generic(7), options(time.Minute))
	must(t, err)
	wantKind(t, b, generic(7), "")
	wantKind(t, b, generic(8), "wrong-result")
}
