// Package setup registers the GitHub App through the manifest flow, in which the
// operator's browser carries our manifest to GitHub and a code back to us.
package setup

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/pages"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// permissions are the least with which the bot works.
var permissions = []pages.Permission{
	{Name: "issues", Level: "write", Purpose: "comments, reactions and labels"},
	{Name: "pull_requests", Level: "write", Purpose: "the same on pull requests"},
	{Name: "checks", Level: "write", Purpose: "the check run of a pull request"},
	{Name: "contents", Level: "read", Purpose: "the settings file, and cases in the repository or its releases"},
	{Name: "metadata", Level: "read", Purpose: "the role of whoever asks"},
}

// Flow is one registration.
type Flow struct {
	API          *url.URL
	Name         string
	Organization string // or "" for the operator's own account
	PublicURL    string // of the server that is to be
	LocalURL     string // of Handler
	// Save stores the credentials, which GitHub gives only once.
	Save func(githubapp.Credentials) error
}

type manifest struct {
	Name        string            `json:"name"`
	URL         string            `json:"url"`
	Hook        map[string]string `json:"hook_attributes"`
	RedirectURL string            `json:"redirect_url"`
	Public      bool              `json:"public"`
	Permissions map[string]string `json:"default_permissions"`
	Events      []string          `json:"default_events"`
}

func (f *Flow) manifest() string {
	m := manifest{
		Name: f.Name, URL: f.PublicURL, Hook: map[string]string{"url": f.PublicURL + "/webhook"},
		RedirectURL: f.LocalURL + "/created", Permissions: map[string]string{}, Events: webhook.Events,
	}
	for _, p := range permissions {
		m.Permissions[p.Name] = p.Level
	}
	encoded, _ := json.Marshal(m) // plain data
	return string(encoded)
}

func (f *Flow) formURL(state string) string {
	form := githubapp.WebRoot(f.API)
	form.Path, form.RawQuery = "/settings/apps/new", "state="+state
	if f.Organization != "" {
		form.Path = "/organizations/" + f.Organization + form.Path
	}
	return form.String()
}

// Handler returns the address to open, and sends the flow's end to done, which needs room for it.
// The address holds the state, so that no other user of this machine can plant an App of theirs.
func (f *Flow) Handler(done chan<- error) (start string, handler http.Handler) {
	state := rand.Text()
	var once sync.Once
	mux := http.NewServeMux()
	mux.HandleFunc("GET /"+state, func(w http.ResponseWriter, _ *http.Request) {
		pages.Setup{Name: f.Name, Action: f.formURL(state), Manifest: f.manifest(), Webhook: f.PublicURL + "/webhook", Permissions: permissions}.Write(w)
	})
	mux.HandleFunc("GET /created", func(w http.ResponseWriter, r *http.Request) {
		code := r.URL.Query().Get("code")
		if r.URL.Query().Get("state") != state || code == "" {
			http.Error(w, "This is not the answer to this setup. Open the address that gpu-reduce setup printed.", http.StatusBadRequest)
			return
		}
		once.Do(func() { done <- f.finish(context.WithoutCancel(r.Context()), w, code) })
	})
	return f.LocalURL + "/" + state, mux
}

func (f *Flow) finish(ctx context.Context, w http.ResponseWriter, code string) error {
	app, err := githubapp.Convert(ctx, f.API, code)
	if err == nil && (app.PrivateKey == "" || app.WebhookSecret == "") {
		err = errors.New("GitHub's answer lacks the key or the webhook secret; make them on the App's settings page")
	}
	if err == nil {
		err = f.Save(app)
	}
	if err != nil {
		http.Error(w, "The setup failed. The terminal says why.", http.StatusBadGateway)
		return err
	}
	pages.Setup{Name: f.Name, InstallURL: app.URL + "/installations/new"}.Write(w)
	return nil
}
