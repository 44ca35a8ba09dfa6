package issue

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	hostprogram "github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/reported"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

const longestCommand, longestReason = 200, 300

// subject names a run: its command, or its packed case.
func (r run) subject() string {
	if r.command == "" {
		return prose.Code(r.input)
	}
	return prose.Quote(r.command, longestCommand)
}

func (r run) where() string {
	if r.toolchain.Name == "" || strings.Contains(r.command, fmt.Sprintf("%s-%d ", r.tool, r.toolchain.Version)) {
		return ""
	}
	return " with " + prose.Code(r.toolchain.Name)
}

// provenance is the note that says how sure we are of a case, and how it was found.
func (s *search) provenance(r run) string {
	note := map[reported.Evidence]string{
		reported.Quoted:    "This is the failure that the issue shows.",
		reported.Described: "The issue shows no message to compare this with.",
		reported.Nothing:   "The issue does not say how it fails, so this is the first failure that was found.",
	}[s.report.Evidence]
	if recipe, isProgram := r.trial.(programRun); isProgram && !recipe.OnHost {
		return fmt.Sprintf("%s It was recorded with no GPU, from %s%s.", note, r.subject(), r.where())
	}
	return fmt.Sprintf("%s It comes from %s%s.", note, r.subject(), r.where())
}

// account tells a reader why nothing was reduced.
func (s *search) account(closest run, done []run, untried, lackedVersion int) string {
	onlyPacked := !slices.ContainsFunc(done, func(r run) bool { return r.command != "" || r.origin != closest.origin })
	if onlyPacked && closest.Page.Failure == nil && s.report.Evidence != reported.Quoted && len(s.unreadable) == 0 && lackedVersion == 0 {
		return closest.Page.Markdown()
	}
	var parts []string
	say := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	unjudged := slices.ContainsFunc(done, func(r run) bool { return r.Page.Outcome == report.Unknown && r.tier != guessed && !r.borrowed })
	other := closest.Page.Failure
	switch {
	case other != nil && isRefusal(other):
		say("**Not reduced: the input does not compile here.** It may be incomplete, or need another version.")
	case other != nil:
		say("**Not reduced: what fails here is not what the issue reports.**")
	case closest.Page.Outcome == report.Unknown:
		say("**Not reduced: nothing could be run here.** That says nothing about the bug.")
	case unjudged || untried > 0:
		say("**Not reduced: the failure did not show, but not everything could be run here.**")
	default:
		say("**Not reduced: the failure did not show in what was tried.**")
	}
	if s.report.Evidence == reported.Quoted || other != nil && s.report.Quote != "" {
		say("The issue reports:\n\n%s", fence(s.report.Quote))
	}
	if other != nil {
		say("Here, from %s%s:\n\n> %s.", closest.subject(), closest.where(), other.Title)
	}
	if lackedVersion != 0 {
		say("The issue names LLVM %d, which was not available to this job.", lackedVersion)
	}
	if s.report.NeedsAssertions {
		say("That assertion can show only if the compilers here were built with assertions.")
	}
	if other == nil {
		say("Tried:\n\n%s", s.list(done, untried))
	} else {
		say("<details><summary>All that was tried</summary>\n\n%s\n</details>", s.list(done, untried))
	}
	if other != nil && !isRefusal(other) {
		say("To reduce that failure instead, comment `/reduce` with this below it:\n\n%s", fence(reported.SignatureLine(other)))
	}
	return strings.Join(parts, "\n\n") + "\n"
}

func fence(text string) string {
	const longestLine = 500
	var lines []string
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		lines = append(lines, prose.Clean(line, longestLine))
	}
	return prose.Fence("text", strings.Join(lines, "\n"))
}

// list has a line for each attempt, on which toolchains with the same outcome are named together.
func (s *search) list(done []run, untried int) string {
	const mostLines = 20
	type row struct{ subject, outcome string }
	var rows []row
	toolchains := map[row][]string{}
	for _, r := range done {
		r.command = r.line(Toolchain{Resolve: func(argv []string) ([]string, error) { return argv, nil }})
		key := row{r.subject(), r.outcome()}
		if !slices.Contains(rows, key) {
			rows = append(rows, key)
		}
		if name := prose.Code(r.toolchain.Name); r.toolchain.Name != "" && !slices.Contains(toolchains[key], name) {
			toolchains[key] = append(toolchains[key], name)
		}
	}
	var list strings.Builder
	for _, key := range rows[:min(len(rows), mostLines)] {
		with := ""
		if len(toolchains[key]) > 0 {
			with = " with " + strings.Join(toolchains[key], ", ")
		}
		fmt.Fprintf(&list, "- %s%s: %s\n", key.subject, with, key.outcome)
	}
	if len(rows) > mostLines {
		fmt.Fprintf(&list, "- and %d more\n", len(rows)-mostLines)
	}
	for _, err := range s.unreadable {
		fmt.Fprintf(&list, "- An attachment could not be opened: %s\n", prose.Quote(err.Error(), longestReason))
	}
	if untried > 0 {
		fmt.Fprintf(&list, "- The search ended at its limit, with %s left. A command below `/reduce` is tried first.\n", prose.Count(uint64(untried), "run"))
	}
	return list.String()
}

func (r run) outcome() string {
	recipe, isProgram := r.trial.(programRun)
	switch {
	case errors.Is(r.Cause, hostprogram.ErrRefused):
		return "not run, as no runner is allowed to run programs. The operator can start one with `--allow-programs`; " +
			"or record it yourself with `gpu-reduce record --no-gpu`, and attach what `gpu-reduce pack` makes of that"
	case r.Page.Outcome == report.Unknown:
		return "could not be judged: " + prose.Quote(r.Page.Reason, longestReason)
	case r.Page.Outcome == report.Fail:
		// Without the tool's name, toolchains that fail alike share a line.
		return strings.TrimPrefix(r.Page.Failure.Title, prose.Code(r.toolchain.spell(r.tool))+" ")
	case isProgram && !recipe.OnHost || r.c.Launch != nil:
		return "no failure in the emulator"
	case isProgram:
		return "no failure on the host"
	}
	return "compiles"
}
