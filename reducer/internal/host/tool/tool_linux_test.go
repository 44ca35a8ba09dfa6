package tool

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
)

func shell(t *testing.T, req Request, script string) *Result {
	t.Helper()
	req.Argv = append(req.Argv, "sh", "-c", script)
	result, err := new(Runner).Run(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFilesGoInAndComeOutAndTheFolderIsRemoved(t *testing.T) {
	r := shell(t, Request{Files: map[string][]byte{"a/in": []byte("x")}, Collect: []string{"out", "none", "link"}},
		`cat a/in a/in > out; ln -s out link; printf %s "$TMPDIR"; exit 3`)
	if len(r.Files) != 1 || string(r.Files["out"]) != "xx" || r.Exit != 3 {
		t.Errorf("got %+v", r)
	}
	if _, err := os.Stat(string(r.Stdout)); len(r.Stdout) == 0 || err == nil {
		t.Errorf("TMPDIR %q is still there", r.Stdout)
	}
}

func TestSignal(t *testing.T) {
	if r := shell(t, Request{}, "kill -SEGV $$"); r.Signal != syscall.SIGSEGV || r.Exit != 139 || r.Exceeded != None {
		t.Errorf("got %+v", r)
	}
}

func TestTimeCapEndsTheWholeGroup(t *testing.T) {
	r := shell(t, Request{Argv: []string{"timeout", "0.5"}}, "sleep 30 & printf $!; wait")
	if r.Exceeded != Time {
		t.Errorf("got %+v", r)
	}
	testwait.Until(t, "the child has ended", func() bool {
		stat, err := os.ReadFile("/proc/" + string(r.Stdout) + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z")
	})
}

func TestCPUCapCountsChildrenAndNotSleep(t *testing.T) {
	req := Request{CPU: 200 * time.Millisecond}
	if r := shell(t, req, "(while :; do :; done) & wait"); r.Exceeded != Time || r.Signal != syscall.SIGKILL {
		t.Errorf("a loop ends with %+v", r)
	}
	if r := shell(t, req, "sleep 0.4"); !r.OK() {
		t.Errorf("a sleep ends with %+v", r)
	}
}

func TestMemoryCapCountsChildren(t *testing.T) {
	r := shell(t, Request{Memory: 20 << 20, Timeout: 20 * time.Second}, "(head -c 60000000 /dev/zero; sleep 20) | tail -c 60000000")
	if r.Exceeded != Memory {
		t.Errorf("got %+v", r.Exceeded)
	}
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	r := shell(t, Request{Output: 12}, "seq 100000")
	if string(r.Stdout) != "1\n2\n3\n00000\n" || !r.Truncated || r.OK() {
		t.Errorf("got %q", r.Stdout)
	}
}

func TestResolveSeesTheEnvironmentAndMayRefuse(t *testing.T) {
	var seen []string
	refusal := errors.New("no")
	runner := Runner{Resolve: func(argv []string) ([]string, error) { seen = argv; return nil, refusal }}
	_, err := runner.Run(t.Context(), Request{Argv: strings.Fields("prlimit --as=9 env A=1 timeout 2 llc a.ll")})
	if !errors.Is(err, refusal) || !slices.Equal(seen, strings.Fields("env A=1 llc a.ll")) || runner.Runs() != 0 {
		t.Errorf("saw %q and returned %v", seen, err)
	}
}

func TestCancelledRunIsNoResult(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := new(Runner).Run(ctx, Request{Argv: []string{"sleep", "30"}}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
