package checkstep

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/action"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/outbox"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
	"github.com/gpu-reduce/gpu-reduce/internal/check"
)

const hintsInAnnotation = 5

func (s *Step) show(ctx context.Context, pull *pullRequest, result *check.Result, compared check.Comparison) error {
	// GitHub shows only the first ten of a level.
	for _, f := range slices.Concat(compared.New, compared.Old) {
		annotationOf(f).Print(os.Stderr)
	}
	for _, u := range result.Unjudged {
		if !u.Known {
			workflow.Annotation{Level: workflow.Warning, Title: "Not judged: " + u.Kernel + u.Call, Message: u.Reason}.Print(os.Stderr)
		}
	}
	if pull != nil && !pull.FromFork && ctx.Err() == nil {
		text := comment.Findings{Name: s.Name, Head: pull.Head, Comparison: compared, Outcome: result.Outcome, ArtifactsURL: s.Run.ArtifactsURL()}.Comment()
		if err := action.Persist(ctx, func() error { return s.keepComment(ctx, *pull, text, compared.HasNews()) }); err != nil {
			workflow.Annotation{Level: workflow.Notice, Title: "No comment was written", Message: "It needs the permission pull-requests: write. " + err.Error()}.Print(os.Stderr)
		}
	}
	return workflow.Summarise(comment.CheckSummary(result, compared))
}

func annotationOf(f check.Finding) workflow.Annotation {
	lines := []string{f.Title}
	for _, hint := range f.Hints[:min(len(f.Hints), hintsInAnnotation)] {
		if hint.File != "" {
			hint.Text = hint.String() + ": " + hint.Text
		}
		lines = append(lines, "- "+hint.Text)
	}
	annotation := workflow.Annotation{Level: workflow.Error, Title: "gpu-reduce: " + f.Kind, Message: strings.Join(lines, "\n")}
	if f.InRoot {
		annotation.File, annotation.Line = f.File, f.Line
	}
	return annotation
}

// keepComment edits the step's one comment. A pull request that has never had news gets none.
func (s *Step) keepComment(ctx context.Context, pull pullRequest, text string, hasNews bool) error {
	mark := action.AsideMark("check-" + s.Name)
	comments, err := s.GitHub.Comments(ctx, pull.issue)
	exists := slices.ContainsFunc(comments, func(c githubapp.Comment) bool { return c.ByBot && comment.HasMark(c.Body, mark) })
	if err != nil || !exists && !hasNews {
		return err
	}
	fresh, err := s.GitHub.ReadPullRequest(ctx, pull.issue)
	if err != nil || fresh.Head != pull.Head { // a later push has its own run, which may have ended first
		return err
	}
	var box outbox.Box
	box.Show(text)
	box.Doubt()
	return box.Flush(ctx, outbox.Destination{GitHub: s.GitHub, Issue: pull.issue, Request: mark, Save: func(context.Context) error { return nil }})
}
