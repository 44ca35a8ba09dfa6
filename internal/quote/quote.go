// Package quote makes a user's text inert, on a terminal and in Markdown: it can
// neither end its quotes, nor mention anyone, nor move the cursor.
package quote

import (
	"strings"
	"unicode"
)

// Clean replaces what is not printable, and cuts the text to a number of runes.
func Clean(text string, limit int) string {
	runes := []rune(strings.ReplaceAll(text, "\t", "    "))
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	for i, r := range runes {
		if !unicode.IsGraphic(r) {
			runes[i] = unicode.ReplacementChar
		}
	}
	return string(runes)
}

// Span cleans the text, and makes a code span of it.
func Span(text string, limit int) string {
	text = Clean(text, limit)
	ticks := ticksAround(text, 1)
	if len(ticks) > 1 || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// Fence quotes lines, which must be clean.
func Fence(language, lines string) string {
	ticks := ticksAround(lines, 3)
	return ticks + language + "\n" + strings.TrimRight(lines, "\n") + "\n" + ticks
}

// ticksAround returns a run of backticks longer than any in the text.
func ticksAround(text string, least int) string {
	run := 0
	for _, r := range text {
		if r != '`' {
			run = 0
		} else if run++; run >= least {
			least = run + 1
		}
	}
	return strings.Repeat("`", least)
}
