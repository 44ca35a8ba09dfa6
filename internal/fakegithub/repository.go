package fakegithub

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// WebURL is the repository's address as people link it. Nothing may fetch it.
const WebURL = "https://github.invalid/" + Owner + "/" + Repo

// repository is the state behind the routes of this file and of pulls.go.
type repository struct {
	contents map[string][]byte // by REF:PATH
	assets   []asset
	checks   []*CheckRun
}

type asset struct {
	tag, name string
	file      int // in files
}

func (g *GitHub) routeRepository(mux *http.ServeMux) {
	const repo = "/repos/{owner}/{repo}"
	g.route(mux, http.MethodGet, repo+"/contents/{path}", g.withToken(g.getContent))
	g.route(mux, http.MethodGet, repo+"/releases/tags/{tag}", g.withToken(g.getRelease))
	g.route(mux, http.MethodGet, repo+"/releases/assets/{asset_id}", g.withToken(g.getAsset))
	g.route(mux, http.MethodPost, repo+"/issues/{issue_number}/labels", g.withIssue(g.addLabels))
	g.route(mux, http.MethodDelete, repo+"/issues/{issue_number}/labels/{name}", g.withIssue(removeLabel))
	g.route(mux, http.MethodPost, repo+"/issues/comments/{comment_id}/reactions", g.withToken(g.react))
	g.route(mux, http.MethodPost, "/app-manifests/{code}/conversions", g.convertManifest)
	g.routePulls(mux)
	g.routeGit(mux)
}

// Commit puts a file on a branch, "" being the default one, and returns its link.
func (g *GitHub) Commit(branch, path string, content []byte) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.contents == nil {
		g.contents = map[string][]byte{}
	}
	g.contents[branch+":"+path] = content
	return WebURL + "/blob/" + branch + "/" + path
}

func (g *GitHub) getContent(w http.ResponseWriter, r *http.Request) {
	ref, path := r.URL.Query().Get("ref"), r.PathValue("path")
	content, ok := g.contents[ref+":"+path]
	if !ok {
		content, ok = g.gitFile(ref, path)
	}
	if !ok {
		notFound(w)
		return
	}
	if !strings.Contains(r.Header.Get("Accept"), "raw") {
		g.t.Errorf("%s is not asked for raw, which limits it to 1 MB", r.URL)
	}
	_, _ = w.Write(content)
}

// Release adds an asset to a release, and returns its link.
func (g *GitHub) Release(tag, name string, content []byte) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.files = append(g.files, content)
	g.assets = append(g.assets, asset{tag, name, len(g.files)})
	return fmt.Sprintf("%s/releases/download/%s/%s", WebURL, tag, url.PathEscape(name))
}

func (g *GitHub) getRelease(w http.ResponseWriter, r *http.Request) {
	var assets []object
	for _, a := range g.assets {
		if a.tag == r.PathValue("tag") {
			assets = append(assets, object{"id": a.file, "name": a.name, "size": len(g.files[a.file-1])})
		}
	}
	if assets == nil {
		notFound(w)
		return
	}
	writeJSON(w, http.StatusOK, object{"assets": assets})
}

func (g *GitHub) getAsset(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, g.FileOrigins[1]+"/"+r.PathValue("asset_id")+"?signature=signed-for-300-seconds", http.StatusFound)
}

func (g *GitHub) decode(r *http.Request, body any) {
	if err := json.NewDecoder(r.Body).Decode(body); err != nil {
		g.t.Errorf("%s %s: %v", r.Method, r.URL, err)
	}
}

func (g *GitHub) addLabels(w http.ResponseWriter, r *http.Request, issue *Issue) {
	var added struct {
		Labels []string `json:"labels"`
	}
	g.decode(r, &added)
	issue.labels = slices.Compact(slices.Sorted(slices.Values(append(added.Labels, issue.labels...))))
	writeJSON(w, http.StatusOK, issue.fields()["labels"])
}

func removeLabel(w http.ResponseWriter, r *http.Request, issue *Issue) {
	i := slices.Index(issue.labels, r.PathValue("name"))
	if i < 0 {
		notFound(w)
		return
	}
	issue.labels = slices.Delete(issue.labels, i, i+1)
	writeJSON(w, http.StatusOK, issue.fields()["labels"])
}

// Labels returns the issue's labels.
func (i *Issue) Labels() []string {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	return slices.Clone(i.labels)
}

func (g *GitHub) react(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("comment_id"))
	if id < 1 || id > len(g.comments) || g.comments[id-1].deleted {
		notFound(w)
		return
	}
	var reaction struct {
		Content string `json:"content"`
	}
	g.decode(r, &reaction)
	g.comments[id-1].reaction = reaction.Content
	writeJSON(w, http.StatusCreated, object{"id": id, "content": reaction.Content})
}

// Reactions returns the bot's reactions, in the order of the comments.
func (i *Issue) Reactions() (reactions []string) {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	for _, c := range i.thread() {
		if c.reaction != "" {
			reactions = append(reactions, c.reaction)
		}
	}
	return reactions
}

// Edit replaces the issue's text, and returns the event.
func (i *Issue) Edit(sender, body string) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	i.body = body
	return i.event("issues.edited.json", sender, nil)
}

// ManifestCode is what the browser brings back once the App is registered.
const ManifestCode = "the-manifest-code"

func (g *GitHub) convertManifest(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("code") != ManifestCode {
		notFound(w)
		return
	}
	writeJSON(w, http.StatusCreated, object{
		"id": AppID, "html_url": "https://github.invalid/apps/gpu-reduce", "pem": string(g.PrivateKey), "webhook_secret": WebhookSecret,
	})
}
