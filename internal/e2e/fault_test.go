//go:build linux

package e2e

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
)

var (
	faultJobs = flag.Int("fault-jobs", 16, "how many jobs TestFaults sends")
	faultSeed = flag.Uint64("fault-seed", 1, "the seed of TestFaults's choices")
)

const (
	shortLease = "GPU_REDUCE_LEASE=2s"
	// longPause outlasts that lease.
	longPause = 3 * time.Second
)

// A victim is a process that the test kills and restarts, or pauses.
type victim struct {
	name    string
	start   func() (process *os.Process, reap func())
	process *os.Process
	reap    func()
	// calmUntil is the end of its pause, or of the moment after it.
	calmUntil time.Time
	paused    bool
}

// storm is two servers, two runners and a durable Redis, all of which come to harm.
type storm struct {
	*site
	random  *rand.Rand
	victims []*victim
	webhook atomic.Pointer[string]
	harm    map[string]int
	// mendStore is set while the store takes nothing.
	mendStore func()
}

func newStorm(t *testing.T) *storm {
	s := &storm{site: newSite(t), random: rand.New(rand.NewPCG(*faultSeed, 0)), harm: map[string]int{}}
	dir, port := t.TempDir(), testenv.FreePorts(t, 1)[0]
	s.redis = &testredis.Server{URL: "redis://127.0.0.1:" + port}
	s.github.SetWebhook(func() string { return *s.webhook.Load() })
	s.add("Redis", func() (*os.Process, func()) {
		cmd := testredis.StartWith(t, dir, "appendonly yes\nappendfsync always\nsave \"\"\nport "+port)
		testwait.Until(t, "Redis answers", func() bool {
			answer, _ := exec.CommandContext(t.Context(), testenv.Tool(t, "redis-cli"), "-h", "127.0.0.1", "-p", port, "DBSIZE").Output()
			return len(answer) > 0 && answer[0] <= '9'
		})
		return cmd.Process, func() { _ = cmd.Wait() }
	})
	for range 2 {
		s.add("server", func() (*os.Process, func()) {
			if s.mendStore != nil { // unlike a full disk, a file in place of the folder stops a server from starting
				s.mendStore()
				defer func() { s.mendStore = s.breakStore() }()
			}
			s.serve(shortLease, "GPU_REDUCE_USER_QUOTA=1")
			s.webhook.Store(new(s.url + "/webhook"))
			server := s.server
			return server.cmd.Process, func() { server.wait() }
		})
		s.add("runner", func() (*os.Process, func()) {
			runner := start(t, []string{shortLease}, "runner", "--redis", s.redis.URL)
			runner.awaitLog("runner ready")
			return runner.cmd.Process, func() { runner.wait() }
		})
	}
	return s
}

func (s *storm) add(name string, start func() (*os.Process, func())) {
	v := &victim{name: name, start: start}
	v.process, v.reap = start()
	s.victims = append(s.victims, v)
}

func (s *storm) resume(v *victim) {
	if v.paused {
		check(s.t, v.process.Signal(syscall.SIGCONT))
		v.paused, v.calmUntil = false, time.Now().Add(time.Second)
	}
}

// strike draws the same numbers whatever the clock says, so that a seed fixes the choices.
func (s *storm) strike() {
	v, pause := s.victims[s.random.IntN(len(s.victims))], s.random.IntN(3) == 0
	operation := []string{"issues/create-comment", "issues/create-comment", "issues/update-comment", "issues/list-comments", "issues/get"}[s.random.IntN(5)]
	dropped := fakegithub.Fault{AfterActing: true}
	s.github.Fail(operation, []fakegithub.Fault{badGateway, tooManyHits, lostReply, dropped}[s.random.IntN(4)])
	s.harm["GitHub faults"]++
	if refusal := []int{0, 0, 0, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity}[s.random.IntN(6)]; refusal != 0 {
		s.github.Fail("issues/update-comment", fakegithub.Fault{Status: refusal})
		s.harm["edits refused"]++
	}
	for _, other := range s.victims {
		if time.Now().After(other.calmUntil) {
			s.resume(other)
		}
	}
	switch {
	case v.paused || time.Now().Before(v.calmUntil):
	case pause:
		check(s.t, v.process.Signal(syscall.SIGSTOP))
		v.paused, v.calmUntil = true, time.Now().Add(longPause)
		s.harm[v.name+" paused"]++
	default:
		check(s.t, v.process.Kill())
		v.reap()
		s.resume(s.victims[0]) // nothing starts without Redis
		v.process, v.reap = v.start()
		s.harm[v.name+" killed"]++
	}
}

func isFinished(c fakegithub.Comment) bool {
	return strings.Contains(c.Body(), "/reduced.zip") || strings.Contains(c.Body(), "runners died")
}

// TestFaults sends each event once. Those that the server missed must come by redelivery.
func TestFaults(t *testing.T) {
	s := newStorm(t)
	defer func() {
		for _, v := range s.victims {
			s.resume(v)
		}
	}()
	cases := []string{s.github.Upload("case.zip", zipped(t, xsLookup)), s.github.Upload("oob.zip", zipped(t, "recordings/oob"))}
	applyLatePost := s.github.Postpone("issues/create-comment")
	s.mendStore = s.breakStore()
	var issues []*fakegithub.Issue
	var sending sync.WaitGroup
	var acknowledged atomic.Int32
	for i := range *faultJobs {
		issue := s.github.NewIssue(cases[min(i%4, 1)])
		issues = append(issues, issue)
		event := issue.Label([]string{"admin", "labeler[bot]"}[i%2], label)
		sending.Go(func() {
			if s.github.Deliver(event) == http.StatusAccepted {
				acknowledged.Add(1)
			}
		})
		time.Sleep(time.Duration(s.random.IntN(500)) * time.Millisecond)
		s.strike()
	}
	for _, v := range s.victims {
		s.resume(v)
	}
	sending.Wait()
	applyLatePost()
	s.mendStore()

	for _, issue := range issues {
		testwait.Until(t, "each issue has a finished comment", func() bool {
			comments := issue.BotComments()
			return len(comments) == 1 && isFinished(comments[0])
		})
	}
	s.awaitIdle()
	parked := 0
	for _, issue := range issues {
		comments := issue.BotComments()
		if len(comments) != 1 || !isFinished(comments[0]) {
			t.Fatalf("issue %d has %+v", issue.Number, comments)
		}
		parked += strings.Count(comments[0].Body(), "runners died")
	}
	t.Logf("seed %d: %d jobs, %d acknowledged at once, %d parked; %v", *faultSeed, len(issues), acknowledged.Load(), parked, s.harm)
}
