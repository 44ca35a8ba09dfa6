package action

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
)

// Result is what came of an event.
type Result struct {
	Outcome ledger.Outcome
	// Failure says why a pull request's own run must fail, as its job stands for the check run.
	Failure error

	ownCheck *githubapp.Check
	summary  string
	archive  []byte
	// troubles did not stop the work, but the workflow's owner should hear of them.
	troubles []error
}

// Leave writes the reduced case to a folder, and the step's annotations, summary and outputs.
func (r Result) Leave(dir string) error {
	for _, trouble := range r.troubles {
		workflow.Annotation{Level: workflow.Warning, Title: "gpu-reduce", Message: trouble.Error()}.Print(os.Stderr)
	}
	if r.ownCheck != nil {
		for _, a := range r.ownCheck.Annotations {
			level := workflow.Notice
			if a.Failure {
				level = workflow.Error
			}
			workflow.Annotation{Level: level, File: a.Path, Line: a.Line, Title: a.Title, Message: a.Message}.Print(os.Stderr)
		}
		if r.ownCheck.Conclusion == githubapp.Neutral { // which a job cannot be
			workflow.Annotation{Level: workflow.Warning, Title: "Not shown to be fixed", Message: "Of the stored cases, " + r.ownCheck.Title}.Print(os.Stderr)
		}
	}
	err := errors.Join(workflow.Summarise(r.summary), workflow.SetOutput("outcome", string(r.Outcome)))
	if err != nil || len(r.archive) == 0 {
		return err
	}
	file := filepath.Join(dir, "reduced.zip")
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(file, r.archive, 0o666)); err != nil {
		return err
	}
	return workflow.SetOutput("case", file)
}
