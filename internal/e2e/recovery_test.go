//go:build linux

package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
	"github.com/gpu-reduce/gpu-reduce/internal/tests3"
	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
)

func TestMissedWebhooksAreAskedForAtTheStart(t *testing.T) {
	s := startSite(t)
	testwait.Until(t, "the first server has made its own search", func() bool { return s.github.Calls("apps/list-webhook-deliveries") > 0 })
	s.github.SetWebhook(func() string { return s.url + "/nowhere" })
	missed, storedAnyway := s.issueWithCase(), s.issueWithCase()
	s.github.Deliver(missed.Label("admin", label))
	event := storedAnyway.Label("admin", label)
	s.github.Deliver(event)
	s.accept(event)
	s.github.SetWebhook(func() string { return s.url + "/webhook" })
	for range 40 { // they push the missed one to a later page
		s.github.Deliver(missed.Label("admin", "bug"))
	}
	s.server.stop(syscall.SIGTERM)

	url := make(chan string, 9)
	s.github.SetWebhook(func() string { return <-url })
	s.serve()
	url <- s.url + "/webhook"
	s.awaitComments(missed, 1)
	s.awaitMetric("redeliveries_total 1")
}

// GitHub cannot check a lease, so a write can land after another server has ended the request.
func TestLateWriteOfAPausedServerIsRepaired(t *testing.T) {
	s := newSite(t)
	s.redis = testredis.Start(t)
	s.serve(shortLease)
	paused, issue := s.server, s.github.NewIssue(s.github.Upload("oob.zip", zipped(t, "recordings/oob")))
	arrived, release := s.github.Hold("issues/create-comment")
	s.accept(issue.Label("admin", label))
	<-arrived
	check(t, paused.cmd.Process.Signal(syscall.SIGSTOP))
	defer func() { _ = paused.cmd.Process.Signal(syscall.SIGCONT) }()

	s.serve()
	s.startRunner()
	s.finalComment(issue)
	release()
	testwait.Until(t, "the late write has landed", func() bool { return len(issue.BotComments()) == 2 })
	check(t, paused.cmd.Process.Signal(syscall.SIGCONT))
	testwait.Until(t, "the copy is gone", func() bool { return len(issue.BotComments()) == 1 })
	if comment := s.finalComment(issue); !isFinished(comment) {
		t.Errorf("what is left says: %s", comment.Body())
	}
}

func TestTwoServersShareAClusterAndABucket(t *testing.T) {
	s := newSite(t)
	env := []string{
		"GPU_REDUCE_STORE=" + tests3.Start(t).URL,
		"AWS_ACCESS_KEY_ID=" + tests3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + tests3.SecretKey,
	}
	s.redis = &testredis.Server{URL: testredis.StartCluster(t)}
	s.serve(env...)
	first := s.server
	runner := start(t, nil, "runner", "--redis", s.redis.URL, "--log-format", "json")
	issue := s.github.NewIssue(s.github.Upload("oob.zip", zipped(t, "recordings/oob")))
	event := issue.Label("admin", label)
	s.accept(event)
	path := regexp.MustCompile(`/results/\w+/reduced\.zip`).FindString(s.finalComment(issue).Body())
	runner.awaitLog(`"msg":"job finished".*"job":"\w{26}`)

	s.data = t.TempDir()
	s.serve(env...)
	s.send(event, http.StatusOK)
	if status, archive := get(t, s.url+path); status != http.StatusOK || !strings.HasPrefix(archive, "PK") {
		t.Errorf("the other server answers %d for %q", status, path)
	}
	if strings.Contains(first.log(), tests3.SecretKey) {
		t.Error("the log holds the bucket's secret")
	}
}
