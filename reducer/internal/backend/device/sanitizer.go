package device

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// sanitizerTools lacks initcheck, which could find nothing: we fill every buffer.
var sanitizerTools = []string{"memcheck", "racecheck", "synccheck"}

// SanitizerPath returns where compute-sanitizer is, or "".
func SanitizerPath() string {
	for _, name := range []string{"compute-sanitizer", "/usr/local/cuda/bin/compute-sanitizer"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

const findingStatus = 86

// sanitized returns the command that runs a program under one of the tools.
func sanitized(name, program string) []string {
	return []string{SanitizerPath(), "--tool", name, "--error-exitcode", strconv.Itoa(findingStatus), program}
}

// sanitize runs a job under a tool of compute-sanitizer. Silent is the outcome
// of the device alone, which stands if the tool finds nothing or cannot run. It
// is nil once that tool is all that we run.
func (b *Backend) sanitize(ctx context.Context, name string, job *driver.Job, silent *backend.Outcome) (*backend.Outcome, error) {
	const slowdown = 100
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	files, env, err := driver.Standalone(b.api, job)
	if err != nil {
		return nil, err
	}
	_ = b.Close() // in exclusive mode a GPU takes one process at a time
	result, err := b.opts.Runner.Run(ctx, tool.Request{
		Argv:  sanitized(name, self),
		Files: files, Env: env, Timeout: time.Minute + slowdown*b.clock.Slowest, Memory: maxToolMemory, Output: maxToolOutput,
	})
	if err == nil && result.Exit == findingStatus {
		// It also counts its own troubles as errors.
		if symptom := backend.ReadSymptom(result); symptom.Kind != failure.CommandFailed {
			return &backend.Outcome{Symptom: symptom, Output: string(result.Stdout) + string(result.Stderr)}, nil
		}
	}
	if err == nil && (result.Exit != 0 || result.Exceeded != tool.None) {
		err = fmt.Errorf("compute-sanitizer --tool %s could not check the launch: %s", name, backend.ReadSymptom(result).Message)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case silent == nil:
		return &backend.Outcome{}, err
	case err != nil:
		silent.Output += err.Error() + "\n"
	}
	return silent, nil
}
