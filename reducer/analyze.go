package reducer

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// An Analysis has the limits and the memory accesses of some cases. docs/analyze.md describes it.
type Analysis = report.Analysis

// AnalyzeOptions adjust an analysis. The zero value is the default.
type AnalyzeOptions struct {
	Limits Limits
	// LineBytes is the size of a cache line, a power of two; 0 means 128.
	LineBytes uint64
	// Jobs is how many cores to use; 0 means all. It never changes the result.
	Jobs int
	// Progress, if set, is called now and then, from one goroutine at a time.
	Progress func(Progress)
}

// maxAnalyzedBlocks keeps a grid that is merely legal from taking days.
const maxAnalyzedBlocks = 1 << 20

// Analyze measures every kernel of some cases, or of bare .ll and .bc files,
// against the launch limits. It runs each launch in the emulator, and adds up
// the cache lines and bank conflicts of all. It holds one case at a time. If ctx
// ends during a run, the analysis has the counts until then.
func Analyze(ctx context.Context, paths []string, opts AnalyzeOptions) (*Analysis, error) {
	opts.LineBytes = cmp.Or(opts.LineBytes, analysis.DefaultLineBytes)
	if bits.OnesCount64(opts.LineBytes) != 1 {
		return nil, fmt.Errorf("a cache line cannot have %d bytes; give a power of two, such as 32, 64 or 128", opts.LineBytes)
	}
	a := &analyzer{AnalyzeOptions: opts, counter: analysis.NewCounter(opts.LineBytes), index: map[limitKey]int{}, complete: true}
	for i, path := range paths {
		if i > 0 && ctx.Err() != nil {
			a.complete = false
			a.note("Stopped before %s.", prose.Code(path))
			break
		}
		if err := a.add(ctx, path); err != nil {
			if len(paths) > 1 && !strings.HasPrefix(err.Error(), path) {
				err = fmt.Errorf("%s: %w", path, err)
			}
			return nil, err
		}
	}
	// What later cases add for a kernel goes with the rest of it.
	first := map[string]int{}
	for i, u := range slices.Backward(a.limits) {
		first[u.Kernel.Name] = i
	}
	slices.SortStableFunc(a.limits, func(u, v analysis.Usage) int { return first[u.Kernel.Name] - first[v.Kernel.Name] })
	return report.NewAnalysis(report.Findings{Limits: a.limits, Accesses: a.counter.Accesses(), LineBytes: opts.LineBytes}, a.complete, a.notes), nil
}

type analyzer struct {
	AnalyzeOptions
	counter  *analysis.Counter
	limits   []analysis.Usage
	index    map[limitKey]int
	notes    []string
	complete bool
}

type limitKey struct {
	kernel string
	name   analysis.Name
	source string
}

func (a *analyzer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(a.notes, note) {
		a.notes = append(a.notes, note)
	}
}

func (a *analyzer) add(ctx context.Context, path string) error {
	if ext := filepath.Ext(strings.TrimSuffix(path, ".gz")); ext == ".ll" || ext == ".bc" {
		m, err := caseio.ReadModule(ctx, path)
		if err != nil {
			return err
		}
		return a.addModule(path, m)
	}
	c, err := caseio.Load(ctx, path)
	if err != nil {
		return err
	}
	l := c.Launch
	if l == nil {
		return a.addModule(path, c.Module)
	}
	a.addLimits(l.Module, a.Limits.target.OfLaunch(l))
	for _, kernel := range l.Module.Kernels() {
		if kernel != l.Func() {
			a.addLimits(l.Module, a.Limits.target.OfKernel(l.Module, kernel))
		}
	}
	a.count(ctx, prose.Code(path), l)
	return nil
}

func (a *analyzer) addModule(path string, m *ir.Module) error {
	if m == nil {
		return &InputError{File: path, Message: "has neither a launch nor LLVM IR; give a recording, or a folder with a launch.json"}
	}
	if err := m.Check(); err != nil {
		return &InputError{File: path, Message: err.Error()}
	}
	if len(m.Kernels()) == 0 {
		return &InputError{File: path, Message: "the module defines no kernel; give the device IR, which clang writes with --cuda-device-only -S -emit-llvm"}
	}
	for _, kernel := range m.Kernels() {
		a.addLimits(m, a.Limits.target.OfKernel(m, kernel))
	}
	a.note("IR alone has no launch, so its block, grid, dynamic shared memory and accesses are not measured.")
	return nil
}

// addLimits keeps, of a kernel's launches, the worst for each limit.
func (a *analyzer) addLimits(m *ir.Module, usages []analysis.Usage) {
	switch device, known := a.Limits.target.Device(m, usages[0].Kernel); {
	case device == "":
		a.note("The IR names no device, so only --limit bounds its memory. --device chooses one.")
	case !known:
		a.note("The table has no device %s, so only --limit bounds its memory. --device chooses another.", prose.Code(device))
	}
	for _, u := range usages {
		key := limitKey{kernel: u.Kernel.Name, name: u.Name}
		if u.Limit != nil {
			key.source = u.Limit.Source
		}
		if i, seen := a.index[key]; !seen {
			a.index[key], a.limits = len(a.limits), append(a.limits, u)
		} else if old := a.limits[i]; old.OK() && !u.OK() || old.OK() == u.OK() && u.Used > old.Used {
			a.limits[i] = u
		}
	}
}

func (a *analyzer) count(ctx context.Context, name string, l *launch.Launch) {
	// A limit that is only the user's leaves a launch that runs, and so has accesses.
	if len(a.Limits.target.Broken(l)) > 0 && len(analysis.Target{}.Broken(l)) > 0 {
		a.note("%s cannot be launched, so its accesses are not counted.", name)
		return
	}
	run, err := a.counter.Run(ctx, l, Options{Jobs: a.Jobs, Progress: a.Progress}.counting())
	if err != nil {
		a.complete = false
		a.note("The accesses of %s are not all counted: %s.", name, prose.Clean(reasonFor(err), 2000))
	} else if note := cutShort(name, l, run); note != "" {
		a.note("%s", note)
	}
}

func (o Options) counting() emulator.Options {
	return emulator.Options{Blocks: maxAnalyzedBlocks, Jobs: o.jobs(), Progress: func(done, total uint64) {
		o.tell(Progress{Step: "analyze", Blocks: done, TotalBlocks: total})
	}}
}

// cutShort says why a run did not reach every block, or returns "".
func cutShort(name string, l *launch.Launch, run *emulator.Result) string {
	switch f := run.Failure(); {
	case f != nil && f.Kind != failure.WrongResult && f.Kind != failure.Poison:
		return fmt.Sprintf("%s fails (%s), so its counts end with block %v.", name, prose.Code(f.Signature()), f.Block)
	case l.Grid.Count() > maxAnalyzedBlocks:
		return fmt.Sprintf("%s is counted only in its first %s.", name, prose.Count(maxAnalyzedBlocks, "block"))
	}
	return ""
}
