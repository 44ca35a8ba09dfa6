package report

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// maxMarkdownBytes leaves the bot room below GitHub's limit of 65,536 characters.
const maxMarkdownBytes = 60_000

// Markdown returns report.md, which is also the bot's comment.
func (p *Page) Markdown() string {
	head := []string{p.headline(prose.Quote)}
	for _, excerpt := range p.excerpts() {
		head = append(head, prose.Fence("", excerpt))
	}
	shown, more := p.splitHints()
	head = append(head, p.hintList(shown, maxMarkdownBytes/3))
	if len(more) > 0 {
		head = append(head, fold(prose.Count(uint64(len(more)), "more line")+" leading there", p.hintList(more, maxMarkdownBytes/6)))
	}
	head = append(append(head, p.Notes...), p.versionLine())
	if p.After == nil {
		return joinParagraphs(head)
	}
	if p.Diff != "" {
		diff, _ := firstLines(p.Diff, maxMarkdownBytes/6)
		head = append(head, fold("What the compiler changes", prose.Fence("diff", diff)))
	}
	head = append(head, p.sizeTable(), p.commandFence(), p.limitFold(), p.reproducerNote(), p.reproducerFence())
	tail := []string{p.download(), prose.Fence("sh", p.replayCommand()), p.confirmation()}
	room := maxMarkdownBytes - len(joinParagraphs(head)) - len(joinParagraphs(tail))
	return joinParagraphs(append(append(head, p.irFold(room)), tail...))
}

func (p *Page) hintList(hints []Hint, room int) string {
	var list strings.Builder
	for _, h := range hints {
		text, source := p.hintLine(h)
		item := "- " + text + "\n"
		if source != "" {
			item = "- " + text + "<br>" + prose.Code(source) + "\n"
		}
		if list.Len()+len(item) <= room {
			list.WriteString(item)
		}
	}
	return list.String()
}

func (p *Page) sizeTable() string {
	if p.sizeRows() == nil {
		return ""
	}
	table := "| | Before | After |\n| --- | ---: | ---: |\n"
	for _, row := range p.sizeRows() {
		table += fmt.Sprintf("| %s | %s | %s |\n", row[0], row[1], row[2])
	}
	return table
}

func fold(summary, body string) string {
	return "<details><summary>" + summary + "</summary>\n\n" + strings.TrimRight(body, "\n") + "\n\n</details>"
}

// reproducerFence folds a reproducer that would push the rest of the comment out of sight.
func (p *Page) reproducerFence() string {
	const longestOpen = 40
	if p.ReproducerText == "" {
		return ""
	}
	text, _ := firstLines(p.ReproducerText, maxMarkdownBytes/3)
	language := "cpp"
	if gpu.IsPython(p.Reproducer.File) {
		language = "python"
	}
	folded := fold(p.Reproducer.File, prose.Fence(language, text))
	if strings.Count(text, "\n") > longestOpen {
		return folded
	}
	return strings.Replace(folded, "<details>", "<details open>", 1)
}

func (p *Page) irFold(room int) string {
	noun, language := p.reducedLanguage()
	if p.IR == "" {
		return ""
	}
	summary := "Reduced " + noun
	text, whole := firstLines(p.IR, room)
	if !whole {
		summary += " (its start; the case has all of it)"
	}
	return fold(summary, prose.Fence(language, text))
}

// firstLines cleans as many lines as fit, with their fence and fold.
func firstLines(text string, room int) (lines string, whole bool) {
	const longestLine, overhead = 2000, 2*2000 + 300 // the fence may be as long as a line
	var kept strings.Builder
	for line := range strings.Lines(text) {
		line = prose.Clean(strings.TrimSuffix(line, "\n"), longestLine) + "\n"
		if kept.Len()+len(line) > room-overhead {
			return kept.String(), false
		}
		kept.WriteString(line)
	}
	return kept.String(), true
}

var linkEscaper = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E", "\n", "%0A")

func (p *Page) download() string {
	if p.CaseURL == "" {
		return "Replay the reduced case with:"
	}
	return "Download [the reduced case](" + linkEscaper.Replace(p.CaseURL) + ") and replay it with:"
}
