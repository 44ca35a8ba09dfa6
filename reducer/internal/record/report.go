package record

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// report returns the result of a run in the form of report.json.
func (s *Summary) report(v keeper.Verdict, err error, noGPU bool) *report.Report {
	r := report.New(report.Unknown)
	switch {
	case v.Likely:
		r = v.Finding
		r.Likely = true
		r.Notes = append(r.Notes, fmt.Sprintf("The program failed (%v), and no launch did. The likely cause is a suspect: %s.", s.ProgramError, v.Failure))
	case v.Finding != nil:
		r = v.Finding
		if v.Failure != r.Failure.Title { // then it names the launch too
			r.Notes = append(r.Notes, "This is "+v.Failure+".")
		}
	case err != nil:
		r.Reason = err.Error()
	case v.Unknown != "":
		r.Reason = "cannot judge " + v.Unknown
	case s.ProgramError != nil:
		r.Outcome = report.Fail
		r.Failure = &report.Failure{
			Kind: string(failure.CommandFailed), Signature: s.ProgramError.Error(), Message: s.ProgramError.Error(),
			Title: fmt.Sprintf("the program failed (%v), but none of its %d launches did", s.ProgramError, v.Launches),
		}
	case v.Launches == 0:
		r.Reason = "no kernel launch was seen"
	case len(v.Doubts) > 0:
		r.Reason = v.Doubts[0]
	default:
		r.Outcome = report.Pass
	}
	r.Notes = append(r.Notes, v.Doubts...)
	switch {
	case r.Outcome == report.Unknown:
	case noGPU:
		r.ConfirmedOn = []string{report.Emulator}
	default:
		r.ConfirmedOn = []string{"gpu"}
	}
	return r
}
