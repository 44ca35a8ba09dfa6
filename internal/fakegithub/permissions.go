package fakegithub

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
)

// A Scope is one of a workflow's permissions, such as "issues".
type Scope string

// scopesByGroup has, for the start of an operation's id, the scopes of which a write needs one.
var scopesByGroup = map[string][]Scope{
	"git": {"contents"}, "checks": {"checks"}, "issues": {"issues", "pull-requests"}, "reactions": {"issues", "pull-requests"},
}

// WorkflowToken returns a GITHUB_TOKEN that can read the repository, and write in some scopes.
func (g *GitHub) WorkflowToken(writes ...Scope) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	token := TokenPrefix + rand.Text()
	g.tokens[token], g.workflowWrites[token] = true, writes
	return token
}

func tokenOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "token ")
}

// forbids reports whether a call is beyond its token's permissions. It needs the lock held.
func (g *GitHub) forbids(operation string, r *http.Request) bool {
	writes, ofWorkflow := g.workflowWrites[tokenOf(r)]
	group, _, _ := strings.Cut(operation, "/")
	return ofWorkflow && r.Method != http.MethodGet && !slices.ContainsFunc(scopesByGroup[group], func(s Scope) bool { return slices.Contains(writes, s) })
}
