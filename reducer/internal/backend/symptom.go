package backend

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// knownErrors are what drivers, runtimes and sanitizers print, the most specific first.
var knownErrors = []struct {
	kind    failure.Kind
	pattern *regexp.Regexp
}{
	{failure.Misaligned, regexp.MustCompile(`(?i)misaligned[ _]?address|is misaligned`)},
	{failure.Assert, regexp.MustCompile("(?i)assertion [`'].*' failed|device-side assert|CUDA_ERROR_ASSERT")},
	{failure.OutOfBounds, regexp.MustCompile(`(?i)invalid __\w+__ (read|write|atomic)|illegal[ _]?(memory access|address)|memory access fault by gpu`)},
	{failure.DataRace, regexp.MustCompile(`(?i)race reported between|potential \w+ hazard`)},
	{failure.Uninitialized, regexp.MustCompile(`(?i)uninitialized __\w+__ memory read`)},
	{failure.Divergence, regexp.MustCompile(`(?i)barrier error detected`)},
	{failure.CommandFailed, regexp.MustCompile(`\b((?i:error|fatal|mismatch|panic|exception|segmentation fault)|FAIL(ED)?)\b`)},
}

// incidental is what differs between two runs that fail alike.
var incidental = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?:\.{0,2}/[^\s/:'"]+)+/`), ""},                        // folders
	{regexp.MustCompile(`\b0x[0-9a-fA-F]+\b|\b[0-9a-f]{8,}\b`), "N"},            // addresses
	{regexp.MustCompile(`%[\w.]+`), "%N"},                                       // values of the IR
	{regexp.MustCompile(`(^|[^\w.]|\.\.)-?\d+(\.\d+)?(e[-+]?\d+)?\b`), "${1}N"}, // ids, lines and results
}

// ReadSymptom returns nil for a run that succeeded.
func ReadSymptom(r *tool.Result) *failure.Symptom {
	switch {
	case r.Exceeded == tool.Time:
		return &failure.Symptom{Kind: failure.Hang, Signature: "hang", Message: "it does not finish in time"}
	case r.Exceeded == tool.Memory:
		return &failure.Symptom{Kind: failure.CommandFailed, Signature: "out of memory", Message: "it uses too much memory"}
	case r.Exit == 0:
		return nil
	}
	ending := fmt.Sprintf("exit status %d", r.Exit)
	if r.Signal != 0 {
		ending = r.Signal.String()
	}
	output := string(r.Stderr) + "\n" + string(r.Stdout)
	for _, known := range knownErrors {
		if at := known.pattern.FindStringIndex(output); at != nil {
			line := lineAround(output, at[0])
			return &failure.Symptom{Kind: known.kind, Signature: ending + ": " + normalise(line), Message: line}
		}
	}
	if line := LastLine(string(r.Stderr)); line != "" {
		return &failure.Symptom{Kind: failure.CommandFailed, Signature: ending + ": " + normalise(line), Message: line}
	}
	return &failure.Symptom{Kind: failure.CommandFailed, Signature: ending, Message: ending}
}

func normalise(line string) string {
	for _, rule := range incidental {
		line = rule.pattern.ReplaceAllString(line, rule.replacement)
	}
	return line
}

func lineAround(text string, at int) string {
	const longest = 500
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:at], '\n')+1:], "\n")
	return strings.ToValidUTF8(strings.TrimSpace(line[:min(len(line), longest)]), "")
}

// LastLine returns the end of what a program printed.
func LastLine(text string) string {
	text = strings.TrimSpace(text)
	return lineAround(text, len(text))
}
