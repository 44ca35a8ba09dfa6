// Package report holds the outcome of a replay or a reduction, and writes it as
// text, Markdown and JSON. docs/reports.md describes the JSON.
package report

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Version is that of the JSON format.
const Version = 1

// An Outcome says whether a case fails.
type Outcome string

// The outcomes. Unknown means that the case could not be judged; it is never a pass.
const (
	Pass    Outcome = "pass"
	Fail    Outcome = "fail"
	Unknown Outcome = "unknown"
)

// Report.ConfirmedOn names a back end, a program, or one of these.
const (
	Emulator     = "emulator"
	LimitCheck   = "limits"  // nothing was run: the launch was measured against its limits
	HistoryCheck = "history" // nor here: the calls of the host were held against the rules of the runtime
)

// A Report is the content of report.json. Its texts quote names as Markdown does.
type Report struct {
	Version int      `json:"version"`
	Outcome Outcome  `json:"outcome"`
	Reason  string   `json:"reason,omitempty"` // why the outcome is unknown
	Failure *Failure `json:"failure,omitempty"`

	// Picture says where the failure lies among the blocks, the threads and the bytes.
	Picture *look.Picture `json:"picture,omitempty"`

	// Only a recording has these.
	Likely   bool       `json:"likely,omitempty"` // Failure is a suspect, and the likely cause of the program's own failure
	Others   []*Failure `json:"others,omitempty"` // the failures after the first
	Suspects []*Failure `json:"suspects,omitempty"`

	// Only a reduction has these.
	Before *Size `json:"before,omitempty"`
	After  *Size `json:"after,omitempty"`
	Runs   *Runs `json:"runs,omitempty"`
	// Command is that of the reduced case, if it has one.
	Command string `json:"command,omitempty"`
	// FailureRate is how often the reduced case failed outside the emulator.
	FailureRate *Rate `json:"failure_rate,omitempty"`
	// Reproducer is the reduced launch in source form.
	Reproducer *Reproducer `json:"reproducer,omitempty"`
	// Stopped is set if the budget or an interrupt ended the search early.
	Stopped bool `json:"stopped,omitempty"`

	// ToolVersion is what the compiler that ran says of itself.
	ToolVersion string `json:"tool_version,omitempty"`

	Seconds     float64  `json:"seconds"`
	ConfirmedOn []string `json:"confirmed_on"`
	Hints       []Hint   `json:"hints"`
	Notes       []string `json:"notes,omitempty"`
}

// A Failure says what went wrong, in terms of the launch that was given.
type Failure struct {
	Kind      string `json:"kind"`
	Signature string `json:"signature"` // equal for two reports of one bug
	// FormerSignature is the one that a server may hold for the same bug, if that is another.
	FormerSignature string `json:"former_signature,omitempty"`
	Title           string `json:"title"`
	Doubt           string `json:"doubt,omitempty"` // the sort of suspect that it is
	Site
	Buffer  string `json:"buffer,omitempty"`
	Offset  *int64 `json:"offset,omitempty"` // into Buffer, or from null
	Size    uint64 `json:"size,omitempty"`   // of the access
	Message string `json:"message,omitempty"`
	Pass    string `json:"pass,omitempty"`  // of the compiler
	Limit   string `json:"limit,omitempty"` // the name of a broken launch limit
	Other   *Site  `json:"other,omitempty"` // the second party to a race or a divergence
	Cause   *Site  `json:"cause,omitempty"` // the overflow that led to it

	// A compiler's crash has these too.
	CrashedIn string   `json:"crashed_in,omitempty"` // the pass that was running, if Pass is an earlier one
	Frames    []string `json:"frames,omitempty"`     // the innermost first
}

// A Site is one thread at one place in the source.
type Site struct {
	File     string      `json:"file,omitempty"`
	Line     int         `json:"line,omitempty"`
	Column   int         `json:"column,omitempty"`
	Function string      `json:"function,omitempty"`
	Access   string      `json:"access,omitempty"` // read or write
	Block    *launch.Dim `json:"block,omitempty"`
	Thread   *launch.Dim `json:"thread,omitempty"`
}

// A Size measures a launch.
type Size struct {
	Instructions int    `json:"instructions"`
	Threads      uint64 `json:"threads"`
	Bytes        uint64 `json:"bytes"`           // of buffers, or of a command's input
	Lines        int    `json:"lines,omitempty"` // of a command's input
}

// Runs counts how often a reduction ran a launch.
type Runs struct {
	Emulator int `json:"emulator"`
	External int `json:"external"`
}

// A Reproducer says what became of the source form of a launch.
type Reproducer struct {
	File string `json:"file,omitempty"` // or "" if there is none
	// Outcome is Fail if it was built, and failed in the same way on the emulator. Otherwise there is a Reason.
	Outcome Outcome `json:"outcome,omitempty"`
	Reason  string  `json:"reason,omitempty"`
}

// A Rate counts the runs that failed.
type Rate struct {
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
}

// A Hint is a remark about a line of the source.
type Hint struct {
	Role string `json:"role"` // site, cause or other
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
	// Folded marks a hint that is shown only on request.
	Folded bool `json:"folded,omitempty"`
}

// New returns an empty report.
func New(outcome Outcome) *Report {
	return &Report{Version: Version, Outcome: outcome, ConfirmedOn: []string{}, Hints: []Hint{}}
}

// SizeOf measures a case's launches, or else its files.
func SizeOf(c *cases.Case) *Size {
	if l := c.Launch; l != nil {
		size := &Size{Instructions: l.Module.InstrCount(), Threads: l.Threads(), Bytes: l.BufferBytes()}
		for _, s := range c.History {
			if s.Launch != nil {
				size.Instructions, size.Threads, size.Bytes = size.Instructions+s.Launch.Module.InstrCount(), size.Threads+s.Launch.Threads(), size.Bytes+s.Launch.BufferBytes()
			}
		}
		return size
	}
	size := &Size{}
	for name, data := range c.Files {
		if command.LanguageOf(name) == command.Python && command.LanguageOf(c.InputName()) != command.Python {
			continue // it only runs the compiler
		}
		size.Bytes += uint64(len(data))
		if bytes.IndexByte(data, 0) >= 0 { // which has no lines, unless it is bitcode that we read
			if name == c.InputName() && c.Module != nil {
				size.Lines += strings.Count(c.Module.String(), "\n")
			}
			continue
		}
		size.Lines += bytes.Count(bytes.TrimSuffix(data, []byte("\n")), []byte("\n")) + 1
	}
	if c.Module != nil {
		size.Instructions = c.Module.InstrCount()
	}
	return size
}

// SetFailure describes a failure and its hints.
func (r *Report) SetFailure(f *failure.Failure, explanation []explain.Hint) {
	r.Failure = FailureOf(f)
	r.SetHints(explanation)
}

// FailureOf describes a failure.
func FailureOf(f *failure.Failure) *Failure {
	described := &Failure{
		Kind: string(f.Kind), Signature: f.Signature(), Title: explain.Title(f), Site: siteOf(f),
		Buffer: f.ObjectName, Size: f.Size, Message: f.Message, Limit: f.Limit,
	}
	if f.Object.Storage == failure.Buffer { // by which the case knows it, whatever the title calls it
		described.Buffer = f.Object.Symbol
	}
	if f.InnermostSignature() != described.Signature {
		described.FormerSignature = f.InnermostSignature()
	}
	if f.Kind != failure.Poison { // which a launch by itself fails at
		described.Doubt = string(f.Doubt)
	}
	if f.Access != "" || f.Kind == failure.WrongResult {
		described.Offset = &f.Offset
	}
	if f.Other != nil {
		described.Other = new(siteOf(f.Other))
	}
	if f.Cause != nil {
		described.Cause = new(siteOf(f.Cause))
	}
	return described
}

// SetSymptom describes a failure that was seen from outside, on the named back end.
func (r *Report) SetSymptom(on string, s failure.Symptom) {
	r.Failure = &Failure{Kind: string(s.Kind), Signature: s.Signature, Title: explain.SymptomTitle(on, s), Message: s.Message}
}

// SetMiscompile describes a failure that a launch has only after a pipeline.
// The pass and the value may be unknown.
func (r *Report) SetMiscompile(f *failure.Failure, pass string, value *explain.WrongValue) {
	r.Failure = &Failure{
		Kind: string(failure.WrongResult), Pass: pass, Buffer: f.ObjectName,
		Signature: "wrong-result after " + cmp.Or(pass, "the command"), Title: explain.MiscompileTitle(f, pass, value),
	}
	if value.HasLine() {
		r.Failure.Site = SiteAt(value.At)
		r.SetHints([]explain.Hint{value.Hint()})
	} else if value != nil && value.Instruction != "" {
		r.Notes = append(r.Notes, value.Note())
	}
	if value != nil && value.SeenAt.Line != 0 {
		at := SiteAt(value.SeenAt)
		r.Failure.Signature += fmt.Sprintf(" in %s at %s:%d", at.Function, path.Base(at.File), at.Line)
	}
}

// SetHints replaces the hints.
func (r *Report) SetHints(hints []explain.Hint) { SetExplanation(r, explain.Explanation{Steps: hints}) }

// SetExplanation replaces the hints, and folds all but the chain and the summary.
// It is no method, as those of Report are exported.
func SetExplanation(r *Report, e explain.Explanation) {
	chain, rest := e.Chain()
	r.Hints = []Hint{}
	for i, h := range slices.Concat(chain, e.Summary, rest) {
		r.Hints = append(r.Hints, Hint{string(h.Role), h.At.File, h.At.Line, h.Text, i >= len(chain)+len(e.Summary)})
	}
}

// SiteAt returns a place in the source, with no thread.
func SiteAt(at ir.Location) Site {
	return Site{File: at.File, Line: at.Line, Column: at.Column, Function: gpu.SourceName(at.Function)}
}

func siteOf(f *failure.Failure) Site {
	site := SiteAt(f.Place())
	site.Access = string(f.Access)
	if f.Instr != nil || !f.OnHost && f.Kind != failure.WrongResult && f.Kind != failure.LaunchLimit {
		site.Block, site.Thread = &f.Block, &f.Thread
	}
	return site
}

// JSON returns the content of report.json.
func (r *Report) JSON() []byte { return look.JSON(r) }
