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
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A Pipeline is a back end that compiles a launch's module and emulates the result.
type Pipeline struct {
	Runner    *tool.Runner
	Command   *command.Command // prints the transformed module
	Timeout   time.Duration
	Tolerance emulator.Tolerance
	// Buffer, if set, is the only one whose expected contents count.
	Buffer string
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
	if value, err := FirstWrongValue(ctx, l, after, f); err == nil {
		symptom.Signature += fmt.Sprint(" from line ", value.At.Line)
	}
	return &backend.Outcome{Symptom: symptom}, ctx.Err()
}

// Check returns the transformed launch, and its failure if it has one.
func (p *Pipeline) Check(ctx context.Context, l *launch.Launch) (*launch.Launch, *failure.Failure, error) {
	after, _, err := p.transform(ctx, l, p.Command)
	if err != nil {
		return nil, nil, err
	}
	f, err := p.emulate(ctx, after)
	return after, f, err
}

func (p *Pipeline) emulate(ctx context.Context, l *launch.Launch) (*failure.Failure, error) {
	compared := new(*l)
	compared.Buffers = slices.Clone(l.Buffers)
	for i, b := range l.Buffers {
		if p.Buffer != "" && b.Name != p.Buffer {
			compared.Buffers[i].Expect = nil
		}
	}
	run, err := emulator.Run(ctx, compared, emulator.Options{Tolerance: p.Tolerance})
	if err != nil {
		return nil, fmt.Errorf("after the command: %w", err)
	}
	return run.Failure(), nil
}

// transform returns the launch of what a command makes of the module, and what it logged.
func (p *Pipeline) transform(ctx context.Context, l *launch.Launch, cmd *command.Command) (*launch.Launch, string, error) {
	request := tool.Request{Argv: cmd.Words, Files: map[string][]byte{cmd.Input: []byte(l.Module.String())}, Timeout: p.Timeout}
	if i := slices.Index(cmd.Words, "-o"); i >= 0 && i+1 < len(cmd.Words) && cmd.Words[i+1] != "-" {
		request.Collect = cmd.Words[i+1 : i+2]
	}
	result, err := p.Runner.Run(ctx, request)
	if err != nil {
		return nil, "", err
	}
	log, text := string(result.Stderr), result.Stdout
	if !result.OK() {
		first, _, _ := strings.Cut(strings.TrimSpace(log), "\n")
		return nil, log, &CompileError{fmt.Sprintf("the command fails with exit status %d: %.300s", result.Exit, first)}
	}
	if len(request.Collect) > 0 {
		text = result.Files[request.Collect[0]]
	}
	after := new(*l)
	if after.Module, err = ir.Parse(string(text)); err == nil {
		err = after.Module.Check()
	}
	if err != nil {
		return nil, log, &CompileError{fmt.Sprintf("the command must print the module as text, as opt -S -o - does; its output has: %v", err)}
	}
	after.Globals = slices.DeleteFunc(slices.Clone(l.Globals), func(g launch.Global) bool { return after.Module.Global(g.Name) == nil })
	if err := after.Validate(); err != nil {
		return nil, log, &CompileError{fmt.Sprintf("the launch does not fit the command's output: %v", err)}
	}
	return after, log, nil
}

// WithExpected returns a launch that expects, in every buffer, what a clean run of it gave.
func WithExpected(l *launch.Launch, run *emulator.Result) *launch.Launch {
	c := new(*l)
	c.Buffers = slices.Clone(l.Buffers)
	for i, b := range c.Buffers {
		c.Buffers[i].Expect = run.Contents(failure.Object{Storage: failure.Buffer, Symbol: b.Name})
	}
	return c
}

// inexactFlags allow a pass to change floating-point results.
var inexactFlags = strings.Fields("fast contract reassoc afn arcp nsz")

// Strict returns the launch without those flags, or nil if it has none.
func Strict(l *launch.Launch) *launch.Launch {
	strict, changed := l.Clone(), false
	for in := range strict.Module.Instrs() {
		if flags := in.Flags.Without(inexactFlags...); len(flags) < len(in.Flags) {
			in.Flags, changed = flags, true
		}
	}
	if !changed {
		return nil
	}
	return strict
}
