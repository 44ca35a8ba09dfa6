package kernel

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/miscompile"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A build is a source file that is miscompiled, with the launch of its reference.
type build struct {
	pipeline *miscompile.Pipeline
	launch   *launch.Launch
}

// shrinkSource cuts the source of a miscompile that IR does not show. Threads and buffers stay as they are.
func (m *trial) shrinkSource(ctx context.Context) *task.Reduction {
	best := build{m.pipeline, m.launch}
	if run, err := emulator.Run(ctx, m.launch, emulator.Options{}); err == nil {
		m.pipeline.MaxSteps = 4*run.Steps + 1<<16
	}
	wanted, err := m.pipeline.Run(ctx, m.launch)
	if err != nil || wanted.Symptom == nil {
		return &task.Reduction{Case: m.caseOf(best), Stopped: true}
	}
	var builds sync.Map // by text
	s := &search.Search[*textcut.Candidate]{
		Passes: append(textcut.Statements(), textcut.Expressions()...), Jobs: m.task.Jobs,
		Best: textcut.New(string(m.pipeline.Files[m.task.Case.InputName()]), command.C),
	}
	s.Judge = func(ctx context.Context, c *textcut.Candidate) search.Verdict {
		b, ok := m.buildOf(ctx, c.Text)
		if !ok {
			return search.No
		}
		if seen, err := b.pipeline.Run(ctx, b.launch); err != nil || seen.Symptom == nil || seen.Symptom.Signature != wanted.Symptom.Signature {
			return search.No
		}
		builds.Store(c.Text, b)
		return search.Yes
	}
	s.Progress = func(pass string, c *textcut.Candidate, _ int) {
		if b, ok := builds.LoadAndDelete(c.Text); ok {
			best = b.(build)
		}
		m.task.Tell(progressOf(pass, best.launch, m.task.Runner.Runs()))
		m.task.Offer(func() (*cases.Case, error) { return m.caseOf(best), nil })
	}
	s.Run(ctx)
	// The report goes by the lines of the original, which closing the gaps would move.
	m.pipeline, m.launch = best.pipeline, best.launch
	if compact, ok := m.buildOf(ctx, textcut.Compact(s.Best.Text, command.C)); ok && compact.pipeline.Fails(ctx, compact.launch) {
		best = compact
	}
	return &task.Reduction{Case: m.caseOf(best), Runs: report.Runs{External: m.task.Runner.Runs()}, Skipped: s.Skipped, Stopped: ctx.Err() != nil}
}

// buildOf reports false for source that does not compile, or does not run cleanly without optimisation.
func (m *trial) buildOf(ctx context.Context, text string) (build, bool) {
	pipeline := new(*m.pipeline)
	pipeline.Files = maps.Clone(pipeline.Files)
	pipeline.Files[m.task.Case.InputName()] = []byte(text)
	reference, err := pipeline.Reference(ctx, m.launch)
	if err != nil {
		return build{}, false
	}
	copiesUnwritten := func(b launch.Buffer) bool {
		return b.Expect.Mask() != nil && m.launch.Buffer(b.Name).Expect.Mask() == nil
	}
	return build{pipeline, reference}, !slices.ContainsFunc(reference.Buffers, copiesUnwritten)
}

func (m *trial) caseOf(b build) *cases.Case {
	c := &cases.Case{Command: b.pipeline.Command, Files: b.pipeline.Files, Sources: map[string][]byte{}}
	for name, text := range c.Files {
		c.Sources[name], c.Sources[path.Base(name)] = text, text
	}
	return c.WithLaunch(b.launch)
}
