package textcut

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

var (
	// The first alternative takes quoted text, which must stay as it is.
	spaces     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|\( +| +[;,)\]]?`)
	escapedEnd = regexp.MustCompile(`[ \t]*\\\n[ \t]*`)
	emptyBody  = regexp.MustCompile(`(?m)^([^#"'/\n]*)\{\s+\}`)
)

// Compact removes the empty lines and the gaps that cuts leave. It indents the
// languages that it knows anew, and leaves the spaces of the others alone.
func Compact(text string, language command.Language) string {
	if language == command.Python {
		return compactPython(text)
	}
	known := language == command.C || language == command.MLIR
	if known {
		text = indent(emptyBody.ReplaceAllString(escapedEnd.ReplaceAllString(text, " "), "$1{}"), language)
	}
	var lines strings.Builder
	for line := range strings.Lines(text) {
		code := strings.TrimSpace(line)
		if code == "" {
			continue
		}
		lines.WriteString(line[:len(line)-len(strings.TrimLeft(line, " \t"))])
		if known {
			code = spaces.ReplaceAllStringFunc(code, closeGap)
		}
		lines.WriteString(code + "\n")
	}
	return lines.String()
}

func closeGap(match string) string {
	if match[0] == '"' || match[0] == '\'' {
		return match
	}
	return cmp.Or(strings.Trim(match, " "), " ")
}

func indent(text string, language command.Language) string {
	var out strings.Builder
	done := 0
	startLine := func(at, depth int) {
		if start := len(strings.TrimRight(text[:at], " \t")); start >= done && (start == 0 || text[start-1] == '\n') {
			out.WriteString(text[done:start] + strings.Repeat("  ", depth))
			done = at
		}
	}
	var visit func(nodes []*node, depth int)
	visit = func(nodes []*node, depth int) {
		for _, n := range nodes {
			if n.kind == directive {
				startLine(n.from, 0)
				continue
			}
			if isBlockLabel(n) {
				startLine(n.from, max(depth-1, 0))
			}
			if startLine(n.from, depth); n.kind == group && n.to > n.from+1 {
				if n.is("(") && language == command.MLIR && at(n.inner, 0).is("{") { // a list of regions
					visit(n.inner, depth)
				} else {
					visit(n.inner, depth+1)
				}
				startLine(n.to-1, depth)
			}
		}
	}
	visit(New(text, language).top, 0)
	return out.String() + text[done:]
}
