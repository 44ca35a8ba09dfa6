package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestColourChangesNoText(t *testing.T) {
	const report = "`k.cu:2` traps.\n\n  1 | int x;\n> 2 | trap();\n\n- `x` is $1\n"
	got := coloured(report)
	if regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(got, "") != report || !strings.Contains(got, red+"> 2 | trap();") {
		t.Errorf("got %q", got)
	}
}
