package fakegithub

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// GitDir returns the real, bare repository behind the calls on git data. A test may push to it.
func (g *GitHub) GitDir() string {
	g.gitOnce.Do(func() {
		if err := exec.CommandContext(g.t.Context(), testenv.Tool(g.t, "git"), "init", "-q", "--bare", "-b", "main", g.gitDir()).Run(); err != nil {
			g.t.Error(err)
		}
	})
	return g.gitDir()
}

func (g *GitHub) gitDir() string { return filepath.Join(g.webRoot, Owner, Repo) }

func (g *GitHub) git(stdin []byte, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(g.t.Context(), "git", append([]string{"-c", "user.name=" + botLogin, "-c", "user.email=bot@github.invalid"}, args...)...)
	cmd.Env, cmd.Stdin = append(os.Environ(), "GIT_DIR="+g.GitDir()), bytes.NewReader(stdin)
	return cmd.Output()
}

// id runs a git command that prints an object's id, and returns "" if it fails.
func (g *GitHub) id(stdin []byte, args ...string) string {
	output, err := g.git(stdin, args...)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

func (g *GitHub) routeGit(mux *http.ServeMux) {
	const git = "/repos/{owner}/{repo}/git"
	g.route(mux, http.MethodGet, git+"/ref/{ref}", g.withToken(g.getRef))
	g.route(mux, http.MethodGet, git+"/commits/{commit_sha}", g.withToken(func(w http.ResponseWriter, r *http.Request) {
		commit := r.PathValue("commit_sha")
		writeJSON(w, http.StatusOK, object{"sha": commit, "tree": object{"sha": g.id(nil, "rev-parse", commit+"^{tree}")}})
	}))
	g.route(mux, http.MethodPost, git+"/blobs", g.withToken(g.createBlob))
	g.route(mux, http.MethodPost, git+"/trees", g.withToken(g.createTree))
	g.route(mux, http.MethodPost, git+"/commits", g.withToken(g.createCommit))
	g.route(mux, http.MethodPost, git+"/refs", g.withToken(g.moveRef))
	g.route(mux, http.MethodPatch, git+"/refs/{ref}", g.withToken(g.moveRef))
}

func (g *GitHub) tip(ref string) string {
	if _, err := os.Stat(g.gitDir()); err != nil {
		return ""
	}
	return g.id(nil, "rev-parse", "--verify", "-q", ref)
}

func (g *GitHub) getRef(w http.ResponseWriter, r *http.Request) {
	tip := g.tip("refs/" + r.PathValue("ref"))
	if tip == "" {
		notFound(w)
		return
	}
	writeJSON(w, http.StatusOK, object{"object": object{"sha": tip}})
}

// gitFile returns a file of a commit or a branch, if there is one.
func (g *GitHub) gitFile(ref, path string) (content []byte, exists bool) {
	if g.tip(ref) == "" {
		return nil, false
	}
	content, err := g.git(nil, "cat-file", "blob", ref+":"+path)
	return content, err == nil
}

func created(w http.ResponseWriter, id string) {
	if id == "" {
		writeJSON(w, http.StatusUnprocessableEntity, object{"message": "Invalid object"})
		return
	}
	writeJSON(w, http.StatusCreated, object{"sha": id})
}

func (g *GitHub) createBlob(w http.ResponseWriter, r *http.Request) {
	var blob struct{ Content, Encoding string }
	g.decode(r, &blob)
	content, err := base64.StdEncoding.DecodeString(blob.Content)
	if err != nil || blob.Encoding != "base64" {
		g.t.Errorf("a blob is not in base64: %v", err)
	}
	created(w, g.id(content, "hash-object", "-w", "--stdin"))
}

func (g *GitHub) createTree(w http.ResponseWriter, r *http.Request) {
	var tree struct {
		Base string `json:"base_tree"`
		Tree []struct{ Mode, SHA, Path string }
	}
	g.decode(r, &tree)
	if tree.Base == "" {
		tree.Base = "--empty"
	}
	var entries []byte
	for _, e := range tree.Tree {
		entries = fmt.Appendf(entries, "%s %s\t%s\n", e.Mode, e.SHA, e.Path)
	}
	g.id(nil, "read-tree", tree.Base)
	g.id(entries, "update-index", "--add", "--index-info")
	created(w, g.id(nil, "write-tree"))
}

func (g *GitHub) createCommit(w http.ResponseWriter, r *http.Request) {
	var commit struct {
		Message, Tree string
		Parents       []string
	}
	g.decode(r, &commit)
	args := []string{"commit-tree", commit.Tree}
	for _, parent := range commit.Parents {
		args = append(args, "-p", parent)
	}
	created(w, g.id([]byte(commit.Message), args...))
}

// moveRef creates a branch that does not exist, or moves one forward.
func (g *GitHub) moveRef(w http.ResponseWriter, r *http.Request) {
	var move struct {
		Ref, SHA string
		Force    bool
	}
	g.decode(r, &move)
	if move.Force {
		g.t.Errorf("%s is forced", r.URL)
	}
	creates := r.Method == http.MethodPost
	if !creates {
		move.Ref = "refs/" + r.PathValue("ref")
	}
	tip := g.tip(move.Ref)
	if creates != (tip == "") || !creates && g.id(nil, "merge-base", tip, move.SHA) != tip {
		writeJSON(w, http.StatusUnprocessableEntity, object{"message": "Update is not a fast forward"})
		return
	}
	g.id(nil, "update-ref", move.Ref, move.SHA)
	writeJSON(w, http.StatusOK, object{"ref": move.Ref, "object": object{"sha": move.SHA}})
}
