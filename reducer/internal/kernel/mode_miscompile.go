package kernel

import (
	"context"
	"fmt"
	"path"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/lit"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel/miscompile"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A trial is a pipeline that is held to miscompile a launch.
type trial struct {
	Settings
	task     *task.Task
	pipeline *miscompile.Pipeline
	launch   *launch.Launch // expects its own right results
	pass     string
}

// A faultBefore is a launch's own bug, which its command has no part in.
type faultBefore struct{ task.Bug }

func (f faultBefore) Describe(ctx context.Context, page *report.Page) error {
	defer page.Notef("The launch fails before the command has touched it, so the command is not to blame.")
	return f.Bug.Describe(ctx, page)
}

// findMiscompile runs a launch before and after its command.
func (s Settings) findMiscompile(ctx context.Context, t *task.Task) (task.Bug, error) {
	bug, run, err := s.emulate(ctx, t)
	if err != nil {
		return nil, err
	}
	if bug != nil {
		return faultBefore{bug}, nil
	}
	pipeline := &miscompile.Pipeline{Runner: t.Runner, Command: t.Case.Command, Files: t.Case.Files, Timeout: t.Timeout, Tolerance: s.Tolerance}
	m := &trial{Settings: s, task: t, pipeline: pipeline, launch: miscompile.WithExpected(t.Case.Launch, run)}
	if pipeline.Files != nil {
		if m.launch, err = pipeline.Reference(ctx, m.launch); err != nil {
			return nil, err
		}
	}
	acquittal, err := m.try(ctx)
	if err != nil {
		return nil, err
	}
	if acquittal != "" {
		passInEmulator(t, run)
		t.Page.Notef("%s", acquittal)
		return nil, nil
	}
	m.blame(ctx)
	return m, nil
}

// blame finds the run and the pass that go wrong, and leaves only these if it can.
func (m *trial) blame(ctx context.Context) {
	if onIR := m.pipeline.OnIR(ctx, m.launch); onIR != nil {
		m.pipeline = onIR
	}
	m.pipeline.Command, m.launch = m.pipeline.Narrow(ctx, m.launch)
	blame := m.pipeline.Blame(ctx, m.launch)
	if blame == nil {
		return
	}
	m.pass = blame.Pass
	if blame.Command != nil {
		m.pipeline.Command, m.launch = blame.Command, blame.Before
	}
}

// try returns a note on why the pipeline is right, or "" if it changes results in a way that it may not.
func (m *trial) try(ctx context.Context) (acquittal string, err error) {
	_, f, err := m.pipeline.Check(ctx, m.launch)
	if err != nil || f == nil {
		return "The module that the command prints gives the same results.", err
	}
	if f.Kind != failure.WrongResult {
		return "", nil
	}
	m.pipeline.Buffer = f.Object.Symbol
	if m.Tolerance != (emulator.Tolerance{}) {
		return "", nil
	}
	pipeline, strict, err := m.pipeline.Strict(ctx, m.launch)
	if err != nil || strict == nil {
		return "", err
	}
	_, f, err = pipeline.Check(ctx, strict)
	if err != nil || f == nil {
		return fmt.Sprintf("The command changes %s only where fast-math flags or fused multiplication let it round differently. "+
			"To hold those results to a bound, give `--rtol` or `--atol`.", prose.Code(m.pipeline.Buffer)), err
	}
	m.pipeline, m.launch = pipeline, strict
	return "", nil
}

func (m *trial) Shrink(ctx context.Context) *task.Reduction {
	if m.pipeline.Files != nil {
		return m.shrinkSource(ctx)
	}
	blamed := m.task.Case.WithLaunch(m.launch)
	blamed.Command, blamed.Files = m.pipeline.Command, nil
	result := &task.Reduction{Case: blamed, Runs: report.Runs{Emulator: 1}, Stopped: true}
	s := m.searchOn(m.pipeline, m.task, blamed)
	run, err := emulator.Run(ctx, m.launch, emulator.Options{Jobs: m.task.Jobs, Tolerance: m.Tolerance})
	if err == nil {
		s.oracle.Rate, err = s.sample(ctx, m.launch, 1)
	}
	if err == nil && s.oracle.Rate.Failed > 0 {
		result = s.shrink(ctx, run)
	}
	m.launch, result.Runs.External = result.Case.Launch, m.task.Runner.Runs()
	return result
}

func (m *trial) Describe(ctx context.Context, page *report.Page) error {
	after, f, err := m.pipeline.Check(ctx, m.launch)
	if err != nil {
		return err
	}
	if f == nil {
		return fmt.Errorf("the command does not give the same module each time: %s", m.pipeline.Command)
	}
	culprit, err := m.pipeline.Locate(ctx, m.launch, after, f)
	if err != nil {
		page.Notef("The first wrong value was not found: %s", prose.Quote(err.Error(), 400))
	}
	page.ConfirmedOn = append(page.ConfirmedOn, report.Emulator)
	page.ToolVersion = prose.Clean(llvm.VersionOf(ctx, m.task.Runner, m.pipeline.Command.Steps()[0]), 200)
	page.SetMiscompile(f, m.pass, culprit.Value)
	if m.pipeline.IsNVCC() {
		page.Notef("The right results are those of a build with `-G`. Undefined behaviour that PTX does not show, such as a signed overflow, would look the same.")
	}
	if !m.task.Reducing {
		return nil
	}
	page.Diff = miscompile.Diff(m.launch.Module, after.Module)
	page.Notef("The command is now %s.", prose.Quote(m.pipeline.Command.String(), 1000))
	if test, ok := m.pipeline.Test(ctx, m.launch, culprit); ok {
		name := path.Join(lit.Folder, path.Base(m.pipeline.Command.Input))
		page.Attach(name, test)
		page.Notef("%s is a lit test, which fails for as long as the wrong code comes out.", prose.Code(name))
	}
	return nil
}
