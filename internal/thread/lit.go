package thread

import (
	"regexp"
	"slices"
	"strings"
)

var (
	litDirective  = regexp.MustCompile(`(?m)^[ \t]*(?:;+|//+|#+|!)[ \t]*(RUN|DEFINE|REDEFINE):(.*)$`)
	litDefinition = regexp.MustCompile(`^(%\{[\w:-]+\})\s*=\s*(.*)$`)
)

// RunLines returns the commands of a lit test, with continued lines joined and
// with what the test itself defines written out.
func RunLines(text []byte) (lines []string) {
	const mostDirectives = 200
	var defined definitions
	line := ""
	for _, match := range litDirective.FindAllSubmatch(text, mostDirectives) {
		part, continued := strings.CutSuffix(strings.TrimSpace(string(match[2])), `\`)
		line = strings.TrimSpace(line + " " + part)
		if continued {
			continue
		}
		if string(match[1]) == "RUN" {
			lines = append(lines, defined.expand(line))
		} else if parts := litDefinition.FindStringSubmatch(line); parts != nil {
			defined = defined.with(definition{parts[1], parts[2]})
		}
		line = ""
	}
	return lines
}

type definition struct{ name, value string }

// definitions are in the order in which lit applies them: the last first, so that each may use those above it.
type definitions []definition

func (ds definitions) with(d definition) definitions {
	i := slices.IndexFunc(ds, func(old definition) bool { return old.name == d.name })
	if i < 0 {
		return slices.Insert(ds, 0, d)
	}
	ds[i] = d
	return ds
}

// expand leaves a name as it is where the line would grow too long, as definitions can double each other.
func (ds definitions) expand(line string) string {
	const longest = 1 << 16
	for _, d := range ds {
		if len(line)+strings.Count(line, d.name)*len(d.value) <= longest {
			line = strings.ReplaceAll(line, d.name, d.value)
		}
	}
	return line
}
