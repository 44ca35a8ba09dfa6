package variant

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// An Outcome is the end of a replay or a reduction.
type Outcome struct {
	Report  *report.Report
	Reduced *cases.Case // nil after a replay, and if the case does not fail
	Others  []Other
}

// An Other is a case with a different failure.
type Other struct {
	Case      *cases.Case
	Signature string
}

// Files returns what a variant's folder holds: its input, and those of the
// case's other files that it may still need.
func (s *Session) Files(v Variant) map[string][]byte {
	files := maps.Clone(s.Case.Files)
	delete(files, s.Case.InputName())
	mentions := v.Command.String() + "\n" + v.Text
	kept := map[string][]byte{path.Clean(v.Command.Input): []byte(v.Text)}
	for found := true; found; {
		found = false
		for name, data := range files {
			if strings.Contains(mentions, path.Base(name)) {
				found, kept[name], mentions = true, data, mentions+"\n"+string(data)
				delete(files, name)
			}
		}
	}
	return kept
}

// CaseOf returns a variant as a case.
func (s *Session) CaseOf(v Variant) *cases.Case {
	c := &cases.Case{Command: v.Command, Files: s.Files(v)}
	if command.LanguageOf(v.Command.Input) == command.IR {
		c.Module, _ = ir.Parse(v.Text) // nil for text that only the compiler need read
	}
	return c
}

func sizeOf(c *cases.Case) *report.Size {
	size := &report.Size{}
	for _, data := range c.Files {
		size.Bytes += uint64(len(data))
		size.Lines += strings.Count(strings.TrimSuffix(string(data), "\n"), "\n") + 1
	}
	if c.Module != nil {
		size.Instructions = c.Module.InstrCount()
	}
	return size
}

// Finish completes the report of a failure with the reduction. The result is the
// best variant that, in the form that dress gives it, confirm sees fail once more.
func (s *Session) Finish(ctx context.Context, r *report.Report, dress func(Variant) Variant, confirm func(context.Context, Variant) bool) *Outcome {
	stopped := ctx.Err() != nil
	if stopped { // the last run is worth a little more time
		const grace = 3 * time.Second
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
	}
	result, takenBack := s.confirmed(ctx, dress, confirm)
	if takenBack > 0 {
		s.Notef("The failure did not come back when the smallest result was run again, so the search took back %s. It may be flaky.",
			prose.Count(uint64(takenBack), "step"))
	}
	if r.Stopped = stopped || ctx.Err() != nil; r.Stopped {
		s.Notef("The search was stopped early. This is the smallest case confirmed until then.")
	}
	outcome := &Outcome{Report: r, Reduced: s.CaseOf(result)}
	r.Before, r.After, r.Command = sizeOf(s.Case), sizeOf(outcome.Reduced), result.Command.String()
	r.Runs, r.Notes = &report.Runs{External: s.Runner.Runs()}, append(r.Notes, s.notes...)
	for _, o := range s.others {
		outcome.Others = append(outcome.Others, Other{s.CaseOf(o.Variant), o.signature})
	}
	return outcome
}

func (s *Session) confirmed(ctx context.Context, dress func(Variant) Variant, confirm func(context.Context, Variant) bool) (result Variant, takenBack int) {
	for i, v := range slices.Backward(s.accepted) {
		dressed := dress(v)
		switch {
		case confirm(ctx, dressed):
			return dressed, takenBack
		case ctx.Err() != nil: // it has failed once, in this form
			return v, takenBack
		case i == len(s.accepted)-1 && confirm(ctx, v): // a failure can depend on the layout of the text
			return v, takenBack
		}
		takenBack++
	}
	return s.Original(), takenBack
}
