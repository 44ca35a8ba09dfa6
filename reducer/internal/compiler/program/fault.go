package program

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program/mapping"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// A fault is how a program, or its build, failed.
type fault interface {
	signature() string
	// same holds only between programs whose lines have not moved.
	same(fault) bool
	// places are the lines without which it cannot be the same.
	places() []ir.Location
	describe(*report.Report)
}

// faultOf returns nil for a program that ends well.
func faultOf(result *tool.Result) (fault, error) {
	log := string(result.Stderr)
	if _, started := result.Files[startedName]; !started && result.Exit != 0 {
		f, err := compiler.FailureOf(result)
		if err != nil {
			return nil, fmt.Errorf("the program could not be built: %w", err)
		} else if f.Kind != failure.CompilerCrash {
			return nil, fmt.Errorf("the program could not be built: %s", f.Raw)
		}
		return buildFault{f}, nil
	}
	if err := mapping.Read(log); err != nil && result.Exit != 0 && result.Exceeded == tool.None {
		if strings.Contains(err.Message, "No images found") || strings.Contains(strings.ToLower(err.Message), "no device") || strings.HasPrefix(err.Message, "Consult") {
			return nil, fmt.Errorf("this machine has no device for the program: %s", err.Message)
		}
		return mappingFault{err}, nil
	}
	f := runFault{signal: crash.SignalOf(result.Exit)}
	switch {
	case result.Exceeded != tool.None:
		return nil, fmt.Errorf("the program was stopped at the cap on time or memory, after %v; a hang cannot be told from a slow run", result.Wall.Round(time.Second))
	case result.Exit == 0:
		return nil, nil
	case f.signal == "":
		return nil, fmt.Errorf("the program ended with status %d, which is neither a crash nor an error of the offload runtime: %q", result.Exit, backend.LastLine(log))
	}
	if address, at, ok := readProbe(result); ok {
		const nullPage = 4096
		at.File = strings.TrimPrefix(path.Clean(at.File), strings.TrimSpace(string(result.Files[startedName]))+"/")
		f.at, f.null = at, f.signal == "SIGSEGV" && address < nullPage
		f.onDevice = inDeviceImage(result)
	}
	if m := assertion.FindStringSubmatch(log); m != nil {
		f.assertion = m[1]
	}
	return f, nil
}

var assertion = regexp.MustCompile("Assertion `(.*)' failed")

type buildFault struct{ *crash.Failure }

func (f buildFault) signature() string { return f.Signature() }

func (buildFault) places() []ir.Location { return nil }

func (f buildFault) same(other fault) bool {
	o, ok := other.(buildFault)
	return ok && f.Same(o.Failure)
}

func (f buildFault) describe(r *report.Report) {
	r.Failure = compiler.Describe("the build", f.Failure)
	r.Notes = append(r.Notes, "The compiler failed, and the program never ran. With only the compiler's command, the case reduces faster and further.")
}

type mappingFault struct{ *mapping.Error }

func (f mappingFault) signature() string { return f.Signature() }

func (f mappingFault) places() []ir.Location {
	if f.Present != nil && f.Present.By != nil {
		return []ir.Location{f.Directive.At, f.Present.By.At}
	}
	return []ir.Location{f.Directive.At}
}

func (f mappingFault) same(other fault) bool {
	o, ok := other.(mappingFault)
	return ok && f.Same(o.Error)
}

func (f mappingFault) describe(r *report.Report) {
	x, at := f.Explain(), f.Directive.At
	r.Failure = &report.Failure{Kind: string(failure.Mapping), Signature: f.Signature(), Title: x.Title, Site: report.SiteAt(at), Buffer: f.Variable(), Size: f.Wanted.Size, Message: f.Message}
	if x.Site != "" {
		r.Hints = append(r.Hints, report.Hint{Role: "site", File: at.File, Line: at.Line, Text: x.Site})
	}
	if x.Earlier != "" {
		var earlier ir.Location
		if by := f.Present.By; by != nil && by.At.Line != 0 {
			earlier, r.Failure.Other = by.At, new(report.SiteAt(by.At))
		}
		r.Hints = append(r.Hints, report.Hint{Role: "cause", File: earlier.File, Line: earlier.Line, Text: x.Earlier})
	}
	if x.Advice != "" {
		r.Notes = append(r.Notes, x.Advice)
	}
	if at.Line == 0 {
		r.Notes = append(r.Notes, "The runtime knows no lines or names. Compile with `-g` to get them.")
	}
}

// A runFault is a signal, in a target region or outside one.
type runFault struct {
	signal    string
	null      bool
	onDevice  bool
	assertion string
	at        ir.Location
}

func (f runFault) kind() failure.Kind {
	switch {
	case f.null:
		return failure.NullPointer
	case f.assertion != "":
		return failure.Assert
	}
	return failure.ProgramCrash
}

var outlined = regexp.MustCompile(`(?:[._]omp_outlined.*|_debug__.*)$`)

func (f runFault) function() string {
	return outlined.ReplaceAllString(gpu.SourceName(f.at.Function), "")
}

func (f runFault) signature() string {
	signature := string(f.kind()) + ": " + cmp.Or(f.assertion, f.signal)
	if f.at.Function != "" {
		signature += " in " + f.function()
	}
	if f.onDevice {
		signature += ", in a target region"
	}
	return signature
}

func (f runFault) places() []ir.Location { return []ir.Location{f.at} }

func (f runFault) same(other fault) bool {
	o, ok := other.(runFault)
	return ok && f.signature() == o.signature() && f.at.Line == o.at.Line && path.Base(f.at.File) == path.Base(o.at.File)
}

func (f runFault) describe(r *report.Report) {
	who, deed := "The program", "crashes with "+f.signal
	if f.null {
		deed = "goes through a null pointer"
	} else if f.assertion != "" {
		deed = "fails the assertion " + prose.Code(f.assertion)
	}
	r.Failure = &report.Failure{Kind: string(f.kind()), Signature: f.signature(), Message: cmp.Or(f.assertion, f.signal)}
	if f.at.Line != 0 {
		who, r.Failure.Site = prose.Place(f.at), report.SiteAt(f.at)
		r.Failure.Function = f.function()
		r.Hints = append(r.Hints, report.Hint{Role: "site", File: f.at.File, Line: f.at.Line, Text: "the program " + deed + " here, in " + prose.Code(f.function())})
	} else {
		r.Notes = append(r.Notes, "The faulting line is not known, so only the signal is kept the same. Compile with `-g` to keep the line.")
	}
	r.Failure.Title = who + " " + deed
}
