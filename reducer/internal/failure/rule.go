package failure

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Ignorable lists the kinds that a rule can name.
var Ignorable = []Kind{
	OutOfBounds, NullPointer, Misaligned, UseAfterReturn, UseAfterFree, DoubleFree, InvalidFree, HostPointer, ReadOnly, LocalAtomic,
	StackOverflow, Trap, Assert, Unreachable, DivisionByZero, Uninitialized, DataRace, Divergence, BadMask, Hang, Poison, NotFinite, IndexWrap,
	LaunchLimit, BadCopy, DevicePointer, StreamRace, Leak, Mapping,
}

var ruleSyntax = regexp.MustCompile(`^([^@]*)(?:@(.+?)(?::(\d+))?)?$`)

// ParseRule reads KIND[@FILE[:LINE]].
func ParseRule(text string) (launch.Rule, error) {
	parts := ruleSyntax.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return launch.Rule{}, fmt.Errorf("%q has no file after the @; write KIND[@FILE[:LINE]]", text)
	}
	rule := launch.Rule{Kind: parts[1], File: parts[2]}
	if !slices.Contains(Ignorable, Kind(rule.Kind)) {
		return rule, fmt.Errorf("%q is no kind of finding; write KIND[@FILE[:LINE]], where KIND is one of %s", rule.Kind, strings.Trim(fmt.Sprint(Ignorable), "[]"))
	}
	if parts[3] == "" {
		return rule, nil
	}
	line, err := strconv.Atoi(parts[3])
	if err != nil || line == 0 {
		return rule, fmt.Errorf("%q names no line; lines count from 1", text)
	}
	rule.Line = line
	return rule, nil
}

// Rule returns the narrowest rule that picks the failure.
func (f *Failure) Rule() launch.Rule {
	at := f.Place()
	if at.Line == 0 {
		return launch.Rule{Kind: string(f.Kind)}
	}
	return launch.Rule{Kind: string(f.Kind), File: at.File, Line: at.Line}
}

// IsIgnored reports whether a rule names the failure's kind, and a frame of any party to it.
func (f *Failure) IsIgnored(rules []launch.Rule) bool {
	return slices.ContainsFunc(rules, func(r launch.Rule) bool {
		isThere := func(at ir.Location) bool {
			return (r.Line == 0 || r.Line == at.Line) && (endsWith(at.File, r.File) || endsWith(r.File, at.File))
		}
		isAtParty := func(party *Failure) bool { return party != nil && slices.ContainsFunc(party.Stack, isThere) }
		return r.Kind == string(f.Kind) && (r.File == "" || isAtParty(f) || isAtParty(f.Other) || isAtParty(f.Cause))
	})
}

// endsWith compares whole names. A module may know less of a file's path than a rule gives, or more.
func endsWith(file, end string) bool {
	return strings.HasSuffix("/"+slashed(file), "/"+strings.TrimLeft(slashed(end), "/"))
}

func slashed(file string) string { return path.Clean(strings.ReplaceAll(file, `\`, "/")) }
