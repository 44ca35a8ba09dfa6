// Package check holds a real NVIDIA GPU against the emulator. Pack needs LLVM
// and no GPU; Run needs a GPU, its driver and nothing else.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/device"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// An expectation is what a GPU must do with a case. It starts the name of the case's folder.
type expectation string

const (
	matches  expectation = "matches"   // the emulator, bit for bit
	faults   expectation = "faults"    // in some way
	mayFault expectation = "may-fault" // hardware need not notice it, as with a race

	ptxName     = "kernel.ptx"
	probeName   = "probe.ptx"
	oldestArch  = "sm_70" // for a kernel that names none
	hangTimeout = 5 * time.Second
)

// Pack fills a new folder with the NVPTX ones among some cases and their PTX: a
// correct one with the emulator's output, and a faulty one reduced.
func Pack(ctx context.Context, dir string, cases []string, log io.Writer) error {
	probe, err := device.NewCompiler(&tool.Runner{}, driver.Info{Arch: oldestArch}).Image(ctx, device.Probe(driver.CUDA))
	if err == nil {
		err = errors.Join(os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, probeName), probe, 0o666))
	}
	for i := 0; i < len(cases) && err == nil; i++ {
		var name string
		if name, err = packCase(ctx, dir, i, cases[i]); name != "" {
			_, _ = fmt.Fprintln(log, "packed", name)
		}
	}
	return err
}

func packCase(ctx context.Context, dir string, number int, path string) (string, error) {
	c, err := caseio.Load(ctx, path)
	if err != nil || c.Launch == nil || gpu.ArchOf(c.Launch.Module) != gpu.NVPTX {
		return "", err
	}
	run, err := emulator.Run(ctx, c.Launch, emulator.Options{})
	if err == nil && run.Failure() != nil {
		if c, err = reduced(ctx, path); err == nil {
			run, err = emulator.Run(ctx, c.Launch, emulator.Options{})
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	l, want := c.Launch, matches
	if f := run.Failure(); f != nil {
		want = expectationOf(l, f)
	} else {
		for i, b := range l.Buffers {
			l.Buffers[i].Expect = run.Contents(failure.Object{Storage: failure.Buffer, Symbol: b.Name})
		}
	}
	ptx, err := device.NewCompiler(&tool.Runner{}, driver.Info{Arch: oldestArch}).Image(ctx, l)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	name := fmt.Sprintf("%s.%d.%s", want, number, filepath.Base(path))
	return name, caseio.Write(filepath.Join(dir, name), c, map[string][]byte{ptxName: ptx})
}

func reduced(ctx context.Context, path string) (*cases.Case, error) {
	c, err := reducer.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := reducer.Reduce(ctx, c, reducer.Options{}).Save(dir, ""); err != nil {
		return nil, err
	}
	return caseio.Load(ctx, dir)
}

func expectationOf(l *launch.Launch, f *failure.Failure) expectation {
	switch f.Kind {
	case failure.NullPointer, failure.Misaligned, failure.Assert, failure.Trap, failure.Hang:
		return faults
	case failure.OutOfBounds: // if it reaches a guard page
		const guardBytes = 2 << 20
		b := l.Buffer(f.Object.Symbol)
		if f.Object.Storage != failure.Buffer || b.Address != 0 {
			break
		}
		past := f.Offset + int64(f.Size) - int64(ir.AlignUp(f.ObjectSize, driver.BufferAlign))
		if f.Offset < 0 && f.Offset >= -guardBytes || past > 0 && past <= guardBytes {
			return faults
		}
	}
	return mayFault
}

// Run runs what Pack wrote, and writes a line for each case. It is an error if any goes wrong.
func Run(ctx context.Context, dir string, log io.Writer) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var ran, wrong int
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		verdict := "ok  "
		seen, ok, err := runCase(ctx, dir, entry.Name())
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
		if ran++; !ok {
			verdict, wrong = "FAIL", wrong+1
		}
		_, _ = fmt.Fprintf(log, "%s %s: %s\n", verdict, entry.Name(), seen)
	}
	if ran == 0 || wrong > 0 {
		return fmt.Errorf("%d of %d cases did what the emulator says", ran-wrong, ran)
	}
	return nil
}

func runCase(ctx context.Context, dir, name string) (seen string, ok bool, err error) {
	c, err := caseio.Load(ctx, filepath.Join(dir, name))
	if err != nil {
		return "", false, err
	}
	gpu, err := device.Open(ctx, driver.CUDA, device.Options{Runner: &tool.Runner{}, Timeout: hangTimeout, Compile: func(l *launch.Launch) ([]byte, error) {
		if l == c.Launch {
			return os.ReadFile(filepath.Join(dir, name, ptxName))
		}
		return os.ReadFile(filepath.Join(dir, probeName))
	}})
	if err != nil {
		return "", false, err
	}
	defer func() { _ = gpu.Close() }()
	outcome, err := gpu.Run(ctx, c.Launch)
	if err != nil {
		return "", false, err
	}
	want, _, _ := strings.Cut(name, ".")
	if s := outcome.Symptom; s != nil {
		ran := s.Kind != failure.LaunchLimit && s.Kind != device.CompilerError
		return s.Message + ", on " + gpu.Name(), ran && expectation(want) != matches, nil
	}
	return "no fault and no difference, on " + gpu.Name(), expectation(want) != faults, nil
}
