package journal

import (
	"os"
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// linesUpTo returns the source from its start to a line, or nil.
func linesUpTo(at launch.Line) []string {
	text, err := os.ReadFile(at.Path()) // the source may be elsewhere
	lines := strings.Split(string(text), "\n")
	if err != nil || at.Line < 1 || at.Line > len(lines) {
		return nil
	}
	return lines[:at.Line]
}

var allocatedInto = regexp.MustCompile(`[aA]lloc\w*\s*\(\s*(?:\([\w\s*]+\)|\w+_cast<[^>]*>\s*\()?\s*\(?\s*&\s*\(?([\w.\[\]]+(?:->[\w.\[\]]+)*)`)

// variableAt reads the variable of a call such as cudaMalloc(&d_x, n) from the source, or returns "".
func variableAt(at launch.Line) string {
	lines := linesUpTo(at)
	if lines == nil {
		return ""
	}
	if calls := allocatedInto.FindAllStringSubmatch(lines[at.Line-1], -1); len(calls) == 1 {
		return calls[0][1]
	}
	return ""
}

// nearestUse corrects the line of a load, which an optimiser gives to the statement that uses
// its value. If that line reads through no pointer, it is the last before it that reads through a variable.
func nearestUse(at launch.Line, variable string) launch.Line {
	const reach = 8
	lines := linesUpTo(at)
	if lines == nil || variable == "" || strings.ContainsAny(lines[at.Line-1], "[*") || strings.Contains(lines[at.Line-1], "->") {
		return at
	}
	name := regexp.QuoteMeta(variable)
	use := regexp.MustCompile(`\b` + name + `\s*(\[|->)|[=(,]\s*\*\s*` + name + `\b`)
	for line := at.Line - 1; line >= max(1, at.Line-reach); line-- {
		if use.MatchString(lines[line-1]) {
			at.Line = line
			break
		}
	}
	return at
}
