package fakegithub

import (
	"net/http"
	"net/http/cgi"
	"os/exec"
	"path/filepath"
)

// ActionRepository is where workflows find the Action.
const ActionRepository = "gpu-reduce/gpu-reduce"

// ActionDir returns the folder that is served as the Action's repository. A test may
// make it a bare git repository, and put a release's assets in its releases/download/TAG.
func (g *GitHub) ActionDir() string { return filepath.Join(g.webRoot, ActionRepository) }

// web serves what a workflow gets from the web host: git, raw files and the Action's releases.
func (g *GitHub) web() http.Handler {
	git, _ := exec.LookPath("git") // GitDir says if there is none
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + g.webRoot, "GIT_HTTP_EXPORT_ALL=1"}}
	mux := http.NewServeMux()
	mux.Handle("/"+ActionRepository+"/", backend)
	mux.Handle("GET /"+ActionRepository+"/releases/download/", http.FileServer(http.Dir(g.webRoot)))
	mux.HandleFunc("GET /"+Owner+"/"+Repo+"/raw/{branch}/{path...}", func(w http.ResponseWriter, r *http.Request) {
		content, exists := g.gitFile(r.PathValue("branch"), r.PathValue("path"))
		if !exists {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(content)
	})
	// To git the repository is private.
	mux.HandleFunc("/"+Owner+"/"+Repo+"/", func(w http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		g.mu.Lock()
		valid := g.tokens[token]
		g.mu.Unlock()
		if !valid {
			http.NotFound(w, r)
			return
		}
		backend.ServeHTTP(w, r)
	})
	return mux
}
