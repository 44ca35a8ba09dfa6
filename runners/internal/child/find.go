package child

import (
	"context"
	"errors"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/job"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/toolchain"
)

// find loads the job's case, or searches its thread for one.
func (w *work) find(ctx context.Context, opts reducer.Options) (reducer.Finding, error) {
	if w.Job.Thread {
		return reducer.Search(ctx, w.Job.Files[0].Content, opts, w.toolchains())
	}
	path, err := writeCase(w.Job.Files)
	if err != nil {
		return reducer.Finding{}, err
	}
	c, err := reducer.Load(ctx, path, w.Job.Command...)
	return reducer.Finding{Case: c, AsReported: true, Options: opts}, err
}

// toolchains returns the one that the job names, or else all, the newest first.
func (w *work) toolchains() (offered []reducer.Toolchain) {
	set := w.Policy.Toolchains
	if w.Policy.Forced != nil {
		set = toolchain.Set{*w.Policy.Forced}
	}
	for _, t := range slices.Backward(set) {
		policy := w.Policy
		policy.Forced = &t
		offered = append(offered, reducer.Toolchain{Name: t.Name, Version: t.Major(), Resolve: policy.Resolve})
	}
	return offered
}

// missed is the result of a search in which nothing failed as reported.
func (w *work) missed(found reducer.Finding) Result {
	result := Result{Status: job.Status{State: job.NotReduced, Report: found.Markdown, ReportJSON: found.Report.JSON()}}
	if w.Job.Mode == job.Replay {
		result.Status.State = job.Replayed
	}
	result.Needs = labelNeeded(found.Causes...)
	return result
}

// labelNeeded returns the label of a runner that could judge what this one could not, or "".
func labelNeeded(causes ...error) string {
	for _, cause := range causes {
		if refusal, ok := errors.AsType[*toolchain.Refusal](cause); ok && refusal.Needs != "" {
			return refusal.Needs
		}
		if errors.Is(cause, reducer.ErrProgramRefused) {
			return job.ProgramsLabel
		}
	}
	return ""
}
