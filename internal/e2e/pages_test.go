//go:build linux

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"image/color"
	"image/png"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/fakegithub"
	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testredis"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// The colours of the light theme.
var (
	accentColor = color.RGBA{0x0b, 0x5f, 0xc4, 0xff}
	siteColor   = color.RGBA{0xfd, 0xe3, 0xe1, 0xff}
	causeColor  = color.RGBA{0xff, 0xf3, 0xcf, 0xff}
)

// browse loads a page in Chromium, and returns its DOM and how many pixels have each colour.
// With GPU_REDUCE_SCREENSHOTS set to a folder, the picture stays there.
func browse(t *testing.T, name, url string) (dom string, pixels map[color.Color]int) {
	t.Helper()
	return browseAt(t, name, url, 1200)
}

func browseAt(t *testing.T, name, url string, width int) (dom string, pixels map[color.Color]int) {
	t.Helper()
	picture := filepath.Join(cmp.Or(os.Getenv("GPU_REDUCE_SCREENSHOTS"), t.TempDir()), name+".png")
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(),
		fmt.Sprintf("--window-size=%d,2400", width), "--screenshot=" + picture, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	output, err := exec.CommandContext(t.Context(), testenv.Tool(t, "chromium"), append(args, url)...).Output()
	check(t, err)
	screenshot, err := png.Decode(strings.NewReader(textOf(t, picture)))
	check(t, err)
	pixels = map[color.Color]int{}
	for y := range screenshot.Bounds().Dy() {
		for x := range screenshot.Bounds().Dx() {
			pixels[color.RGBAModel.Convert(screenshot.At(x, y))]++
		}
	}
	return string(output), pixels
}

func (s *site) pageOf(comment string) string {
	s.t.Helper()
	link := regexp.MustCompile(`\[Job page\]\((.*?)\)`).FindStringSubmatch(comment)
	if link == nil {
		s.t.Fatalf("the comment links no page:\n%s", comment)
	}
	return link[1]
}

func (s *site) reportOf(comment string) (report reducer.Report) {
	s.t.Helper()
	_, body := get(s.t, s.pageOf(comment)+"report.json")
	check(s.t, json.Unmarshal([]byte(body), &report))
	return report
}

func wantStatus(t *testing.T, url string, want int) {
	t.Helper()
	if status, body := get(t, url); status != want {
		t.Errorf("%s answers %d, want %d: %.200s", url, status, want, body)
	}
}

func TestPagesInABrowser(t *testing.T) {
	s := newSite(t)
	s.redis = testredis.Start(t)
	s.serve("GPU_REDUCE_OPERATOR_TOKEN=open-sesame")
	issue := s.github.NewIssue(s.github.Upload("<img src=x>.zip", zipped(t, xsLookup)))
	s.accept(issue.Label("triage", label))
	page := s.pageOf(s.awaitComments(issue, 1)[0].Body())
	_, queued := get(t, page)
	wantContains(t, queued, "Waiting for a runner", `http-equiv="refresh"`)
	s.startRunner()
	s.finalComment(issue)

	dom, pixels := browse(t, "job", page)
	wantContains(t, dom, "<code>kernel.cu:63</code> reads 8 bytes", "&lt;img src=x&gt;.zip", `href="reduced.zip"`,
		"Threads over time: 4,096 to 1", `<tr id="kernel.cu:63" class="site">`, `href="#kernel.cu:63"`, `class="cause"`, "define ")
	if strings.Contains(dom, "<img") || strings.Contains(dom, "refresh") {
		t.Errorf("the page is:\n%s", dom)
	}
	for _, c := range []color.Color{accentColor, siteColor, causeColor} { // the plot, and both kinds of marked line
		if pixels[c] < 500 {
			t.Errorf("only %d pixels are %v", pixels[c], c)
		}
	}
	wantStatus(t, page+"reduced.zip", http.StatusOK)
	for _, file := range []string{"", "report.json"} {
		wantStatus(t, s.url+"/results/"+strings.Repeat("A", 26)+"/"+file, http.StatusNotFound)
	}

	waiting := s.issueWithCase()
	s.accept(waiting.Comment("write", "/reduce gpu=gfx942"))
	s.awaitComments(waiting, 1)
	as := func(token string) string {
		return strings.Replace(s.url, "://", "://operator:"+token+"@", 1) + "/status"
	}
	wantStatus(t, s.url+"/status", http.StatusUnauthorized)
	wantStatus(t, as("guess"), http.StatusUnauthorized)
	dom, _ = browse(t, "status", as("open-sesame"))
	wantContains(t, dom, "1 queued, 0 running", fakegithub.Owner+"/"+fakegithub.Repo, "gfx942", "no runner can take it", "sm_90, llvm-22")
	queue, history, _ := strings.Cut(dom, `id="history"`)
	wantContains(t, queue, `/issues/2">Codertocat/Hello-World#2</a>`)
	wantContains(t, history, `/issues/1">Codertocat/Hello-World#1</a>`, `class="state reduced"`)

	// What is wider than a phone would push the red mark at the end of its line out of the picture.
	_, onPhone := browseAt(t, "status-phone", as("open-sesame"), 360)
	if onPhone[siteColor] < 1000 {
		t.Errorf("only %d pixels of the job's state are in sight", onPhone[siteColor])
	}
}

func TestOperatorsPageIsOffWithoutAToken(t *testing.T) {
	s := startSite(t)
	wantStatus(t, strings.Replace(s.url, "://", "://operator:@", 1)+"/status", http.StatusNotFound)
}

func TestSetupCreatesAnAppThatTheServerRunsAs(t *testing.T) {
	s := newSite(t)
	dir := t.TempDir()
	args := []string{"setup", "--public-url", "https://bot.invalid/", "--org", "lab", "--github-url", s.github.APIURL, "-o", dir}
	setup := start(t, nil, args...)
	address := setup.awaitLog(`(http://127\.0\.0\.1:\d+)/(\w+)\n`)
	dom, _ := browse(t, "setup", address[0][:len(address[0])-1])
	wantContains(t, html.UnescapeString(dom), "/organizations/lab/settings/apps/new?state="+address[2],
		`"hook_attributes":{"url":"https://bot.invalid/webhook"}`, `"redirect_url":"`+address[1]+`/created"`, `"public":false`,
		`"default_permissions":{"checks":"write","contents":"read","issues":"write","metadata":"read","pull_requests":"write"}`)

	created := address[1] + "/created?code=" + fakegithub.ManifestCode + "&state="
	wantStatus(t, created+"guess", http.StatusBadRequest)
	_, page := get(t, created+address[2])
	wantContains(t, page, "/apps/gpu-reduce/installations/new")
	if info, err := os.Stat(filepath.Join(dir, "app.pem")); setup.wait() != 0 || err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the key is %v, %v", info, err)
	}
	again := start(t, nil, args...)
	again.awaitLog("app.pem exists already")

	s.redis = testredis.Start(t)
	server := start(t, strings.Fields(textOf(t, dir, "gpu-reduce.env")), "serve", "--data", s.data, "--redis", s.redis.URL, "--listen", "127.0.0.1:0")
	s.url = "http://" + server.awaitLog(`serving listen=(\S+) `)[1]
	wantContains(t, s.say(s.github.NewIssue(""), "triage", "/reduce help"), "/reduce cancel")
}
