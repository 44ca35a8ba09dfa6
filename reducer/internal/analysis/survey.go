package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A Survey adds up the limits and the accesses of many kernels and launches.
type Survey struct {
	*Counter
	Notes []string
	// Incomplete is set once some accesses have gone uncounted.
	Incomplete bool

	target Target
	limits []Usage
	index  map[limitKey]int
}

type limitKey struct {
	kernel string
	name   Name
	source string
}

// NewSurvey returns an empty survey.
func NewSurvey(target Target, lineBytes uint64) *Survey {
	return &Survey{Counter: NewCounter(lineBytes), target: target, index: map[limitKey]int{}}
}

// Notef adds a sentence, once.
func (s *Survey) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// AddModule measures the kernels of a module that has no launch.
func (s *Survey) AddModule(m *ir.Module) {
	for _, kernel := range m.Kernels() {
		s.addLimits(m, s.target.OfKernel(m, kernel))
	}
	s.Notef("IR alone has no launch, so its block, grid, dynamic shared memory and accesses are not measured.")
}

// AddLaunch measures a launch and the other kernels of its module, and runs it.
func (s *Survey) AddLaunch(ctx context.Context, name string, l *launch.Launch, jobs int, progress func(done, total uint64)) {
	s.addLimits(l.Module, s.target.OfLaunch(l))
	for _, kernel := range l.Module.Kernels() {
		if kernel != l.Func() {
			s.addLimits(l.Module, s.target.OfKernel(l.Module, kernel))
		}
	}
	// A limit that is only the user's leaves a launch that runs, and so has accesses.
	if len(s.target.Broken(l)) > 0 && len(Target{}.Broken(l)) > 0 {
		s.Notef("%s cannot be launched, so its accesses are not counted.", name)
		return
	}
	_, notes, err := s.Count(ctx, name, l, jobs, progress)
	if err != nil {
		s.Incomplete = true
		s.Notef("The accesses of %s are not all counted: %s.", name, prose.Clean(prose.Reason(err), 2000))
	}
	for _, note := range notes {
		s.Notef("%s", note)
	}
}

// addLimits keeps, of a kernel's launches, the worst for each limit.
func (s *Survey) addLimits(m *ir.Module, usages []Usage) {
	switch device, known := s.target.Device(m, usages[0].Kernel); {
	case device == "":
		s.Notef("The IR names no device, so only --limit bounds its memory. --device chooses one.")
	case !known:
		s.Notef("The table has no device %s, so only --limit bounds its memory. --device chooses another.", prose.Code(device))
	}
	for _, u := range usages {
		key := limitKey{kernel: u.Kernel.Name, name: u.Name}
		if u.Limit != nil {
			key.source = u.Limit.Source
		}
		if i, seen := s.index[key]; !seen {
			s.index[key], s.limits = len(s.limits), append(s.limits, u)
		} else if old := s.limits[i]; old.OK() && !u.OK() || old.OK() == u.OK() && u.Used > old.Used {
			s.limits[i] = u
		}
	}
}

// Limits returns the usages by kernel, in the order in which those were first met.
func (s *Survey) Limits() []Usage {
	first := map[string]int{}
	for i, u := range slices.Backward(s.limits) {
		first[u.Kernel.Name] = i
	}
	return slices.SortedStableFunc(slices.Values(s.limits), func(u, v Usage) int { return first[u.Kernel.Name] - first[v.Kernel.Name] })
}

// Count is Run for a whole launch. Its notes say why some blocks were not reached.
func (c *Counter) Count(ctx context.Context, name string, l *launch.Launch, jobs int, progress func(done, total uint64)) (run *emulator.Result, notes []string, err error) {
	const maxBlocks = 1 << 20 // or a grid that is merely legal would take days
	run, err = c.Run(ctx, l, emulator.Options{Blocks: maxBlocks, Jobs: jobs, Progress: progress})
	if err != nil {
		return nil, nil, err
	}
	if f := run.Failure(); f != nil && f.Kind != failure.WrongResult && f.Kind != failure.Poison {
		notes = append(notes, fmt.Sprintf("%s fails (%s), so its counts end with block %v.", name, prose.Code(f.Signature()), f.Block))
	} else if l.Grid.Count() > maxBlocks {
		notes = append(notes, fmt.Sprintf("%s is counted only in its first %s.", name, prose.Count(maxBlocks, "block")))
	}
	return run, notes, nil
}
