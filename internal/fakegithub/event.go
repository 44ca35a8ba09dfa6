package fakegithub

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// Event is a signed webhook delivery. Sending it twice is a redelivery.
type Event struct {
	Name      string
	Delivery  string
	Signature string
	Body      []byte
}

// Opened is the event of sender opening the issue as it is now.
func (i *Issue) Opened(sender string) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	return i.event("issues.opened.json", sender, nil)
}

// Label adds a label if the issue lacks it, and returns the event.
func (i *Issue) Label(sender, label string) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	if !slices.Contains(i.labels, label) {
		i.labels = append(i.labels, label)
	}
	return i.event("issues.labeled.json", sender, map[string]object{"label": {"name": label}})
}

// Comment adds a comment, and returns the event.
func (i *Issue) Comment(sender, body string) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	return i.event("issue_comment.created.json", sender, map[string]object{"comment": i.addComment(sender, body).fields()})
}

// event lays the issue's facts over one of the shared payloads. Their authors
// stay as they are, so a bot that authorises the wrong person finds a stranger.
func (i *Issue) event(file, sender string, changes map[string]object) Event {
	t := i.github.t
	template, err := os.ReadFile(testenv.Shared(t, "github", "payloads", file))
	if err != nil {
		t.Fatal(err)
	}
	var payload object
	if err := json.Unmarshal(template, &payload); err != nil {
		t.Fatal(err)
	}
	payload["installation"] = object{"id": Installation}
	if issue, ok := payload["issue"].(object); ok {
		maps.Copy(issue, i.fields())
	}
	maps.Copy(payload["sender"].(object), user(sender))
	for key, fields := range changes {
		maps.Copy(payload[key].(object), fields)
	}
	name, _, _ := strings.Cut(file, ".")
	return sign(t, name, payload)
}

func sign(t testing.TB, name string, payload object) Event {
	body, err := json.Marshal(payload)
	if err != nil {
		t.Fatal(err)
	}
	mac := hmac.New(sha256.New, []byte(WebhookSecret))
	mac.Write(body)
	return Event{Name: name, Delivery: rand.Text(), Signature: "sha256=" + hex.EncodeToString(mac.Sum(nil)), Body: body}
}

// Send delivers the event and returns the HTTP status. It may be called from any goroutine.
func (e Event) Send(t testing.TB, url string) int {
	t.Helper()
	status, err := e.Post(t.Context(), http.DefaultClient, url)
	if err != nil {
		t.Error(err)
	}
	return status
}

// Post is Send for a server that may be down.
func (e Event) Post(ctx context.Context, client *http.Client, url string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(e.Body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", e.Name)
	request.Header.Set("X-GitHub-Delivery", e.Delivery)
	request.Header.Set("X-Hub-Signature-256", e.Signature)
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection is kept
	return response.StatusCode, response.Body.Close()
}
