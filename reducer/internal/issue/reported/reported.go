// Package reported reads which failure an issue reports, and tells whether a
// failure that we have seen is that one.
package reported

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// Evidence is how much a text tells of its failure.
type Evidence int

// The values of Evidence, in rising order.
const (
	Nothing   Evidence = iota
	Described          // in the writer's own words, such as "it hangs", or by a dump that tells no more
	Quoted             // by what a tool printed
)

// A Seen is a failure that we have produced.
type Seen struct {
	*report.Failure
	Kernel string // its name in the source, for a launch
}

// A symptom is one way in which a failure is said to show.
type symptom interface {
	fits(Seen) bool
}

// A Report is the failure that a post reports. It may show in several ways,
// as with and without assertions.
type Report struct {
	Evidence Evidence
	// Quote has the few lines that say it.
	Quote string
	// OfCompiler and OfProgram say what it rules in. Both hold if it does not tell.
	OfCompiler, OfProgram bool
	// NeedsAssertions is set if only a compiler with assertions fails in this way.
	NeedsAssertions bool

	symptoms []symptom
	phase    *regexp.Regexp // the pass that the writer names, or nil
	// complaint is the only line that tells of the failure, if it is in no form that we know.
	complaint string
}

// Read takes what a post says, and the logs in it or attached to it.
func Read(prose string, logs []string) Report {
	r := Report{Evidence: Quoted}
	texts := append(slices.Clone(logs), prose)
	for i, text := range texts {
		texts[i] = unadorned(text)
	}
	for i, text := range texts {
		if i == len(logs) && slices.ContainsFunc(r.symptoms, isSpecific) {
			break // what the prose says again, more vaguely, must not widen what a log says
		}
		r.readSignatures(text)
		r.readCrashes(text)
		r.readRuntime(text)
	}
	// A diagnostic or a bare signal counts only if there is nothing better, as most logs have one or the other.
	if len(r.symptoms) == 0 {
		for _, text := range texts {
			r.readException(text)
			r.readDiagnostic(text)
		}
	}
	if !slices.ContainsFunc(r.symptoms, isSpecific) {
		printed, hasDump := strings.Join(texts[:len(logs)], "\n"), len(r.symptoms) > 0
		r.readWords(printed, prose)
		if !hasDump && !saysSegfault.MatchString(printed) {
			r.readComplaint(printed)
		}
	}
	if len(r.symptoms) == 0 && r.complaint == "" {
		return Report{OfCompiler: true, OfProgram: true}
	}
	return r
}

func isSpecific(s symptom) bool {
	c, isCrash := s.(crashSymptom)
	return !isCrash || c.Message != "" || c.Pass != "" || c.Signal != "" || len(c.named()) > 0
}

func (r *Report) add(s symptom, quote string) {
	const mostLines = 6
	r.symptoms = append(r.symptoms, s)
	for line := range strings.Lines(quote) {
		line = strings.Trim(line, "* \t\n")
		if line != "" && !strings.Contains(r.Quote, line) && strings.Count(r.Quote, "\n") < mostLines {
			r.Quote += line + "\n"
		}
	}
}

// adornment is what CI systems, test runners and emphasis put before a line of output.
var adornment = regexp.MustCompile(`(?m)^(?:\d{4}-\d\d-\d\dT[\d:.]+Z |\d\d:\d\d:\d\d |# \| |> ?|E {3,}|\*\*(\w))`)

func unadorned(text string) string { return adornment.ReplaceAllString(text, "$1") }

// Fits reports whether a failure is the reported one. With nothing reported, any is.
func (r Report) Fits(seen Seen) bool {
	if r.phase != nil && seen.Pass != "" && !r.phase.MatchString(seen.Pass+" "+seen.CrashedIn) {
		return false
	}
	if r.complaint != "" && ofCompiler(failure.Kind(seen.Kind)) {
		return saysTheSame(r.complaint, seen.Message)
	}
	return len(r.symptoms) == 0 || slices.ContainsFunc(r.symptoms, func(s symptom) bool { return s.fits(seen) })
}

// A signature is one of our own, as in report.json or an earlier comment.
type signature string

func (s signature) fits(seen Seen) bool { return string(s) == seen.Signature }

// SignatureLine returns the line by which a post names exactly this failure.
func SignatureLine(f *report.Failure) string { return "signature: " + f.Signature }

var signatureLine = regexp.MustCompile(`(?m)^signature: (.*\S)`)

func (r *Report) readSignatures(text string) {
	for _, match := range signatureLine.FindAllStringSubmatch(text, -1) {
		r.add(signature(match[1]), match[1])
		r.OfCompiler, r.OfProgram = true, true
	}
}

var version = regexp.MustCompile(`(?i)\b(?:llvm|clang|clang\+\+|llc|opt|mlir|llvmorg)[ :=-]*(?:version[ :]*|v)?(\d\d)(?:\.\d|\b)`)

// Versions returns the major versions of LLVM that a text names, in order.
func Versions(text string) (versions []int) {
	for _, match := range version.FindAllStringSubmatch(text, -1) {
		major, _ := strconv.Atoi(match[1])
		if !slices.Contains(versions, major) {
			versions = append(versions, major)
		}
	}
	return versions
}
