//go:build linux

package e2e

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
	"github.com/gpu-reduce/gpu-reduce/internal/testwait"
)

const label = "needs-reduction"

// anyZip is enough of an archive for tests that start no runner.
var anyZip = []byte("PK\x03\x04")

// site is one deployment.
type site struct {
	t       *testing.T
	github  *fakegithub.GitHub
	redis   *testredis.Server // nil for serve's own
	data    string
	keyFile string
	program string // the server's binary
	server  *process
	url     string
}

// newSite starts GitHub only.
func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, program: binary, github: fakegithub.Start(t), data: t.TempDir(), keyFile: filepath.Join(t.TempDir(), "app.pem")}
	check(t, os.WriteFile(s.keyFile, s.github.PrivateKey, 0o600))
	return s
}

// startSite starts GitHub, Redis and a server, but no runner.
func startSite(t *testing.T) *site {
	t.Helper()
	s := newSite(t)
	s.redis = testredis.Start(t)
	s.serve()
	return s
}

// startServer does not wait for it. Half of the settings go by each route.
func (s *site) startServer(env ...string) *process {
	args := []string{"serve", "--data", s.data, "--app-id", strconv.Itoa(fakegithub.AppID)}
	if s.redis != nil {
		args = append(args, "--redis", s.redis.URL)
	}
	return startProgram(s.t, s.program, append([]string{
		"GPU_REDUCE_WEBHOOK_SECRET=" + fakegithub.WebhookSecret,
		"GPU_REDUCE_LISTEN=127.0.0.1:0",
		"GPU_REDUCE_PRIVATE_KEY=" + s.keyFile,
		"GPU_REDUCE_GITHUB_URL=" + s.github.APIURL,
		"GPU_REDUCE_ATTACHMENT_ORIGIN=" + strings.Join(s.github.FileOrigins, ","),
	}, env...), args...)
}

func (s *site) serve(env ...string) {
	s.t.Helper()
	s.server = s.startServer(env...)
	s.url = "http://" + s.server.awaitLog(`serving listen=(\S+) `)[1]
}

func (s *site) startRunner() *process {
	return start(s.t, nil, "runner", "--redis", s.redis.URL, "--labels", "sm_90,llvm-22")
}

// send may be called from any goroutine.
func (s *site) send(event fakegithub.Event, wantStatus int) {
	s.t.Helper()
	if status := event.Send(s.t, s.url+"/webhook"); status != wantStatus {
		s.t.Errorf("the %s event got status %d, want %d", event.Name, status, wantStatus)
	}
}

func (s *site) accept(event fakegithub.Event) {
	s.t.Helper()
	s.send(event, http.StatusAccepted)
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer func() { check(t, response.Body.Close()) }()
	content, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(content)
}

// awaitMetric waits for a line of /metrics, given without the common prefix.
func (s *site) awaitMetric(line string) {
	s.t.Helper()
	testwait.Until(s.t, "/metrics has "+line, func() bool {
		_, metrics := get(s.t, s.url+"/metrics")
		return strings.Contains(metrics, "\ngpu_reduce_"+line+"\n")
	})
}

// awaitIdle waits until every accepted event has had its last effect.
func (s *site) awaitIdle() {
	s.t.Helper()
	s.awaitMetric("open_requests 0")
}

// awaitComments waits for n comments by the bot, and fails on more.
func (s *site) awaitComments(issue *fakegithub.Issue, n int) (comments []fakegithub.Comment) {
	s.t.Helper()
	testwait.Until(s.t, "the bot has commented", func() bool {
		comments = issue.BotComments()
		return len(comments) >= n
	})
	if len(comments) > n {
		s.t.Fatalf("want %d comments, got %+v", n, comments)
	}
	for _, c := range comments {
		wantNoSecret(s.t, "a comment", strings.Join(c.Versions, "\n"))
	}
	return comments
}

// finalComment waits for the end, and returns the bot's only comment.
func (s *site) finalComment(issue *fakegithub.Issue) fakegithub.Comment {
	s.t.Helper()
	s.awaitIdle()
	if len(issue.BotComments()) == 0 {
		s.t.Fatal("the bot did not comment")
	}
	return s.awaitComments(issue, 1)[0]
}

// zipped packs a folder of the shared test data.
func zipped(t *testing.T, folder string) []byte {
	t.Helper()
	return zipFiles(t, os.DirFS(testenv.Shared(t, folder)))
}

func zipFiles(t *testing.T, files fs.FS) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	check(t, writer.AddFS(files))
	check(t, writer.Close())
	return archive.Bytes()
}
