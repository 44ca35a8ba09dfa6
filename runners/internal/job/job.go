// Package job holds what a server and a runner say to each other. Its types
// are stored as JSON, and package runners exports them.
package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// The limits on one job.
const (
	MaxFiles      = 32
	MaxInputBytes = 100 << 20
)

// Mode is what a job does with its case.
type Mode string

// The modes. The empty one is Reduce.
const (
	Reduce Mode = "reduce"
	Replay Mode = "replay"
)

// Job is one case, and what to do with it.
type Job struct {
	ID   string `json:"id"` // chosen by the submitter, and unique
	Mode Mode   `json:"mode,omitempty"`
	// Files are put side by side in a folder, which is the case. A single file is the case itself.
	Files []File `json:"files"`
	// Thread says that the one file is an issue's thread, in which reducer.Search is to find the case.
	Thread bool `json:"thread,omitempty"`

	// These are the options of the command line; empty ones have its defaults.
	Keep     string        `json:"keep,omitempty"`
	Property string        `json:"property,omitempty"`
	On       string        `json:"on,omitempty"`
	Command  []string      `json:"command,omitempty"`
	Budget   time.Duration `json:"budget_ns"`

	// Toolchain names the one that supplies every tool, whatever version the case's command names.
	Toolchain string `json:"toolchain,omitempty"`
	// Commit does the same with the toolchain that the runner makes for it.
	Commit *Commit `json:"commit,omitempty"`
	// Rebuild has Commit supply the launch's kernel instead of a toolchain.
	Rebuild bool `json:"rebuild,omitempty"`
	// Labels are what else the runner must offer.
	Labels []string `json:"labels,omitempty"`

	// Repositories take turns at the runners.
	Repository string `json:"repository,omitempty"`
	// User is charged for the job. Jobs with the same Group count as one.
	User  string `json:"user,omitempty"`
	Group string `json:"group,omitempty"`
	// OutsideQuota jobs are neither refused for their user's quota nor counted against it.
	OutsideQuota bool `json:"outside_quota,omitempty"`

	// ResultURL is where the report says that the reduced case can be fetched.
	ResultURL string `json:"result_url,omitempty"`
}

// File is one input.
type File struct {
	Name    string `json:"name"` // as the user called it; it need not be safe
	Content []byte `json:"-"`
}

// Commit is a revision of a repository.
type Commit struct {
	Repository string `json:"repository"` // OWNER/NAME
	SHA        string `json:"sha"`
}

// The labels that a runner gives itself, besides the names of its toolchains.
const (
	CommitsLabel  = "commits"  // it can make a toolchain for a commit
	KernelsLabel  = "kernels"  // it can build the kernels of a commit
	ProgramsLabel = "programs" // it runs host programs and loader scripts
)

var (
	validLabel      = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,39}$`)
	validRepository = regexp.MustCompile(`^\w[\w.-]*/[\w.-]*\w[\w.-]*$`)
	validSHA        = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// CheckLabel reports a name that cannot be a label.
func CheckLabel(label string) error {
	if !validLabel.MatchString(label) {
		return fmt.Errorf("label %.60q: use up to 40 letters, digits and . _ + -, as in sm_90", label)
	}
	return nil
}

// Needs returns, in order, all the labels that the job's runner must have.
func (j *Job) Needs() []string {
	needs := slices.Clone(j.Labels)
	switch {
	case j.Rebuild:
		needs = append(needs, KernelsLabel)
	case j.Commit != nil:
		needs = append(needs, CommitsLabel)
	case j.Toolchain != "":
		needs = append(needs, j.Toolchain)
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

// Check reports what makes a job unfit for any runner.
func (j *Job) Check() error {
	size := 0
	for _, file := range j.Files {
		size += len(file.Content)
	}
	switch {
	case j.Mode != "" && j.Mode != Reduce && j.Mode != Replay:
		return fmt.Errorf("a job can reduce or replay, not %.60q", j.Mode)
	case len(j.Files) == 0 || len(j.Files) > MaxFiles:
		return fmt.Errorf("a job takes 1 to %d files, not %d; put them into one zip", MaxFiles, len(j.Files))
	case j.Thread && len(j.Files) != 1:
		return errors.New("a thread is one file")
	case size > MaxInputBytes:
		return fmt.Errorf("the files come to more than %d MiB; run gpu-reduce on them yourself", MaxInputBytes>>20)
	case j.Budget <= 0:
		return fmt.Errorf("the budget must be positive, not %v", j.Budget)
	case j.Rebuild && j.Commit == nil:
		return errors.New("a kernel can be rebuilt only from a commit")
	case j.Commit != nil && (!validRepository.MatchString(j.Commit.Repository) || !validSHA.MatchString(j.Commit.SHA)):
		return fmt.Errorf("%.200q is not OWNER/NAME and a full commit hash", *j.Commit)
	}
	for _, label := range j.Needs() {
		if err := CheckLabel(label); err != nil {
			return err
		}
	}
	return nil
}

// State is how far a job has come, or how it ended.
type State string

// A job moves from Queued through Running to one of the later states, and never back.
const (
	Queued     State = "queued"
	Running    State = "running"     // on a runner, or between two
	Reduced    State = "reduced"     // there is a report, and a reduced case
	NotReduced State = "not-reduced" // there is a report: the case passes, or could not be run
	Replayed   State = "replayed"    // there is a report, whatever its outcome
	BadInput   State = "bad-input"   // there is a message about the user's files
	Failed     State = "failed"      // there is a message about a fault of ours
	Parked     State = "parked"      // there is a message: its runners kept dying
	Cancelled  State = "cancelled"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s != Queued && s != Running }

// Status describes a job at one moment.
type Status struct {
	State State `json:"state"`
	// Report is Markdown that is ready to post, and ReportJSON the content of report.json.
	Report     string          `json:"report,omitempty"`
	ReportJSON json.RawMessage `json:"report_json,omitempty"`
	// Message is plain text that may quote the user's files, so not safe to post as it is.
	Message string `json:"message,omitempty"`

	Needs        []string `json:"-"` // the labels that its runner must have
	RunnerLabels []string `json:"-"`
	// Lost is set, with Failed, if the queue has no record of the job. It may be submitted again.
	Lost bool `json:"-"`
}

// Sample is the size of the best case at one moment of a reduction.
type Sample struct {
	Seconds      float64 `json:"seconds"` // of work, over all runners
	Step         string  `json:"step"`
	Instructions int     `json:"instructions"`
	Threads      uint64  `json:"threads"`
	Runs         int     `json:"runs"`
}

// Runner describes a live runner.
type Runner struct {
	Name string `json:"name"` // unique
	// Labels are all that it offers, the names of its toolchains included.
	Labels     []string `json:"labels,omitempty"`
	Toolchains []string `json:"toolchains,omitempty"` // oldest first
	Sandboxed  bool     `json:"sandboxed"`
	Job        string   `json:"job,omitempty"` // the one it is doing
}

// Offers reports whether the runner has all the labels.
func (r Runner) Offers(needs []string) bool {
	return !slices.ContainsFunc(needs, func(label string) bool { return !slices.Contains(r.Labels, label) })
}

// Summary is a line in the list of unfinished jobs.
type Summary struct {
	ID               string
	Mode             Mode
	Repository, User string
	Needs            []string
	Runner           string // empty while it waits for one
	Submitted        time.Time
}

// Load counts jobs and live runners.
type Load struct {
	Queued, Running, Runners int
	// Waiting divides Queued by the labels needed, which are joined with commas.
	Waiting map[string]int
	// Demand does the same for Queued and Running together.
	Demand map[string]int
}
