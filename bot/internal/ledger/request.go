package ledger

import (
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/outbox"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// Request is all that the bot knows about one trigger, from its webhook to the
// last edit of its comment. It is stored as JSON.
type Request struct {
	// ID is also the id of the request's job.
	ID      string          `json:"id"`
	Trigger webhook.Trigger `json:"trigger"`
	// ResultKey is the secret in the download link. Unlike ID it is never logged.
	ResultKey string `json:"result_key"`

	Plan   Plan       `json:"plan,omitzero"`
	Outbox outbox.Box `json:"outbox,omitempty"`

	Failures       int     `json:"failures,omitempty"`        // failed turns in a row
	DownloadErrors int     `json:"download_errors,omitempty"` // those due to the attachment's server
	Outcome        Outcome `json:"outcome,omitempty"`         // once set, only the outbox remains
	Counted        bool    `json:"counted,omitempty"`         // it has ended before, and was opened again
	// Unstored is set while the store has not taken the reduced case, which is served from Redis until it does.
	Unstored bool `json:"unstored,omitempty"`
}

// RequestOf returns the id of a job's request. One with several jobs calls them "ID.anything".
func RequestOf(job string) string {
	request, _, _ := strings.Cut(job, ".")
	return request
}

// Outcome is how a request ended.
type Outcome string

// The outcomes. The first five leave no comment.
const (
	Ignored      Outcome = "ignored" // the event turned out to ask for nothing
	Unauthorized Outcome = "unauthorized"
	Withdrawn    Outcome = "withdrawn" // the label was gone or the issue closed when we looked
	Duplicate    Outcome = "duplicate"
	Abandoned    Outcome = "abandoned" // GitHub refused us, or kept failing
	NoCase       Outcome = "no-case"
	Reduced      Outcome = "reduced"
	NotReduced   Outcome = "not-reduced"
	BadInput     Outcome = "bad-input"
	Failed       Outcome = "failed"
	Cancelled    Outcome = "cancelled"
	Answered     Outcome = "answered" // help or cancel
	Mistaken     Outcome = "mistaken" // the command or the repository's settings had an error
	Bisected     Outcome = "bisected"
	Verified     Outcome = "verified"
	Held         Outcome = "held" // a pull request's code may not run yet
	Superseded   Outcome = "superseded"
)
