//go:build linux

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
)

var binary string

func TestMain(m *testing.M) { os.Exit(buildAndTest(m)) }

func buildAndTest(m *testing.M) int {
	dir, err := os.MkdirTemp("", "gpu-reduce-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "gpu-reduce")
	build := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "./cmd/gpu-reduce")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// process is a running gpu-reduce.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

// start runs the binary in an empty folder, with only PATH and env for an environment.
func start(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	return startProgram(t, binary, env, args...)
}

func startProgram(t *testing.T, program string, env []string, args ...string) *process {
	t.Helper()
	p := &process{t: t, logFile: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logFile)
	check(t, err)
	defer func() { check(t, log.Close()) }()
	p.cmd = exec.CommandContext(context.WithoutCancel(t.Context()), program, args...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = t.TempDir(), log, log
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the status is in ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.stop(syscall.SIGTERM)
		wantNoSecret(t, "the log", p.log())
		if t.Failed() {
			t.Logf("gpu-reduce %s wrote:\n%s", args[0], p.log())
		}
	})
	return p
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	testwait.Until(p.t, "the process exits", p.hasExited)
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) stop(signal syscall.Signal) int {
	p.t.Helper()
	_ = p.cmd.Process.Signal(signal) // it may have exited already
	return p.wait()
}

func (p *process) log() string {
	log, err := os.ReadFile(p.logFile)
	check(p.t, err)
	return string(log)
}

// awaitLog returns the submatches of the first match.
func (p *process) awaitLog(pattern string) (match []string) {
	p.t.Helper()
	testwait.Until(p.t, "the log has "+pattern, func() bool {
		exited := p.hasExited()
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.log()); match == nil && exited {
			p.t.Fatalf("exited without logging %s", pattern)
		}
		return match != nil
	})
	return match
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// wantNoSecret looks for the webhook secret, a token, a JWT, a key and a signed link.
func wantNoSecret(t *testing.T, where, text string) {
	t.Helper()
	for _, secret := range []string{fakegithub.WebhookSecret, fakegithub.TokenPrefix, "eyJhbGci", "BEGIN RSA", "signature=signed"} {
		if strings.Contains(text, secret) {
			t.Errorf("%s holds %q", where, secret)
		}
	}
}
