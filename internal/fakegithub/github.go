// Package fakegithub stands in for GitHub on loopback: the REST calls that the
// bot makes, the hosts that serve attachments, and the webhooks. It fails the
// test on any call that breaks GitHub's OpenAPI description or lacks the right
// credential.
package fakegithub

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/golang-jwt/jwt/v4"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// The App as it is registered with the stand-in.
const (
	AppID         = 4711
	WebhookSecret = "the-webhook-secret"
	// TokenPrefix begins every installation token.
	TokenPrefix = "ghs_"
)

// apiPrefix is none that a client would guess, so the root must be used as given.
const apiPrefix = "/rest"

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// GitHub holds one repository, that of the shared payloads. Its users are named
// after their roles: "admin", "maintain", "write", "triage", "read" and "custom",
// a role based on write. It does not know anyone else.
type GitHub struct {
	APIURL string
	// ServerURL is the web host of workflows.
	ServerURL string
	// FileOrigins are the host of attachment links, and the one they redirect to.
	FileOrigins []string
	PrivateKey  []byte

	t    testing.TB
	key  *rsa.PrivateKey
	spec *openapi3.T

	webRoot string
	gitOnce sync.Once

	mu sync.Mutex
	repository
	tokens         map[string]bool
	workflowWrites map[string][]Scope // by token
	issues         []*Issue           // issue n is at n-1
	comments       []*Comment
	files          [][]byte
	faults         map[string][]Fault
	calls          map[string]int
	webhook        func() string
	keyRejected    bool
	attempts       []attempt
}

// Start serves until the test ends.
func Start(t testing.TB) *GitHub {
	t.Helper()
	spec, err := openapi3.NewLoader().LoadFromFile(testenv.Shared(t, "github", "openapi.json"))
	if err != nil {
		t.Fatal(err)
	}
	key, err := appKey()
	if err != nil {
		t.Fatal(err)
	}
	g := &GitHub{
		PrivateKey: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		t:          t, key: key, spec: spec, webRoot: t.TempDir(), workflowWrites: map[string][]Scope{},
		tokens: map[string]bool{}, faults: map[string][]Fault{}, calls: map[string]int{},
	}
	g.APIURL, g.ServerURL = g.listen(g.api())+apiPrefix, g.listen(g.web())
	storage := g.listen(http.HandlerFunc(g.serveFile))
	g.FileOrigins = []string{g.listen(g.redirectTo(storage)), storage}
	return g
}

func (g *GitHub) listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	g.t.Cleanup(server.Close)
	return server.URL
}

// Fault is a wrong answer to one call.
type Fault struct {
	Status  int // 0 drops the connection
	Header  http.Header
	Message string
	// AfterActing carries the call out first, as when only the reply is lost.
	AfterActing bool

	wait     func()
	harmless bool          // the call succeeds after wait
	late     chan<- func() // is sent the call, to carry it out some time after the answer
}

// Fail answers the next calls of an operation with these faults. An operation
// goes by its OpenAPI id, such as "issues/create-comment", or is [Download].
func (g *GitHub) Fail(operation string, faults ...Fault) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.faults[operation] = append(g.faults[operation], faults...)
}

// Calls counts the calls of an operation so far.
func (g *GitHub) Calls(operation string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.calls[operation]
}

// RevokeTokens makes every token issued so far invalid.
func (g *GitHub) RevokeTokens() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for token := range g.tokens {
		g.tokens[token] = false
	}
}

// RejectKey says whether the App's key has been deleted.
func (g *GitHub) RejectKey(rejected bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.keyRejected = rejected
}

// perform runs handler with the lock held, unless a fault is due.
func (g *GitHub) perform(operation string, w http.ResponseWriter, r *http.Request, handler http.HandlerFunc) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.calls[operation]++
	if g.forbids(operation, r) {
		writeJSON(w, http.StatusForbidden, object{"message": "Resource not accessible by integration"})
		return
	}
	if len(g.faults[operation]) == 0 {
		handler(w, r)
		return
	}
	fault := g.faults[operation][0]
	g.faults[operation] = g.faults[operation][1:]
	if fault.wait != nil {
		g.mu.Unlock()
		fault.wait()
		g.mu.Lock()
	}
	if fault.harmless {
		handler(w, r)
		return
	}
	if fault.AfterActing {
		handler(httptest.NewRecorder(), r)
	}
	if fault.late != nil {
		fault.late <- func() { handler(httptest.NewRecorder(), r) }
	}
	if fault.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), fault.Header)
	writeJSON(w, fault.Status, object{"message": fault.Message})
}

// route serves one operation of the OpenAPI description, named as it is there.
func (g *GitHub) route(mux *http.ServeMux, method, path string, handler http.HandlerFunc) {
	item := g.spec.Paths.Value(path)
	route := &routers.Route{Spec: g.spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)}
	pattern := strings.NewReplacer("{path}", "{path...}", "/ref/{ref}", "/ref/{ref...}", "/refs/{ref}", "/refs/{ref...}", "{base}...{head}", "{basehead}").Replace(path)
	mux.HandleFunc(method+" "+apiPrefix+pattern, func(w http.ResponseWriter, r *http.Request) {
		if base, head, isRange := strings.Cut(r.PathValue("basehead"), "..."); isRange {
			r.SetPathValue("base", base)
			r.SetPathValue("head", head)
		}
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the bot was killed in mid-call
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if err := validate(route, r); err != nil {
			g.t.Errorf("%s %s breaks the OpenAPI description: %v", r.Method, r.URL, err)
			writeJSON(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed"})
			return
		}
		g.perform(route.Operation.OperationID, w, r, handler)
	})
}

func validate(route *routers.Route, r *http.Request) error {
	pathValues := map[string]string{}
	for _, parameter := range route.Operation.Parameters {
		pathValues[parameter.Value.Name] = r.PathValue(parameter.Value.Name)
	}
	return openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
		Request: r, Route: route, PathParams: pathValues,
		Options: &openapi3filter.Options{SkipSettingDefaults: true},
	})
}

func (g *GitHub) signedByApp(r *http.Request) bool {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims,
		func(*jwt.Token) (any, error) { return &g.key.PublicKey, nil }, jwt.WithValidMethods([]string{"RS256"}))
	return err == nil && claims.Issuer == strconv.Itoa(AppID)
}

// withToken guards a call on the repository.
func (g *GitHub) withToken(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		valid, issued := g.tokens[tokenOf(r)]
		if !issued || r.PathValue("owner") != Owner || r.PathValue("repo") != Repo {
			g.t.Errorf("%s %s has no token for that repository", r.Method, r.URL)
		}
		if !valid {
			writeJSON(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
			return
		}
		handler(w, r)
	}
}

// object is a JSON object.
type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the bot may have been killed
}
