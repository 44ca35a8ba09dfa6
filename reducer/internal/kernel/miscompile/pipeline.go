// Package miscompile finds what a compiler's pipeline does wrong to a launch.
// The emulator runs the module before and after it; the input is the reference.
package miscompile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Pipeline is a back end that compiles a launch's module and emulates the result.
type Pipeline struct {
	Runner  *tool.Runner
	Command *command.Command // writes the transformed module, as IR or PTX
	// Files are set if the command compiles source, and not the launch's module.
	Files     map[string][]byte
	Timeout   time.Duration
	Tolerance emulator.Tolerance
	// Buffer, if set, is the only one whose expected contents count.
	Buffer string
	// MaxSteps, if not 0, bounds the emulator, as a cut of source can make a loop endless.
	MaxSteps uint64
}

// A CompileError says that the command gave no module to run.
type CompileError struct{ Message string }

func (e *CompileError) Error() string { return e.Message }

// Name implements backend.Backend.
func (*Pipeline) Name() string { return "emulator" }

// Close implements backend.Backend.
func (*Pipeline) Close() error { return nil }

// Run implements backend.Backend.
func (p *Pipeline) Run(ctx context.Context, l *launch.Launch) (*backend.Outcome, error) {
	after, f, err := p.Check(ctx, l)
	if refused, ok := errors.AsType[*CompileError](err); ok {
		return &backend.Outcome{Symptom: &failure.Symptom{Kind: failure.CommandFailed, Signature: "no module", Message: refused.Message}}, nil
	}
	if err != nil || f == nil {
		return &backend.Outcome{}, err
	}
	symptom := &failure.Symptom{Kind: f.Kind, Signature: fmt.Sprint(f.Kind, " ", cmp.Or(f.Object.Symbol, f.ObjectName)), Message: f.Signature()}
	// With the line, a cut cannot drift to another miscompile, nor let the wrong value be folded away.
	if value, err := firstWrongValue(ctx, l, after.Launch, f); err == nil {
		symptom.Signature += fmt.Sprint(" from line ", value.At.Line, " through line ", value.SeenAt.Line)
	}
	return &backend.Outcome{Symptom: symptom}, ctx.Err()
}

// Check returns what the command makes of a launch, and the failure of that if it has one.
func (p *Pipeline) Check(ctx context.Context, l *launch.Launch) (*Output, *failure.Failure, error) {
	after, err := p.transform(ctx, l, p.Command)
	if err != nil {
		return nil, nil, err
	}
	f, err := p.emulate(ctx, after.Launch)
	return after, f, err
}

// With returns the pipeline with another command.
func (p *Pipeline) With(cmd *command.Command) *Pipeline {
	other := *p
	other.Command = cmd
	return &other
}

// Fails reports whether the command is seen to miscompile a launch.
func (p *Pipeline) Fails(ctx context.Context, l *launch.Launch) bool {
	_, f, err := p.Check(ctx, l)
	return err == nil && f != nil
}

func (p *Pipeline) emulate(ctx context.Context, l *launch.Launch) (*failure.Failure, error) {
	compared := new(*l)
	compared.Buffers = slices.Clone(l.Buffers)
	for i, b := range l.Buffers {
		if p.Buffer != "" && b.Name != p.Buffer {
			compared.Buffers[i].Expect = nil
		}
	}
	run, err := emulator.Run(ctx, compared, emulator.Options{Tolerance: p.Tolerance, MaxSteps: p.MaxSteps})
	if err != nil {
		return nil, fmt.Errorf("after the command: %w", err)
	}
	return run.Failure(), nil
}

// WithExpected returns a launch that expects, in every buffer, what a clean run of it gave.
func WithExpected(l *launch.Launch, run *emulator.Result) *launch.Launch {
	c := new(*l)
	c.Buffers = slices.Clone(l.Buffers)
	for i, b := range c.Buffers {
		c.Buffers[i].Expect = run.Contents(failure.BufferNamed(b.Name))
		// In a buffer that starts unwritten, a store of unwritten bytes would not show.
		c.Buffers[i].Data = b.Data.Marked(nil)
	}
	return c
}

// inexactFlags allow a pass to change floating-point results.
var inexactFlags = strings.Fields("fast contract reassoc afn arcp nsz")

// Strict returns the pipeline and the launch without the leave to round
// differently. The launch is nil if they had none.
func (p *Pipeline) Strict(ctx context.Context, l *launch.Launch) (*Pipeline, *launch.Launch, error) {
	if p.Files != nil {
		exact := p.withExactArithmetic()
		reference, err := exact.Reference(ctx, l)
		return exact, reference, err
	}
	strict, changed := l.Clone(), false
	for in := range strict.Module.Instrs() {
		if flags := in.Flags.Without(inexactFlags...); len(flags) < len(in.Flags) {
			in.Flags, changed = flags, true
		}
	}
	if !changed {
		return p, nil, nil
	}
	return p, strict, nil
}
