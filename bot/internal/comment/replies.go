package comment

import (
	"fmt"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/command"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/intake"
)

// The replies that quote nothing.
const (
	NothingToCancel = "Nothing is running here that you can cancel."
	CancelledEarly  = "The request was cancelled before its job had started."
	NoLongerWaiting = "Cancelled: a file that is added now will not start a reduction."
	NotAPullRequest = "`/reduce verify` works on a pull request. To try this issue's case with other compilers, comment `/reduce bisect`."
	NothingToVerify = "There is no stored case to verify. Have the issue reduced first, and name it in the description (`Fixes #N`) or in the command (`/reduce verify #N`)."

	CancelTheRun   = "Here gpu-reduce runs as an Action. To stop a job, cancel its workflow run; to end a wait for a file, remove the label."
	ForkInWorkflow = "A comment's workflow run can write to this repository, so it runs no code from a fork. " +
		"The cases will be replayed by the pull request's own run: push to it, or re-run its checks."

	NothingToBisect    = "There is no reduced case to bisect here. Comment `/reduce` first."
	NoCompilerToBisect = "The reduced case is a kernel launch and runs no compiler, so every toolchain would give the same result."
	NoToolchains       = "No runner that is online offers a toolchain for this case. Comment `/reduce bisect` again when one is."
	BisectionCancelled = "The bisection was cancelled."
)

// TooManyFiles answers a post that is over the limit.
var TooManyFiles = fmt.Sprintf("No job was started: a case may have %d files, and this one has more. Put them into one zip, %s", intake.MaxFiles, tryAgain)

// NeedsRole answers someone whom we asked for another /reduce, when no maintainer's request covers it any more.
func NeedsRole(role string) string {
	return fmt.Sprintf("Nothing was started. Another try now needs someone with the %s role, who can comment `/reduce`.", inlineCode(role))
}

const willStart = "and the reduction starts by itself."

// NoCase answers a request on an issue with nothing to reduce. waiting says that a file will start the job.
func NoCase(none intake.NoCaseError, waiting bool) string {
	then := tryAgain
	if waiting {
		then = willStart
	}
	if none.Uncommanded != "" {
		return paragraphs(fmt.Sprintf("There is no case to reduce here: %s lacks the command that fails. "+
			"Post that in a code block, as in `llc -mcpu=gfx90a input.ll`, %s", inlineCode(none.Uncommanded), then), unread(none.Unread))
	}
	return paragraphs("There is no case to reduce here.", unread(none.Unread),
		"- For a kernel that fails, paste a whole program. Or record it with `gpu-reduce record -o case -- ./program`, and pack it with `gpu-reduce pack case -o case.zip`.\n"+
			"- For a compiler that crashes, take its input and command, or the two files that clang names.",
		"Attach the files, "+then)
}

// Waits reports whether a comment of ours leaves the issue waiting for a file.
func Waits(body string) bool {
	return strings.HasPrefix(body, "There is no case to reduce here") && strings.Contains(body, willStart)
}

// ForDownload explains a failed download.
func ForDownload(err *attachment.Error) string {
	file := inlineCode(err.Link.Name)
	switch err.Problem {
	case attachment.NotFound:
		return file + " could not be downloaded: it is gone, or not public. In a private repository GitHub does not let " +
			"an App or a workflow fetch attachments. There, commit the file to a branch or add it to a release, and post its link. " +
			"Otherwise attach it again, " + tryAgain
	case attachment.NotInRepository:
		return file + " could not be downloaded: this repository has no such file or release asset, or the bot lacks " +
			"the permission to read its contents. Correct the link, " + tryAgain
	case attachment.TooLarge:
		return fmt.Sprintf("%s is too large. An attachment may have %d MiB, and files in this repository or its releases 100 MiB together. "+
			"For more, run `gpu-reduce reduce` yourself, attach the result, %s", file, attachment.MaxBytes>>20, tryAgain)
	case attachment.ForeignRedirect:
		return file + " could not be downloaded: its link leads on to a host that is not allowed. " +
			"Ask the bot's operator to add that host with `--attachment-origin`, " + tryAgain
	default:
		return file + " could not be downloaded: its server failed several times. Wait a while, " + tryAgain
	}
}

// Refused says why no job was started.
func Refused(reason string) string { return "No job was started:\n\n" + codeBlock(reason) }

// ForMistake answers a command that cannot be carried out.
func ForMistake(m command.Mistake) string {
	return fmt.Sprintf("Did you mean %s? Nothing was started: %s. `/reduce help` lists the commands.", inlineCode(m.Meant), m.Problem)
}

// ForConfig reports a fault in the repository's settings.
func ForConfig(fault error) string {
	return "Nothing was started, because this repository's settings have an error:\n\n" + codeBlock(fault.Error()) +
		"\n\nCorrect the file on the default branch, and ask again."
}

// OverBudget answers a budget above the limit.
func OverBudget(limit time.Duration) string {
	return fmt.Sprintf("Nothing was started: the most that is allowed here is `budget=%s`.", duration(limit))
}

// NotTheHead answers a request to verify a commit that has been replaced.
func NotTheHead(head string) string {
	return fmt.Sprintf("Nothing was started: that commit is not this pull request's head. Once you have reviewed the head, comment %s.", verifyCommand(head))
}

// NameTheCommit answers a request to run a fork's code that does not say which.
func NameTheCommit(head string) string {
	return fmt.Sprintf("This would run code from a fork. Someone with write access who has reviewed it can comment %s.", verifyCommand(head))
}

func verifyCommand(head string) string { return inlineCode("/reduce verify " + head) }

const helpHeading = "| Command | Effect |"

// IsHelp reports whether a comment of ours is the Help.
func IsHelp(body string) bool { return strings.HasPrefix(body, helpHeading) }

// Help lists the commands.
func Help(label string, budget, maxBudget time.Duration, canCancel bool) string {
	rows := []string{helpHeading, "| --- | --- |", "| `/reduce` | Finds and reduces the failure that this thread reports. A command below it is tried first |"}
	if canCancel {
		rows = append(rows, "| `/reduce cancel` | Stops the jobs here |")
	}
	rows = append(rows,
		"| `/reduce bisect` | Replays the reduced case with each toolchain, and names the first bad one |",
		"| `/reduce verify [COMMIT] [#N]` | On a pull request, replays stored cases with base and head |")
	return paragraphs(strings.Join(rows, "\n"),
		fmt.Sprintf("`/reduce` takes `keep=cause|site`, `property=P`, `toolchain=NAME`, `gpu=LABEL` and `budget=TIME` (%s unless you say, %s at most). "+
			"The label %s does the same with the defaults.", duration(budget), duration(maxBudget), inlineCode(label)),
		"A case is an archive from `gpu-reduce pack`, clang's crash files, IR or source with its command, or a whole CUDA, HIP, OpenMP or Triton program.")
}

// duration writes 10m for 10m0s.
func duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
