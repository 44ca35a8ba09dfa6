// Package verdict compares replays of one case: with a pull request's base and
// head, or with one toolchain after another.
package verdict

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
)

// Replay is the result of one. Exactly one field is set.
type Replay struct {
	Passed  bool
	Failure *casebook.Failure
	Unknown string // why it could not be run, in untrusted text
}

// unnamedFrame is how a signature spells a frame with no symbol. It changes with every build.
var unnamedFrame = regexp.MustCompile(`\S+\+0x[0-9a-f]+`)

func (r Replay) failsLike(f *casebook.Failure) bool {
	if r.Failure == nil || f == nil {
		return false
	}
	inAnyBuild := func(f *casebook.Failure) string {
		return unnamedFrame.ReplaceAllString(f.Signature, "?") + " " + f.Pass
	}
	return r.Failure.Signs(f) || inAnyBuild(r.Failure) == inAnyBuild(f)
}

// Change is what a pull request does to a case.
type Change string

// The changes, as they are shown.
const (
	Fixed              Change = "fixed"
	StillFailing       Change = "still failing"
	FailingDifferently Change = "failing differently"
	Reintroduced       Change = "failing again" // it passes with base
	AlreadyPassing     Change = "already passing"
	NotRun             Change = "not run"
)

// Comparison is a case's replays with base and head.
type Comparison struct {
	Change     Change
	Base, Head Replay
}

// Compare calls a case fixed only if it was seen to fail with base and to pass with head.
func Compare(reported *casebook.Failure, base, head Replay) Comparison {
	change := FailingDifferently
	switch {
	case head.Passed && base.Failure != nil:
		change = Fixed
	case head.Passed && base.Passed:
		change = AlreadyPassing
	case head.Failure == nil:
		change = NotRun
	case base.Passed && head.failsLike(reported):
		change = Reintroduced
	case head.failsLike(base.Failure) || head.failsLike(reported):
		change = StillFailing
	}
	return Comparison{change, base, head}
}

// Latest returns the failure with head, or else that with base, or nil.
func (c Comparison) Latest() *casebook.Failure { return cmp.Or(c.Head.Failure, c.Base.Failure) }

var versioned = regexp.MustCompile(`^(.*)-(\d{1,4}(?:\.\d{1,4})*)$`)

// split gives a name without a version, such as llvm-main, the newest.
func split(toolchain string) (family string, version []int) {
	match := versioned.FindStringSubmatch(toolchain)
	if match == nil {
		return toolchain[:max(strings.LastIndex(toolchain, "-"), 0)], []int{math.MaxInt}
	}
	for part := range strings.SplitSeq(match[2], ".") {
		number, _ := strconv.Atoi(part)
		version = append(version, number)
	}
	return match[1], version
}

// InOrder sorts toolchains by family and then by version, and drops repeats.
func InOrder(toolchains []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(toolchains), func(a, b string) int {
		familyA, versionA := split(a)
		familyB, versionB := split(b)
		return cmp.Or(cmp.Compare(familyA, familyB), slices.Compare(versionA, versionB), cmp.Compare(a, b))
	}))
}

// Step is a toolchain's replay.
type Step struct {
	Toolchain string
	Replay
	Bad bool // it fails as reported
}

// Range is where a bug lies in one family of toolchains, such as llvm-N. Any field may be empty.
type Range struct {
	LastGood, FirstBad string
	FixedIn            string // the first to pass after the last bad one
}

// Bisect is given toolchains [InOrder], and returns a range for each family that has the bug.
func Bisect(reported *casebook.Failure, toolchains []string, replays []Replay) (steps []Step, ranges []Range) {
	var current Range
	for i, toolchain := range toolchains {
		step := Step{toolchain, replays[i], replays[i].failsLike(reported)}
		steps = append(steps, step)
		switch {
		case step.Bad:
			current.FirstBad, current.FixedIn = cmp.Or(current.FirstBad, toolchain), ""
		case step.Passed && current.FirstBad == "":
			current.LastGood = toolchain
		case step.Passed:
			current.FixedIn = cmp.Or(current.FixedIn, toolchain)
		}
		if i+1 == len(toolchains) || family(toolchain) != family(toolchains[i+1]) {
			if current.FirstBad != "" {
				ranges = append(ranges, current)
			}
			current = Range{}
		}
	}
	return steps, ranges
}

func family(toolchain string) string {
	name, _ := split(toolchain)
	return name
}
