package report

import (
	"math"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// An Analysis is what "analyze --json" prints. docs/analyze.md describes it.
type Analysis struct {
	Version int `json:"version"`
	// Outcome is Fail if a limit is broken, or else Unknown if a launch could not be run.
	Outcome       Outcome        `json:"outcome"`
	Limits        []Limit        `json:"limits"`
	LineBytes     uint64         `json:"line_bytes"`
	Accesses      []GlobalAccess `json:"accesses"`
	BankConflicts []SharedAccess `json:"bank_conflicts"`
	Notes         []string       `json:"notes,omitempty"`

	findings Findings
}

// A Limit is how much a kernel takes of what one limit bounds.
type Limit struct {
	Kernel    string     `json:"kernel"` // the symbol
	Name      string     `json:"name"`
	Used      uint64     `json:"used"`
	AtLeast   bool       `json:"at_least,omitempty"` // the stack can grow at run time
	Limit     *uint64    `json:"limit"`              // nil if none is set
	OK        bool       `json:"ok"`
	Source    string     `json:"source,omitempty"` // of the limit
	Variables []Variable `json:"variables,omitempty"`
}

// A Variable takes up some of a limited memory.
type Variable struct {
	Name  string `json:"name"`
	Bytes uint64 `json:"bytes"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
}

// An Access has what is said of an instruction in either memory.
type Access struct {
	Function   string  `json:"function"`
	File       string  `json:"file"`
	Line       int     `json:"line"`
	Column     int     `json:"column"`
	Access     string  `json:"access"`
	Size       uint64  `json:"size"`       // for each thread
	Executions uint64  `json:"executions"` // by a warp
	Average    float64 `json:"average"`
	Min        uint64  `json:"min"`
	Max        uint64  `json:"max"`
	Finding    bool    `json:"finding"`
	// These are of the worst execution.
	Buffer string `json:"buffer"`
	Stride *int64 `json:"stride,omitempty"`
}

// A GlobalAccess is counted in cache lines.
type GlobalAccess struct {
	Access
	TotalLines uint64 `json:"total_lines"`
	IdealLines uint64 `json:"ideal_lines"`
}

// A SharedAccess is counted in passes over the banks.
type SharedAccess struct {
	Access
	TotalPasses uint64 `json:"total_passes"`
	IdealPasses uint64 `json:"ideal_passes"`
}

// NewAnalysis reports what was measured. It is complete if every launch could be run.
func NewAnalysis(f Findings, complete bool, notes []string) *Analysis {
	a := &Analysis{
		Version: Version, Outcome: Pass, LineBytes: f.LineBytes, Notes: notes, findings: f,
		Limits: []Limit{}, Accesses: []GlobalAccess{}, BankConflicts: []SharedAccess{},
	}
	if !complete {
		a.Outcome = Unknown
	}
	for _, u := range f.Limits {
		if a.Limits = append(a.Limits, limitOf(u)); !u.OK() {
			a.Outcome = Fail
		}
	}
	for _, counted := range f.Accesses {
		if counted.Shared {
			a.BankConflicts = append(a.BankConflicts, SharedAccess{accessOf(counted), counted.Took, counted.Ideal})
		} else {
			a.Accesses = append(a.Accesses, GlobalAccess{accessOf(counted), counted.Took, counted.Ideal})
		}
	}
	return a
}

func limitOf(u analysis.Usage) Limit {
	limit := Limit{Kernel: ir.DisplayName(u.Kernel.Name), Name: string(u.Name), Used: u.Used, AtLeast: u.AtLeast, OK: u.OK()}
	if u.Limit != nil {
		limit.Limit, limit.Source = &u.Limit.Value, u.Limit.Source
	}
	for _, v := range u.Variables[:min(len(u.Variables), variablesInJSON)] {
		at := v.Location()
		limit.Variables = append(limit.Variables, Variable{v.Name(), v.Bytes, at.File, at.Line})
	}
	return limit
}

// variablesInJSON leaves out the smallest of the slots that unoptimised code has by the hundred.
const variablesInJSON = 16

func accessOf(a *analysis.Access) Access {
	access := Access{
		Function: gpu.SourceName(a.At.Function), File: a.At.File, Line: a.At.Line, Column: a.At.Column,
		Access: string(a.Kind), Size: a.Worst.Size, Executions: a.Executions, Average: math.Round(1000*a.Average()) / 1000,
		Min: a.Min, Max: a.Max, Finding: a.IsFinding(), Buffer: a.Worst.ObjectName,
	}
	if stride, regular := a.Worst.Stride(); regular {
		access.Stride = &stride
	}
	return access
}

// JSON returns what "analyze --json" prints.
func (a *Analysis) JSON() []byte { return look.JSON(a) }
