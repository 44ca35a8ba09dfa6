package ledger

import (
	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
)

// Plan is the work for which a request's jobs were submitted. At most one part is set.
type Plan struct {
	Reduction    *Reduction    `json:"reduction,omitempty"`
	Bisection    *Bisection    `json:"bisection,omitempty"`
	Verification *Verification `json:"verification,omitempty"`
}

// Reduction has one job, whose id is the request's.
type Reduction struct {
	Names   []string        `json:"names"` // of the files, as the reporter called them
	Origin  string          `json:"origin"`
	Options command.Options `json:"options"`
	Unread  []intake.Unread `json:"unread,omitempty"`
	Leave   casebook.Leave  `json:"leave,omitzero"`
	// Losses counts how often Redis has lost the job, and it was submitted again.
	Losses int `json:"losses,omitempty"`

	// The repository's settings when the job was asked for.
	RequestLabel string `json:"request_label"`
	DoneLabel    string `json:"done_label,omitempty"`
	Duplicates   bool   `json:"duplicates,omitempty"`
}

// Bisection has a replay for each toolchain.
type Bisection struct {
	Failure    casebook.Failure `json:"failure"`
	Toolchains []string         `json:"toolchains"` // oldest first
}

// Verification has two replays for each case that can be run.
type Verification struct {
	Base  string  `json:"base"`
	Head  string  `json:"head"`
	Cases []Trial `json:"cases"`
}

// Trial is one case of a verification.
type Trial struct {
	casebook.Case
	// Claimed is set if the pull request, or whoever asked, named the case's issue.
	Claimed bool `json:"claimed,omitempty"`
	// Skipped says, in plain text, why there are no replays.
	Skipped string `json:"skipped,omitempty"`
}
