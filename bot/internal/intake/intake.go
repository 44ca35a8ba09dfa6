// Package intake gathers what an issue offers: what was pasted, attached and
// linked, and what was said about it. It goes by names and first bytes. Which of
// it is the case is for the sandboxed reducer to find out.
package intake

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

// The limits on what is taken from one thread.
const (
	MaxFiles = 32
	// MaxBytes is the most that GitHub's contents API gives.
	MaxBytes = 100 << 20
	// maxTextBytes is of the comments, of which the oldest are left out.
	maxTextBytes = 2 << 20
)

// Repository fetches the files that need the App's token.
type Repository interface {
	File(ctx context.Context, in githubapp.Issue, ref, path string, limit int64) ([]byte, error)
	ReleaseAsset(ctx context.Context, in githubapp.Issue, tag, name string, limit int64) (content []byte, redirect string, err error)
}

// Finder reads one issue.
type Finder struct {
	Issue      githubapp.Issue
	Origins    attachment.Origins
	Repository Repository
}

// Text is an issue as GitHub has it.
type Text struct {
	Title, Body string
	Comments    []string // oldest first
	Asking      string   // the comment with the /reduce line, if any, which Comments leaves out
}

// MayHoldInput is a cheap test of whether a new post could complete a case.
func MayHoldInput(body string) bool {
	return strings.Contains(body, "://") || strings.ContainsAny(body, "`~") || thread.InProse(body) != nil || thread.Sniff(body) != ""
}

// A Survey is a thread before its links are followed.
type Survey struct {
	posts  []*post // the issue first
	unread []Unread
}

type post struct {
	thread.Post
	links []link
}

// Survey reads the text of a thread.
func (f Finder) Survey(text Text) Survey {
	first, room := len(text.Comments), maxTextBytes
	for ; first > 0 && len(text.Comments[first-1]) <= room; first-- {
		room -= len(text.Comments[first-1])
	}
	bodies := append([]string{text.Body}, text.Comments[first:]...)
	if text.Asking != "" {
		bodies = append(bodies, text.Asking)
	}
	var s Survey
	for i, body := range bodies {
		links, unread := f.links(body)
		s.posts, s.unread = append(s.posts, &post{readPost(body, i == 0), links}), append(s.unread, unread...)
	}
	s.posts[0].Prose += "\n" + text.Title // last, as it is vaguer than what the body quotes
	s.posts[len(s.posts)-1].Asks = text.Asking != ""

	// A piece belongs to the post that asks for it, or else to the first that had it.
	seen := map[string]bool{}
	asksFirst := s.posts
	if last := len(s.posts) - 1; text.Asking != "" {
		asksFirst = slices.Concat(s.posts[last:], s.posts[:last])
	}
	for _, p := range asksFirst {
		p.links = slices.DeleteFunc(p.links, func(l link) bool { return repeats(seen, l.url) })
		p.Files = slices.DeleteFunc(p.Files, func(f thread.File) bool { return repeats(seen, keyOf(f)) })
		p.numberUnnamed()
	}
	s.unread = slices.DeleteFunc(s.unread, func(u Unread) bool { return repeats(seen, u.Name) })
	return s
}

func repeats(seen map[string]bool, piece string) bool {
	defer func() { seen[piece] = true }()
	return seen[piece]
}

func keyOf(pasted thread.File) string { return fmt.Sprintf("%x", sha256.Sum256(pasted.Content)) }

func (p *post) numberUnnamed() {
	counts := map[string]int{}
	for i, file := range p.Files {
		counts[file.Name]++
		if extension := path.Ext(file.Name); counts[file.Name] > 1 {
			p.Files[i].Name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(file.Name, extension), counts[file.Name], extension)
		}
	}
}

// Only leaves the pieces of an earlier [Case.Key], and reports whether the thread still has its links.
func (s Survey) Only(key string) bool {
	pieces := strings.Fields(key)
	found := 0
	for _, p := range s.posts {
		p.links = slices.DeleteFunc(p.links, func(l link) bool { return !slices.Contains(pieces, l.url) })
		p.Files = slices.DeleteFunc(p.Files, func(f thread.File) bool { return !slices.Contains(pieces, keyOf(f)) })
		found += len(p.links)
	}
	return found == strings.Count(key, "://")
}

// Unread is a link that may lead to a case, and was not followed. It is stored as JSON.
type Unread struct {
	Name string `json:"name"` // untrusted
	Why  Reason `json:"why"`
	// Problem is that of a download that Failed.
	Problem attachment.Problem `json:"problem,omitempty"`
}

// A Reason is why a link was not followed.
type Reason string

// The reasons.
const (
	OtherHost          Reason = "other-host"
	ExplorerNotAllowed Reason = "explorer-not-allowed"
	NotAShortLink      Reason = "not-a-short-link"
	NoCompiler         Reason = "no-compiler" // of ours, in what Compiler Explorer has stored
	TooMany            Reason = "too-many"
	Failed             Reason = "failed"
)
