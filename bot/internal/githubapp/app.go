// Package githubapp makes the bot's REST calls as a GitHub App. It is the only
// package that holds the App's key or a token.
package githubapp

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v60/github"
	tokenapi "github.com/google/go-github/v88/github" // the version in ghinstallation's own API
)

const (
	callTimeout  = 30 * time.Second
	maxRedirects = 5
)

// Issue names an issue or a pull request, and the installation that reaches it.
// It is stored as JSON.
type Issue struct {
	Installation int64  `json:"installation"`
	RepoID       int64  `json:"repo_id"`
	Owner        string `json:"owner"`
	Repo         string `json:"repo"`
	Number       int    `json:"number"`
}

func (i Issue) String() string { return fmt.Sprintf("%s/%s#%d", i.Owner, i.Repo, i.Number) }

// App is safe for concurrent use.
type App struct {
	root *url.URL
	id   int64
	key  []byte
	// fixed is set instead of id and key by WithToken.
	fixed http.RoundTripper

	mu     sync.Mutex
	limits map[int64]*rateLimiter // by installation, which is how GitHub counts
	tokens map[tokenScope]*ghinstallation.Transport
}

type tokenScope struct{ installation, repo int64 }

// New checks the key, which is in PEM form. root is the REST root, used as given.
func New(root *url.URL, id int64, key []byte) (*App, error) {
	if _, err := ghinstallation.NewAppsTransport(nil, id, key); err != nil {
		return nil, fmt.Errorf("the private key is not the .pem file from the App's settings page: %w", err)
	}
	return &App{
		root: withSlash(root), id: id, key: key,
		limits: map[int64]*rateLimiter{}, tokens: map[tokenScope]*ghinstallation.Transport{},
	}, nil
}

// call runs calls with a client for the issue's repository.
func (a *App) call(issue Issue, calls func(*github.Client) error) error {
	scope := tokenScope{issue.Installation, issue.RepoID}
	transport, err := a.transport(scope)
	if err != nil {
		return err
	}
	// A new client remembers no rate limits, which leaves them all to rateLimiter.
	client := github.NewClient(&http.Client{Transport: deadline{transport, callTimeout}, CheckRedirect: a.checkRedirect})
	client.BaseURL, client.UserAgent = a.root, "gpu-reduce"
	err = calls(client)

	if exchange, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && exchange.Response != nil {
		_ = exchange.Response.Body.Close() // ghinstallation leaves that to us
	}
	if statusOf(err) == http.StatusUnauthorized { // the token was revoked
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.tokens, scope)
	}
	return err
}

func (a *App) transport(scope tokenScope) (http.RoundTripper, error) {
	if a.fixed != nil {
		return a.fixed, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if transport := a.tokens[scope]; transport != nil {
		return transport, nil
	}
	if a.limits[scope.installation] == nil {
		a.limits[scope.installation] = &rateLimiter{next: connections, now: time.Now}
	}
	transport, err := ghinstallation.New(a.limits[scope.installation], a.id, scope.installation, a.key)
	if err != nil {
		return nil, err
	}
	transport.BaseURL = a.root.String()
	// Narrowing also spares us the body "null", which the API's schema forbids.
	transport.InstallationTokenOptions = &tokenapi.InstallationTokenOptions{RepositoryIDs: []int64{scope.repo}}
	a.tokens[scope] = transport
	return transport, nil
}

var errRedirect = errors.New("refused a redirect from the GitHub API")

// checkRedirect follows a renamed repository but never leaves the API's origin,
// because the transport adds the token to every request. Nor does it let a 301
// turn a write into a GET that would pass for success.
func (a *App) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if next.URL.Scheme != a.root.Scheme || next.URL.Host != a.root.Host ||
		next.Method != earlier[0].Method || len(earlier) > maxRedirects {
		return errRedirect
	}
	return nil
}

// statusOf returns the HTTP status behind a failed call or token exchange, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok && refusal.Response != nil {
		return refusal.Response.StatusCode
	}
	if exchange, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && exchange.Response != nil {
		return exchange.Response.StatusCode
	}
	return 0
}

// isNotFound is not fooled by a 404 from the token exchange.
func isNotFound(err error) bool {
	_, fromCall := errors.AsType[*github.ErrorResponse](err)
	return fromCall && statusOf(err) == http.StatusNotFound
}

// IsRefusal reports whether GitHub gave an answer that a retry will not change,
// as for a deleted issue or a removed App. A 401 is not one: it comes from a
// stale token, or from a key or clock that the operator can put right.
func IsRefusal(err error) bool {
	switch statusOf(err) {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusUnprocessableEntity:
		return true
	}
	return errors.Is(err, errRedirect)
}

// IsInvalid reports whether GitHub has refused a call for its content.
func IsInvalid(err error) bool { return statusOf(err) == http.StatusUnprocessableEntity }

// WebRoot returns the web host that goes with an API's: api.github.com, api.NAME.ghe.com or HOST/api/v3.
func WebRoot(api *url.URL) url.URL {
	root := url.URL{Scheme: api.Scheme, Host: api.Host}
	if strings.Trim(api.Path, "/") == "" {
		root.Host = strings.TrimPrefix(root.Host, "api.")
	}
	return root
}
