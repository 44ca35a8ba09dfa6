package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Text returns the report for a terminal.
func (p *Page) Text() string {
	paragraphs := append([]string{p.headline(prose.Clean)}, p.excerpts()...)
	shown, more := p.splitHints()
	var hints strings.Builder
	for _, h := range shown {
		text, source := p.hintLine(h)
		fmt.Fprintf(&hints, "- %s\n", text)
		if source != "" {
			fmt.Fprintf(&hints, "      %s\n", prose.Clean(source, maxSourceRunes))
		}
	}
	if len(more) > 0 {
		fmt.Fprintf(&hints, "- %s more in report.md\n", prose.Count(uint64(len(more)), "line"))
	}
	diff, _ := firstLines(p.Diff, maxMarkdownBytes/6)
	paragraphs = append(paragraphs, hints.String(), diff, strings.Join(p.Notes, "\n"), p.versionLine())
	if p.After != nil {
		paragraphs = append(paragraphs, p.sizesText()+p.commandText()+strings.TrimSpace(p.confirmation()+"\n"+p.reproducerNote())+"\nReplay it with: "+p.replayCommand())
	}
	return joinParagraphs(paragraphs)
}

func (p *Page) sizesText() string {
	var text strings.Builder
	for _, row := range p.sizeRows() {
		fmt.Fprintf(&text, "%-13s %11s -> %s\n", row[0], row[1], row[2])
	}
	return text.String()
}

func (p *Page) sizeRows() [][3]string {
	if *p.Before == (Size{}) { // it has only the calls of the host
		return nil
	}
	if p.Before.Lines > 0 || p.Command != "" {
		return p.inputSizeRows()
	}
	return [][3]string{
		{"Instructions", prose.Number(uint64(p.Before.Instructions)), prose.Number(uint64(p.After.Instructions))},
		{"Threads", prose.Number(p.Before.Threads), prose.Number(p.After.Threads)},
		{"Buffer bytes", prose.Number(p.Before.Bytes), prose.Number(p.After.Bytes)},
	}
}

var shellSafe = regexp.MustCompile(`^[\w./+@][\w./+@:=,-]*$`)

func (p *Page) replayCommand() string {
	path := prose.Clean(p.CasePath, 4096)
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if !shellSafe.MatchString(path) {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	verb := "replay"
	if p.Failure != nil && failure.Kind(p.Failure.Kind).IsSlowAccess() {
		verb = "analyze"
	}
	return strings.Join(slices.Concat([]string{"gpu-reduce", verb, path}, p.LimitFlags, p.replayArguments()), " ")
}

func joinParagraphs(paragraphs []string) string {
	var text strings.Builder
	for _, paragraph := range paragraphs {
		if paragraph = strings.TrimRight(paragraph, "\n"); paragraph != "" {
			text.WriteString(paragraph + "\n\n")
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}
