package compiler

import (
	"context"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/ircut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// A moduleSearch cuts one module for one command.
type moduleSearch struct {
	*reduction
	command *command.Command
	input   *ircut.Candidate
	cuts    *ircut.Reduction
	// needsCode is set once the failure is seen to depend on instructions, which spares trying it with none.
	needsCode bool
}

func (s *moduleSearch) variantOf(c *ircut.Candidate) variant.Variant {
	return variant.Variant{Command: s.command, Text: c.Text}
}

func (s *moduleSearch) stageFrom(start *ircut.Candidate) *variant.Stage[*ircut.Candidate] {
	return &variant.Stage[*ircut.Candidate]{
		Session: s.Session, Best: start,
		Variant: func(c *ircut.Candidate) (variant.Variant, bool) {
			return s.variantOf(c), c.Valid && c.Definitions() > 0
		},
		Instructions: func(c *ircut.Candidate) int { return c.Module.InstrCount() },
	}
}

// run reports false if the failure does not survive our reading and printing of the module.
func (s *moduleSearch) run(ctx context.Context) bool {
	stage := s.stageFrom(s.input)
	if !s.isolate(ctx, stage) {
		return false
	}
	stage.Once(ctx, s.cuts.Guesses()...)
	s.cutCode(ctx, stage)
	stage.Once(ctx, s.cuts.Polish()...)
	if s.Oracle.Rate.Flaky() { // then luck has refused some cuts
		s.Forget()
		stage.Repeat(ctx, s.cuts.Cuts()...)
		stage.Once(ctx, s.cuts.Polish()...)
	}
	best := s.secondOpinion(ctx, stage.Best)
	s.reduceCommand(ctx)
	if s.survivors == nil { // a second search starts from IR that has lost its lines
		s.survivors = s.cuts.Survivors(s.input, best)
	}
	s.lookBehind(ctx, best)
	return true
}

// isolate makes the first cut. If none holds, it finds out what is in the way.
func (s *moduleSearch) isolate(ctx context.Context, stage *variant.Stage[*ircut.Candidate]) bool {
	stage.Once(ctx, s.cuts.Isolate())
	if stage.Best != s.input || ctx.Err() != nil {
		return true
	}
	merged := s.input.Merged()
	switch {
	case s.toleratesWandering(ctx):
	case !s.Try(ctx, s.variantOf(s.input)):
		return false
	case merged != nil && !s.Explore(ctx, s.variantOf(merged)):
		s.input = s.input.KeepingFlow()
		stage.Best = s.input
	}
	stage.Once(ctx, s.cuts.Isolate())
	return true
}

// cutCode repeats the cuts. The last instruction is tried only if nothing has shown that code matters.
func (s *moduleSearch) cutCode(ctx context.Context, stage *variant.Stage[*ircut.Candidate]) {
	usual := stage.Variant
	stage.Variant = func(c *ircut.Candidate) (variant.Variant, bool) {
		v, valid := usual(c)
		return v, valid && (c.Code() > 0 || stage.Best.Code() == 0)
	}
	stage.Refused = func(from, refused *ircut.Candidate) {
		s.needsCode = s.needsCode || refused.HasLessCode(from)
	}
	stage.Repeat(ctx, s.cuts.Cuts()...)
	stage.Variant, stage.Refused = usual, nil
	if stage.Best.Code() != 1 || s.needsCode {
		return
	}
	hasDebugInfo := len(stage.Best.Module.Named("llvm.dbg.cu")) > 0 // which the look behind goes without
	if hasDebugInfo || !s.lookBehind(ctx, stage.Best) {
		stage.Repeat(ctx, s.cuts.Cuts()...)
	}
}

// lookBehind runs the input without any instruction like the result's, which may show
// another failure. It reports whether that has taken this failure away.
func (s *moduleSearch) lookBehind(ctx context.Context, best *ircut.Candidate) bool {
	if s.failure.Kind == failure.CompilerHang || ctx.Err() != nil {
		return false
	}
	behind := s.cuts.Behind(s.input, best)
	return behind != nil && behind.Valid && !s.Explore(ctx, s.variantOf(behind))
}

// secondOpinion searches again in a milder way if several instructions have had to stay.
// The first search drops conventions early and adds stores, and either can lead to a dead end.
func (s *moduleSearch) secondOpinion(ctx context.Context, best *ircut.Candidate) *ircut.Candidate {
	const several = 6
	if best.Module.InstrCount() < several || s.failure.Kind == failure.CompilerHang {
		return best
	}
	stage := s.stageFrom(s.input.WithoutSinks(true))
	stage.Aside = true
	stage.Once(ctx, s.cuts.Mild()...)
	for _, zeroes := range []bool{true, false, true} {
		stage.Best = stage.Best.WithoutSinks(zeroes)
		stage.Repeat(ctx, s.cuts.Cuts()...)
	}
	if stage.Best.Module.InstrCount() >= best.Module.InstrCount() {
		return best
	}
	stage.Once(ctx, s.cuts.Polish()...)
	if !s.Try(ctx, s.variantOf(stage.Best)) {
		return best
	}
	return stage.Best
}
