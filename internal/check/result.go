// Package check holds the result of `gpu-reduce check` and its baseline, and writes the
// result as JSON, text, Markdown, SARIF and JUnit. docs/check.md describes them.
package check

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
)

const (
	// Version is that of the JSON format.
	Version = 1
	// FileName is that of the result in the output folder.
	FileName = "check.json"
)

// An Outcome is the verdict on a run of a project's tests.
type Outcome string

// The outcomes.
const (
	Pass    Outcome = "pass"    // nothing failed or went unjudged, beyond what the baseline knows
	Fail    Outcome = "fail"    // there is a new failure, or the command failed by itself
	Unknown Outcome = "unknown" // something new was not judged, no launch was judged, or the run was interrupted
)

// A Result is the content of check.json.
type Result struct {
	Version int      `json:"version"`
	Outcome Outcome  `json:"outcome"`
	Command []string `json:"command"`
	// ExitStatus is the command's. After a signal it is 128 and the signal's number, as in a shell.
	ExitStatus  int  `json:"exit_status"`
	Interrupted bool `json:"interrupted,omitempty"`
	// Capped says that there were more distinct failures than are listed.
	Capped bool `json:"capped,omitempty"`
	// Launches counts all that were seen, judged or not.
	Launches int `json:"launches"`
	// Findings are sorted by place, with failures before suspects.
	Findings []Finding  `json:"findings"`
	Unjudged []Unjudged `json:"unjudged"`
	// Baseline is the file that was given, if any, and Unseen has its entries that the run did not meet.
	Baseline string  `json:"baseline,omitempty"`
	Unseen   []Entry `json:"unseen,omitempty"`
	// Notes are sentences in Markdown, with the user's text in code spans.
	Notes   []string `json:"notes,omitempty"`
	Seconds float64  `json:"seconds"`
}

// A Finding is one bug, however many tests, launches and template instances have it.
type Finding struct {
	// Fingerprint stays the same in another checkout, and when lines move.
	Fingerprint string `json:"fingerprint"`
	Kind        string `json:"kind"`
	// Suspect marks what is against the rules and usually harmless. It fails nothing.
	Suspect bool `json:"suspect"`
	Known   bool `json:"known"` // to the baseline
	Place
	Function string `json:"function,omitempty"`
	Source   string `json:"source,omitempty"` // the text of its line
	// Title is one sentence of plain text, which begins with the place.
	Title string `json:"title"`
	// Markdown is the title, with the user's text in code spans.
	Markdown string `json:"markdown"`
	Hints    []Hint `json:"hints"`
	// Launches counts those that have it, or Calls does for a finding in the host's calls.
	Launches int `json:"launches"`
	Calls    int `json:"calls,omitempty"`
	// Case is its folder below the output folder as that was given. A suspect has none.
	Case string `json:"case,omitempty"`
	// Reduced is false if the case is as it was recorded. Unreduced says why, if it was meant to be reduced.
	Reduced   bool   `json:"reduced"`
	Unreduced string `json:"unreduced,omitempty"`
}

// A Place is a line of the source. It is empty where the compiler gave none.
type Place struct {
	// File has slashes. It is relative to the root if InRoot, and otherwise as the compiler saw it.
	File   string `json:"file,omitempty"`
	InRoot bool   `json:"in_root"`
	Line   int    `json:"line,omitempty"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// A Hint is a remark about a place. Its texts do not repeat the place.
type Hint struct {
	Place
	Text     string `json:"text"`
	Markdown string `json:"markdown"`
}

// An Unjudged is the launches of a kernel, or the calls of a function or a library, that the emulator could not follow.
type Unjudged struct {
	Fingerprint string `json:"fingerprint"`
	Known       bool   `json:"known"` // to the baseline
	// One of Kernel and Call is set.
	Kernel string `json:"kernel,omitempty"`
	Call   string `json:"call,omitempty"`
	Reason string `json:"reason"` // that of the first, in plain text
	Count  int    `json:"count"`
}

// Fails reports whether a finding fails the run.
func (f Finding) Fails() bool { return !f.Suspect && !f.Known }

func (u Unjudged) isNew() bool { return !u.Known }

// Conclude sets the outcome from the other fields.
func (r *Result) Conclude() {
	switch {
	case slices.ContainsFunc(r.Findings, Finding.Fails), r.Capped, r.CommandFailed():
		r.Outcome = Fail
	case !r.isWhole():
		r.Outcome = Unknown
	default:
		r.Outcome = Pass
	}
}

// isWhole reports whether the run went to its end, judged a launch, and left only known things unjudged.
func (r *Result) isWhole() bool {
	return !r.Interrupted && r.judged() > 0 && !slices.ContainsFunc(r.Unjudged, Unjudged.isNew)
}

func (r *Result) judged() int {
	launches, _ := r.unjudgedCounts()
	return r.Launches - launches
}

// CommandFailed reports whether the command failed by itself. What is not judged gives
// its test an error, so until the baseline knows all of that, the failure may be ours.
func (r *Result) CommandFailed() bool {
	return r.ExitStatus != 0 && !r.Interrupted && !slices.ContainsFunc(r.Unjudged, Unjudged.isNew)
}

// JSON returns the content of check.json.
func (r *Result) JSON() []byte { return look.JSON(r) }

// Read returns the result that a check left in its output folder.
func Read(dir string) (*Result, error) {
	path := filepath.Join(dir, FileName)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Result
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.Version != Version || !slices.Contains([]Outcome{Pass, Fail, Unknown}, r.Outcome) {
		return nil, fmt.Errorf("%s is no result of gpu-reduce check in version %d of the format", path, Version)
	}
	return &r, nil
}
