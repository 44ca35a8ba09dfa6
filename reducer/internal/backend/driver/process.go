package driver

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// setupTimeout bounds all but the kernel itself: the driver's start, its compiler, and copies.
const setupTimeout = 5 * time.Minute

// The ways in which a Process can end without a report.
var (
	ErrDeadline = errors.New("the driver did not answer in time")
	ErrDied     = errors.New("the process that talks to the driver died")
)

// A Process is a child with the device open. Any error ends it.
type Process struct {
	Info Info

	cmd     *exec.Cmd
	jobs    *os.File
	encoder *gob.Encoder
	reports chan Report // closed when the child ends
	output  transcript
}

// Start returns a child, or why the device cannot be used.
func Start(ctx context.Context, api API) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	jobsIn, jobsOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reportsIn, reportsOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, jobsIn.Close(), jobsOut.Close())
	}
	p := &Process{cmd: exec.CommandContext(context.WithoutCancel(ctx), self), jobs: jobsOut, encoder: gob.NewEncoder(jobsOut), reports: make(chan Report, 4)}
	p.cmd.Env = append(os.Environ(), apiVariable+"="+string(api))
	p.cmd.ExtraFiles, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = []*os.File{jobsIn, reportsOut}, &p.output, &p.output, time.Second
	err = p.cmd.Start()
	_, _ = jobsIn.Close(), reportsOut.Close()
	if err != nil {
		return nil, errors.Join(err, jobsOut.Close(), reportsIn.Close())
	}
	go p.listen(reportsIn)
	r, err := p.next(ctx, setupTimeout)
	if err == nil && r.Err != nil {
		err = r.Err
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.Info = r.Info
	return p, nil
}

func (p *Process) listen(pipe io.ReadCloser) {
	defer func() { _ = pipe.Close() }()
	for decoder := gob.NewDecoder(pipe); ; {
		var r Report
		if decoder.Decode(&r) != nil {
			break
		}
		p.reports <- r // there is room for all that a job causes
	}
	_ = p.cmd.Wait() // which collects the last of its output
	close(p.reports)
}

func (p *Process) next(ctx context.Context, timeout time.Duration) (Report, error) {
	select {
	case r, open := <-p.reports:
		if !open {
			return r, fmt.Errorf("%w (%v)", ErrDied, p.cmd.ProcessState)
		}
		return r, nil
	case <-time.After(timeout):
		return Report{}, ErrDeadline
	case <-ctx.Done():
		return Report{}, ctx.Err()
	}
}

// A Result is how far a job got.
type Result struct {
	Stage Stage
	// Err is an *Error, the context's, or wraps ErrDeadline or ErrDied. It is nil once Done.
	Err     error
	Buffers []Memory
	Setting Setting
	Kernel  time.Duration // that it ran for
	Output  string        // of the kernel and the driver
}

// Run does a job, whose kernel may take as long as the deadline.
func (p *Process) Run(ctx context.Context, job *Job, deadline time.Duration) (result Result) {
	defer func() {
		if result.Err != nil {
			p.Close()
		}
		result.Output = p.output.take()
	}()
	_ = p.encoder.Encode(job) // if the child has died, next says so
	timeout, start := setupTimeout, time.Now()
	for result.Stage != Done {
		r, err := p.next(ctx, timeout)
		if err != nil {
			result.Err = err
			break
		}
		if result.Stage, result.Buffers = r.Stage, r.Buffers; r.Err != nil {
			result.Err = r.Err
			break
		}
		switch r.Stage {
		case Running:
			timeout, start, result.Setting = deadline, time.Now(), r.Setting
		case Reading:
			timeout, result.Kernel = setupTimeout, time.Since(start)
		}
	}
	return result
}

// Close ends the child, which frees the device of its kernel. It may be called twice.
func (p *Process) Close() {
	_, _ = p.jobs.Close(), p.cmd.Process.Kill()
	// A process that is stuck in a sick driver cannot be killed, and must not hold us too.
	for patience := time.After(10 * time.Second); ; {
		select {
		case _, open := <-p.reports:
			if !open {
				return
			}
		case <-patience:
			return
		}
	}
}

// Standalone returns what makes this executable do one job and exit, so that it can
// run under another tool: a file for its working folder, and its environment.
func Standalone(api API, job *Job) (files map[string][]byte, env []string, err error) {
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(job)
	return map[string][]byte{"job": encoded.Bytes()}, []string{apiVariable + "=" + string(api), jobVariable + "=job"}, err
}

// A transcript keeps the start of what the child prints during a job.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	const limit = 1 << 20
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.Write(p[:min(len(p), limit-t.text.Len())])
	return len(p), nil
}

func (t *transcript) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.text.Reset()
	return t.text.String()
}
