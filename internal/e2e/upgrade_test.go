//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
)

// firstRelease is the oldest commit whose data must still be read.
const firstRelease = "f201f6d"

func buildFirstRelease(t *testing.T) string {
	t.Helper()
	if exec.CommandContext(t.Context(), "git", "-C", testenv.Root(), "cat-file", "-e", firstRelease).Run() != nil {
		t.Skip("this checkout lacks the history that has " + firstRelease)
	}
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-c", `git -C "$1" archive "$2" | tar -x && go build -o old ./cmd/gpu-reduce`, "sh", testenv.Root(), firstRelease)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(dir, "old")
}

func TestWhatTheFirstReleaseLeftIsPickedUp(t *testing.T) {
	s := newSite(t)
	s.redis, s.program = testredis.Start(t), buildFirstRelease(t)
	s.serve(shortLease)
	oob := s.github.Upload("oob.zip", zipped(t, "recordings/oob"))
	labelled := func(body string) *fakegithub.Issue {
		issue := s.github.NewIssue(body)
		s.accept(issue.Label("triage", label))
		s.awaitComments(issue, 1)
		return issue
	}
	oldRunner := func() *process { return startProgram(t, s.program, nil, "runner", "--redis", s.redis.URL) }

	runner := oldRunner()
	done, compiled := labelled(oob), labelled(powReport)
	s.awaitReduced(done)
	s.awaitReduced(compiled)
	waiting := labelled("It crashes.")
	runner.stop(syscall.SIGTERM)
	uncollected, unadmitted := labelled(oob), s.github.NewIssue(oob)
	queuedArchive, queuedSnippet := s.github.NewIssue(oob), s.github.NewIssue(powReport)
	for _, issue := range []*fakegithub.Issue{queuedArchive, queuedSnippet} {
		s.accept(issue.Comment("triage", "/reduce gpu=new")) // which only the new runner offers
		s.awaitComments(issue, 1)
	}
	arrived, release := s.github.Delay("repos/get-collaborator-permission-level")
	event := unadmitted.Label("triage", label)
	s.accept(event)
	<-arrived
	s.server.stop(syscall.SIGKILL)
	release()
	runner = oldRunner()
	runner.awaitLog("job finished")
	runner.stop(syscall.SIGTERM)

	oldURL := s.url
	s.program = binary
	s.serve(shortLease)
	s.wake()
	s.send(event, http.StatusOK) // it is known as a redelivery
	kernels, _ := operatorProgram(t, "exit 1")
	s.startCompilerRunner("--commit-kernels", kernels, "--labels", "new")
	for _, issue := range []*fakegithub.Issue{done, compiled, uncollected, queuedArchive, queuedSnippet, unadmitted} {
		s.awaitReduced(issue)
	}
	wantContains(t, unadmitted.BotComments()[0].Body(), fmt.Sprintf("duplicate of #%d", done.Number))
	wantStatus(t, s.pageOf(strings.ReplaceAll(done.BotComments()[0].Body(), oldURL, s.url)), http.StatusOK)
	wantContains(t, s.say(waiting, "stranger", oob), "reduced.zip")
	wantContains(t, s.say(compiled, "triage", "/reduce bisect"), "llvm-19", "llvm-22")

	// The launch is downloaded again by what was stored of its origin, or the build would not be reached.
	pull := s.github.NewPull(fmt.Sprintf("Fixes #%d", done.Number), fakegithub.Pull{Base: commitID("aa"), Head: commitID("bb")})
	s.accept(pull.Proposed("write"))
	wantContains(t, s.finalCheck(commitID("bb"), 1).Output.Summary, "could not build the kernels")
}
