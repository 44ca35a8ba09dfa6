package reported

import (
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// An exception ends a traceback of Python's, and is none that a failing launch causes.
type exception struct{ line string }

var (
	traceback       = regexp.MustCompile(`Traceback \(most recent|File ".*", line \d+|PassManager::run failed`)
	lastOfTraceback = regexp.MustCompile(`(?m)^[\w.]*(Error|Exception)\b(: .*)?$`)
)

func (r *Report) readException(text string) {
	lines := lastOfTraceback.FindAllString(text, -1)
	if traceback.MatchString(text) && lines != nil {
		r.add(exception{lines[len(lines)-1]}, lines[len(lines)-1])
		r.OfCompiler, r.OfProgram = true, true
	}
}

func (e exception) fits(seen Seen) bool {
	if !ofCompiler(failure.Kind(seen.Kind)) {
		return false
	}
	// Triton says no more than this of any pass that fails.
	return strings.Contains(e.line, "PassManager::run failed") || saysTheSame(e.line, seen.Message)
}
