// Package pages renders the server's HTML: a job's page, and the operator's.
// They have no scripts, and refresh themselves while something is going on.
package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

var (
	//go:embed *.html
	templateFiles embed.FS

	templates = template.Must(look.Templates().Funcs(template.FuncMap{
		"join": strings.Join,
		"age":  humanize.Time,
	}).ParseFS(templateFiles, "*.html"))

	policy = func() string {
		digest := sha256.Sum256([]byte(look.Style))
		return "default-src 'none'; frame-ancestors 'none'; base-uri 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
	}()
)

func render(w http.ResponseWriter, name string, view any) {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, view); err != nil {
		slog.Error("cannot render a page", "error", err)
		http.Error(w, "the page cannot be shown", http.StatusInternalServerError)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer") // the address is the secret
	header.Set("X-Robots-Tag", "noindex")
	header.Set("Cache-Control", "no-store")
	_, _ = page.WriteTo(w)
}

// Status is what the operator's page shows.
type Status struct {
	Load    runners.Load
	Jobs    []Unfinished
	Runners []runners.Runner
	History []Ended
}

// Issue names an issue, or without a URL just its repository.
type Issue struct{ Name, URL string }

// Unfinished is a job that waits or runs.
type Unfinished struct {
	runners.Summary
	Issue Issue
}

// Ended is a request that has ended.
type Ended struct {
	ID, User, Outcome string
	Issue             Issue
	At                time.Time
}

// Takeable reports whether any live runner has the labels.
func (s Status) Takeable(needs []string) bool {
	return slices.ContainsFunc(s.Runners, func(r runners.Runner) bool { return r.Offers(needs) })
}

// Write answers with the page.
func (s Status) Write(w http.ResponseWriter) { render(w, "status.html", s) }

// Setup is the page of "gpu-reduce setup": the form, or with InstallURL its end.
type Setup struct {
	Name, Action, Manifest, Webhook string
	Permissions                     []Permission
	InstallURL                      string
}

// Permission is one that the App asks for.
type Permission struct{ Name, Level, Purpose string }

// Write answers with the page.
func (s Setup) Write(w http.ResponseWriter) { render(w, "setup.html", s) }
