package comment

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
)

// unread names the links that were not followed, each with its cure. It returns "" for none.
func unread(links []intake.Unread) string {
	const most = 5
	var lines []string
	for _, l := range links[:min(len(links), most)] {
		lines = append(lines, fmt.Sprintf("The link to %s was not followed: %s.", inlineCode(l.Name), cure(l)))
	}
	if len(links) > most {
		lines = append(lines, fmt.Sprintf("Nor were %d more.", len(links)-most))
	}
	return strings.Join(lines, "\n")
}

func cure(l intake.Unread) string {
	const paste = "Paste the source and the command here"
	switch {
	case l.Why == intake.ExplorerNotAllowed:
		return "this bot may not call Compiler Explorer. " + paste + ", or ask its operator to add the site with `--attachment-origin`"
	case l.Why == intake.NotAShortLink:
		return "only Compiler Explorer's short links are read. " + paste
	case l.Why == intake.NoCompiler:
		return "it uses no compiler that this bot knows. " + paste
	case l.Why == intake.TooMany:
		return fmt.Sprintf("only the newest %d files are read. Put the case into one zip", intake.MaxFiles)
	case l.Why == intake.OtherHost, l.Problem == attachment.ForeignRedirect:
		return "this bot does not download from there. Attach the file here, in a zip if GitHub refuses its type"
	case l.Problem == attachment.TooLarge:
		return "the file is too large. Compress it, or run `gpu-reduce reduce` yourself"
	case l.Problem == attachment.Unreachable:
		return "its server failed. Try again later"
	}
	return "the file is gone, or not public. Attach it again"
}

func folded(text string) string {
	if text == "" {
		return ""
	}
	return "<details><summary>Links that were not followed</summary>\n\n" + text + "\n\n</details>"
}
