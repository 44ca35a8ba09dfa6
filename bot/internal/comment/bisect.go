package comment

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/verdict"
)

const maxRows = 50

// Bisecting is the comment while the replays run.
func Bisecting(toolchains []string, waiting *Waiting) string {
	return fmt.Sprintf("The reduced case is being replayed with %s.%s %s", list(toolchains), waiting, willShow)
}

// Bisected names the first bad toolchain of each family.
func Bisected(steps []verdict.Step, ranges []verdict.Range) string {
	var findings []string
	for _, r := range ranges[:min(len(ranges), maxRows)] {
		finding := fmt.Sprintf("The first bad toolchain is %s; ", inlineCode(r.FirstBad))
		if r.LastGood != "" {
			finding += fmt.Sprintf("the case passes with %s.", inlineCode(r.LastGood))
		} else {
			finding += "no older one passes, so the bug may be older."
		}
		if r.FixedIn != "" {
			finding += fmt.Sprintf(" It is fixed in %s.", inlineCode(r.FixedIn))
		}
		findings = append(findings, finding)
	}
	if len(findings) == 0 {
		findings = []string{"None of the toolchains shows the reported failure."}
	}
	rows := []string{"| Toolchain | Result |", "| --- | --- |"}
	for _, step := range steps[:min(len(steps), maxRows)] {
		result := "not run: " + cell(step.Unknown)
		switch {
		case step.Bad:
			result = "**fails**"
		case step.Passed:
			result = "passes"
		case step.Failure != nil:
			result = "fails differently: " + cell(step.Failure.Title)
		}
		rows = append(rows, fmt.Sprintf("| %s | %s |", cell(step.Toolchain), result))
	}
	return paragraphs(strings.Join(findings, "\n"), strings.Join(rows, "\n"))
}
