package githubapp

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v60/github"
)

// CheckName is the name of the bot's check runs.
const CheckName = "gpu-reduce"

// Check is the state of a check run. It is stored as JSON.
type Check struct {
	Commit string `json:"commit"`
	// Conclusion is empty until the run has ended.
	Conclusion  Conclusion   `json:"conclusion,omitempty"`
	Started     bool         `json:"started,omitempty"`
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Text        string       `json:"text,omitempty"`
	Annotations []Annotation `json:"annotations,omitempty"` // up to 50
	Button      *Button      `json:"button,omitempty"`
}

// Conclusion is how a check run ended.
type Conclusion string

// The conclusions that we use.
const (
	Success        Conclusion = "success"
	Failure        Conclusion = "failure"
	Neutral        Conclusion = "neutral"
	Cancelled      Conclusion = "cancelled"
	ActionRequired Conclusion = "action_required"
)

// Annotation marks a line of the repository. GitHub shows its texts as they are.
type Annotation struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Failure bool   `json:"failure,omitempty"` // or else a notice
	Title   string `json:"title"`
	Message string `json:"message"`
}

// Button asks for a run on the check's commit.
type Button struct {
	Label       string `json:"label"`       // up to 20 characters
	Description string `json:"description"` // up to 40
}

func (c *Check) options() github.UpdateCheckRunOptions {
	options := github.UpdateCheckRunOptions{
		Name: CheckName, Status: new("queued"), Output: &github.CheckRunOutput{Title: &c.Title, Summary: &c.Summary, Text: &c.Text},
	}
	if c.Conclusion != "" {
		options.Status, options.Conclusion = new("completed"), new(string(c.Conclusion))
	} else if c.Started {
		options.Status = new("in_progress")
	}
	for _, a := range c.Annotations {
		level := "notice"
		if a.Failure {
			level = "failure"
		}
		options.Output.Annotations = append(options.Output.Annotations, &github.CheckRunAnnotation{
			Path: &a.Path, StartLine: &a.Line, EndLine: &a.Line, AnnotationLevel: &level, Title: &a.Title, Message: &a.Message,
		})
	}
	if c.Button != nil {
		options.Actions = []*github.CheckRunAction{{Label: c.Button.Label, Description: c.Button.Description, Identifier: "run"}}
	}
	return options
}

// CreateCheck returns the new check run's id. After an error it may exist all the same.
func (a *App) CreateCheck(ctx context.Context, in Issue, externalID string, check Check) (id int64, err error) {
	o := check.options()
	err = a.call(in, func(client *github.Client) error {
		created, _, err := client.Checks.CreateCheckRun(ctx, in.Owner, in.Repo, github.CreateCheckRunOptions{
			Name: o.Name, HeadSHA: check.Commit, ExternalID: &externalID, Status: o.Status, Conclusion: o.Conclusion, Output: o.Output, Actions: o.Actions,
		})
		id = created.GetID()
		return err
	})
	return id, err
}

// UpdateCheck replaces a check run's state. Its annotations are added to those that it has.
func (a *App) UpdateCheck(ctx context.Context, in Issue, id int64, check Check) error {
	return a.call(in, func(client *github.Client) error {
		_, _, err := client.Checks.UpdateCheckRun(ctx, in.Owner, in.Repo, id, check.options())
		return err
	})
}

// FindCheck returns the id of the commit's check run with that external id, or 0, and whether it has annotations.
func (a *App) FindCheck(ctx context.Context, in Issue, commit, externalID string) (id int64, annotated bool, err error) {
	runs, err := a.checkRuns(ctx, in, commit)
	for _, run := range runs {
		if run.GetExternalID() == externalID {
			id, annotated = run.GetID(), run.GetOutput().GetAnnotationsCount() > 0
		}
	}
	return id, annotated, err
}

// CheckedPull returns the pull request for which a commit was last checked, or 0.
func (a *App) CheckedPull(ctx context.Context, in Issue, commit string) (number int, err error) {
	runs, err := a.checkRuns(ctx, in, commit)
	if len(runs) == 0 {
		return 0, err
	}
	return PullOf(slices.MaxFunc(runs, func(a, b *github.CheckRun) int { return cmp.Compare(a.GetID(), b.GetID()) })), err
}

// PullOf returns the number with which the external id of our check runs begins, or 0.
func PullOf(run *github.CheckRun) int {
	pull, _, _ := strings.Cut(run.GetExternalID(), ":")
	number, _ := strconv.Atoi(pull)
	return number
}

func (a *App) checkRuns(ctx context.Context, in Issue, commit string) (runs []*github.CheckRun, err error) {
	err = a.call(in, func(client *github.Client) error {
		list, _, err := client.Checks.ListCheckRunsForRef(ctx, in.Owner, in.Repo, commit, &github.ListCheckRunsOptions{
			CheckName: new(CheckName), Filter: new("all"), ListOptions: github.ListOptions{PerPage: 100},
		})
		if err == nil {
			runs = list.CheckRuns
		}
		return err
	})
	return runs, err
}
