package device

import (
	"cmp"
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// A ProgramRun is how a program of our own making ended on the device.
type ProgramRun struct {
	Symptom *failure.Symptom // nil if every run was clean
	// Sanitizer is the tool of compute-sanitizer under which it last ran, or "".
	Sanitizer string
}

// RunProgram runs a program alone and then, until one sees something, under each tool of compute-sanitizer.
func (b *Backend) RunProgram(ctx context.Context, path string) (run ProgramRun, err error) {
	unlock, err := lockDevice(ctx, b.info.Bus)
	if err != nil {
		return run, err
	}
	defer unlock()
	_ = b.Close() // in exclusive mode a GPU takes one process at a time
	tools := []string{""}
	if b.api == driver.CUDA && SanitizerPath() != "" {
		tools = append(append(tools, sanitizerTools...), "initcheck")
	}
	for _, name := range tools {
		argv := []string{path}
		if name != "" {
			argv = sanitized(name, path)
		}
		result, err := b.opts.Runner.Run(ctx, tool.Request{Argv: argv, Timeout: b.opts.Timeout, Memory: maxToolMemory, Output: maxToolOutput})
		if err != nil {
			return run, err
		}
		run = ProgramRun{backend.ReadSymptom(result), name}
		if run.Symptom == nil {
			continue
		}
		if run.Symptom.Kind == failure.CommandFailed { // the runtime's own words come last
			run.Symptom.Message = cmp.Or(backend.LastLine(string(result.Stdout)), run.Symptom.Message)
		}
		break
	}
	return run, nil
}
