package main

import (
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"
)

const bold, dim, red, cyan, defaultColour, plain = "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[36m", "\x1b[39m", "\x1b[0m"

var codeSpan = regexp.MustCompile("`[^`]+`")

func wantsColour() bool {
	return term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// coloured marks a report's headline, its failing lines and what it quotes.
func coloured(report string) string {
	lines := strings.Split(report, "\n")
	for i, line := range lines {
		quoted := codeSpan.ReplaceAllString(line, cyan+"$0"+defaultColour)
		switch {
		case i == 0:
			lines[i] = bold + quoted + plain
		case strings.HasPrefix(line, "> "):
			lines[i] = red + line + plain
		case strings.HasPrefix(line, "  "):
			lines[i] = dim + line + plain
		default:
			lines[i] = quoted
		}
	}
	return strings.Join(lines, "\n")
}
