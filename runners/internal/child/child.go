package child

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/job"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/process"
)

// Main does one job in the working directory. An error is a fault of ours.
func Main(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	w := &work{out: json.NewEncoder(stdout), start: time.Now()}
	err := gob.NewDecoder(stdin).Decode(&w.Order)
	if err != nil {
		return fmt.Errorf("this command is for the runner's own use: %w", err)
	}
	if w.Policy.Scratch, err = os.Getwd(); err != nil {
		return err
	}
	if err := process.Confine(w.Tasks); err != nil {
		return err
	}
	ctx, interrupt := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		interrupt()
	}()
	result, err := w.do(ctx)
	if ctx.Err() != nil && err != nil {
		result, err = Result{Status: job.Status{State: job.Failed}}, nil
	}
	if err != nil {
		return err
	}
	result.Interrupted = ctx.Err() != nil
	if result.Interrupted && len(w.Checkpoint) > 0 && w.saved.IsZero() {
		result.Archive = nil // the search had not got back to the checkpoint
	}
	result.Status.Message = strings.ReplaceAll(result.Status.Message, w.Policy.Scratch+"/", "")
	return w.out.Encode(Message{Result: &result})
}

type work struct {
	Order
	out *json.Encoder

	start, sampled time.Time
	saved          time.Time // zero until the search begins
	last           job.Sample
}

func badInput(err error) (Result, error) {
	return Result{Status: job.Status{State: job.BadInput, Message: err.Error()}}, nil
}

func (w *work) do(ctx context.Context) (Result, error) {
	opts := reducer.Options{
		Keep: reducer.Keep(w.Job.Keep), Property: w.Job.Property, On: reducer.Backend(w.Job.On), Command: w.Job.Command,
		Jobs: w.Cores, Progress: w.progress, Checkpoint: w.checkpoint, Resolve: w.Policy.Resolve, AllowPrograms: w.Policy.Programs,
	}
	if err := opts.Validate(); err != nil {
		return badInput(err)
	}
	ctx, cancel := context.WithTimeout(ctx, w.Job.Budget)
	defer cancel()
	found, err := w.find(ctx, opts)
	w.Job.Files = nil
	if err == nil && !found.AsReported && (w.Job.Mode != job.Replay || found.Case == nil) {
		return w.missed(found), nil
	}
	c, opts := found.Case, found.Options
	if err == nil && w.Kernels != "" {
		c, err = c.WithKernelFrom(ctx, w.Kernels)
	}
	if _, isInput := errors.AsType[*reducer.InputError](err); isInput {
		return badInput(errors.New(strings.ReplaceAll(err.Error(), caseFolder+"/", "")))
	} else if errors.Is(err, context.DeadlineExceeded) {
		return badInput(errors.New("the budget ran out while the case was being read"))
	} else if _, lacksTool := errors.AsType[*reducer.ToolError](err); lacksTool {
		return Result{Status: job.Status{State: job.Failed, Message: err.Error()}}, nil
	} else if err != nil {
		return Result{}, err
	}

	if w.Job.Mode == job.Replay {
		return w.deliver(ctx, reducer.Replay(ctx, c, opts))
	}
	if checkpoint := w.loadCheckpoint(ctx); checkpoint != nil {
		return w.deliver(ctx, reducer.Resume(ctx, c, checkpoint, opts))
	}
	return w.deliver(ctx, reducer.Reduce(ctx, c, opts))
}

func (w *work) deliver(ctx context.Context, r *reducer.Result) (Result, error) {
	if after := r.Report.After; after != nil {
		w.last.Step, w.last.Instructions, w.last.Threads = "done", after.Instructions, after.Threads
		w.sample(w.last)
	}
	// A compiler's -o cannot have reached a folder whose name it did not know.
	parent, err := os.MkdirTemp(".", ".result-")
	if err != nil {
		return Result{}, err
	}
	dir := filepath.Join(parent, "reduced")
	if err := r.Save(dir, w.Job.ResultURL); err != nil {
		return Result{}, err
	}
	markdown, err := os.ReadFile(filepath.Join(dir, "report.md"))
	if err != nil {
		return Result{}, err
	}
	result := Result{Status: job.Status{State: job.NotReduced, Report: string(markdown), ReportJSON: r.Report.JSON()}}
	result.Needs = labelNeeded(r.Cause())
	if w.Job.Mode == job.Replay {
		result.Status.State = job.Replayed
	}
	if r.Reduced == nil {
		return result, nil
	}
	var archive bytes.Buffer
	if err := reducer.Pack(context.WithoutCancel(ctx), dir, &archive); err != nil {
		return Result{}, fmt.Errorf("packing the reduced case: %w", err)
	}
	if archive.Len() > MaxArchiveBytes {
		return Result{Status: job.Status{State: job.Failed, Message: fmt.Sprintf("the reduced case is larger than %d MiB", MaxArchiveBytes>>20)}}, nil
	}
	result.Status.State, result.Archive = job.Reduced, archive.Bytes()
	return result, nil
}
