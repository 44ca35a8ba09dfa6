//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
)

// startHastySite has a server whose leases, and with them its checks and retries, are short.
func startHastySite(t *testing.T) *site {
	t.Helper()
	s := newSite(t)
	s.redis = testredis.Start(t)
	s.serve(shortLease)
	return s
}

// queued returns an issue whose comment says that its job waits for a runner.
func (s *site) queued() *fakegithub.Issue {
	s.t.Helper()
	issue := s.github.NewIssue(s.github.Upload("oob.zip", zipped(s.t, "recordings/oob")))
	s.accept(issue.Label("triage", label))
	s.awaitText(issue, 0, "is queued")
	return issue
}

// awaitReduced waits until an issue has one comment, whose link gives the reduced case, and the label.
func (s *site) awaitReduced(issue *fakegithub.Issue) {
	s.t.Helper()
	testwait.Until(s.t, "there is one finished comment", func() bool {
		comments := issue.BotComments()
		return len(comments) == 1 && isFinished(comments[0])
	})
	path := regexp.MustCompile(`/results/\w+/reduced\.zip`).FindString(s.finalComment(issue).Body())
	if status, archive := get(s.t, s.url+path); status != http.StatusOK || !strings.HasPrefix(archive, "PK") {
		s.t.Errorf("the link answers %d", status)
	}
	wantEqual(s.t, issue.Labels(), "reduced")
}

func (s *site) awaitReadiness(status int, line string) {
	s.t.Helper()
	testwait.Until(s.t, "/readyz says "+line, func() bool {
		got, body := get(s.t, s.url+"/readyz")
		return got == status && strings.Contains(body, line)
	})
	wantStatus(s.t, s.url+"/healthz", http.StatusOK)
}

// breakStore puts a file in place of the store's folder, which stops root too.
func (s *site) breakStore() (mend func()) {
	s.t.Helper()
	folder := filepath.Join(s.data, "results", "v1")
	check(s.t, os.Rename(folder, folder+".away"))
	check(s.t, os.WriteFile(folder, nil, 0o600))
	return func() {
		check(s.t, os.Remove(folder))
		check(s.t, os.Rename(folder+".away", folder))
	}
}

func TestFaultOfAFlushedRedis(t *testing.T) {
	s := startHastySite(t)
	whileUp := s.queued()
	check(t, s.redis.Client.FlushAll(t.Context()).Err())
	s.awaitMetric(`jobs{state="queued"} 1`)

	whileDown := s.queued()
	s.server.stop(syscall.SIGTERM)
	check(t, s.redis.Client.FlushAll(t.Context()).Err())
	s.serve(shortLease)
	s.startRunner()
	s.awaitReduced(whileUp)
	s.awaitReduced(whileDown)
	testwait.Until(t, "no spare copy is left", func() bool {
		copies, err := os.ReadDir(filepath.Join(s.data, "requests"))
		return err == nil && len(copies) == 0
	})
}

func TestFaultOfARefusedLastEdit(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			s := startSite(t)
			issue := s.queued()
			s.server.stop(syscall.SIGTERM) // so that the next edit is the last
			s.startRunner().awaitLog("job finished")
			s.github.Fail("issues/update-comment", fakegithub.Fault{Status: status})
			s.serve()
			s.wake()
			s.awaitReduced(issue)
			wantContains(t, issue.BotComments()[0].Body(), "Reduced IR")
		})
	}
}

// wake spares a test the wait for the next look at jobs that ended while no server was watching.
func (s *site) wake() {
	s.t.Helper()
	const script = `for _, id in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do redis.call('ZINCRBY', KEYS[1], -10000, id) end return 1`
	check(s.t, s.redis.Client.Eval(s.t.Context(), script, []string{"{gpu-reduce:bot}:due"}).Err())
}

func TestFaultOfAReportThatGitHubNeverAccepts(t *testing.T) {
	s := startSite(t)
	issue := s.queued()
	s.server.stop(syscall.SIGTERM)
	s.startRunner().awaitLog("job finished")
	invalid := fakegithub.Fault{Status: http.StatusUnprocessableEntity}
	s.github.Fail("issues/update-comment", invalid, invalid)
	s.wake()
	s.serve()
	s.awaitReduced(issue)
	wantContains(t, issue.BotComments()[0].Body(), "GitHub did not accept the report")
}

func TestFaultOfAPostThatIsAppliedLate(t *testing.T) {
	s := startSite(t)
	apply := s.github.Postpone("issues/create-comment")
	issue := s.queued()
	s.startRunner()
	s.awaitReduced(issue)
	apply()
	s.awaitReduced(issue)
	if calls := s.github.Calls("issues/delete-comment"); calls != 1 {
		t.Errorf("%d comments were deleted", calls)
	}
}

func TestFaultOfAFullStore(t *testing.T) {
	s := startHastySite(t)
	s.awaitReadiness(http.StatusOK, "store: ok")
	mend := s.breakStore()
	s.awaitReadiness(http.StatusServiceUnavailable, "redis: ok\nstore: it cannot be written to")
	issue := s.queued()
	s.startRunner()
	s.awaitReduced(issue)
	wantStatus(t, s.pageOf(issue.BotComments()[0].Body()), http.StatusOK)

	mend()
	testwait.Until(t, "the store has the case", func() bool {
		stored, _ := filepath.Glob(filepath.Join(s.data, "results", "v1", "*", "reduced.zip"))
		return len(stored) == 1
	})
	s.awaitIdle()
	check(t, s.redis.Client.FlushAll(t.Context()).Err())
	s.awaitReduced(issue)
}

func TestReadinessNamesAFullRedisAndARejectedKey(t *testing.T) {
	s := startSite(t)
	s.github.RejectKey(true)
	s.awaitReadiness(http.StatusServiceUnavailable, "redis: ok\nstore: ok\ngithub: GitHub rejects the App's key")
	s.github.RejectKey(false)
	check(t, s.redis.Client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	s.awaitReadiness(http.StatusServiceUnavailable, "redis: it is full; raise its maxmemory, or cancel waiting jobs\nstore: ok\ngithub: ok")
}
