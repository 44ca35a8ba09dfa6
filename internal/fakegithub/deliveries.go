package fakegithub

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// attempt is an entry in the App's list of deliveries.
type attempt struct {
	event  Event
	at     time.Time
	status int
}

// SetWebhook says where Deliver, and a redelivery, send events.
func (g *GitHub) SetWebhook(url func() string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.webhook = url
}

// Deliver sends an event once, as GitHub does, and lists the attempt. It returns
// the status of the answer, or 0 if none came in time.
func (g *GitHub) Deliver(event Event) int {
	g.mu.Lock()
	url := g.webhook
	g.mu.Unlock()
	ctx, cancel := context.WithTimeout(g.t.Context(), 10*time.Second)
	defer cancel()
	status, _ := event.Post(ctx, http.DefaultClient, url())
	g.mu.Lock()
	defer g.mu.Unlock()
	g.attempts = append(g.attempts, attempt{event, time.Now(), status})
	return status
}

func (g *GitHub) routeDeliveries(mux *http.ServeMux) {
	g.route(mux, http.MethodGet, "/app", g.asApp(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, object{"id": AppID}) }))
	g.route(mux, http.MethodGet, "/app/hook/deliveries", g.asApp(g.listDeliveries))
	g.route(mux, http.MethodPost, "/app/hook/deliveries/{delivery_id}/attempts", g.asApp(g.redeliver))
	// Our part of the OpenAPI description lacks this call, so it goes unchecked.
	mux.HandleFunc("DELETE "+apiPrefix+"/repos/{owner}/{repo}/issues/comments/{comment_id}", func(w http.ResponseWriter, r *http.Request) {
		g.perform("issues/delete-comment", w, r, g.withToken(g.deleteComment))
	})
}

func (g *GitHub) asApp(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !g.signedByApp(r) {
			g.t.Errorf("%s is not signed by the App", r.URL)
		}
		if g.keyRejected {
			writeJSON(w, http.StatusUnauthorized, object{"message": "A JSON web token could not be decoded"})
			return
		}
		handler(w, r)
	}
}

func (g *GitHub) listDeliveries(w http.ResponseWriter, r *http.Request) {
	const pageSize = 30 // fewer than were asked for, so that paging is tested
	end, err := strconv.Atoi(r.URL.Query().Get("cursor"))
	if err != nil {
		end = len(g.attempts)
	}
	start := max(0, end-pageSize)
	if start > 0 {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?cursor=%d>; rel="next"`, r.Host, r.URL.Path, start))
	}
	listed := []object{}
	for i, a := range slices.Backward(g.attempts[start:end]) {
		listed = append(listed, object{"id": start + i + 1, "guid": a.event.Delivery, "delivered_at": a.at, "status_code": a.status, "event": a.event.Name})
	}
	writeJSON(w, http.StatusOK, listed)
}

func (g *GitHub) redeliver(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("delivery_id"))
	if id < 1 || id > len(g.attempts) {
		notFound(w)
		return
	}
	go g.Deliver(g.attempts[id-1].event)
	writeJSON(w, http.StatusAccepted, object{})
}

func (g *GitHub) deleteComment(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("comment_id"))
	if id < 1 || id > len(g.comments) || g.comments[id-1].deleted {
		notFound(w)
		return
	}
	if c := g.comments[id-1]; c.author == botLogin {
		c.deleted = true
	} else {
		g.t.Errorf("the bot deleted a comment by %s", c.author)
	}
	w.WriteHeader(http.StatusNoContent)
}

// Hold makes the next call of an operation wait, before it has any effect, until
// release is called. arrived closes when the call has come.
func (g *GitHub) Hold(operation string) (arrived <-chan struct{}, release func()) {
	return g.hold(operation, Fault{AfterActing: true, Status: http.StatusBadGateway})
}

// Delay is like Hold, but the call's reply is not lost.
func (g *GitHub) Delay(operation string) (arrived <-chan struct{}, release func()) {
	return g.hold(operation, Fault{harmless: true})
}

// Postpone answers the next call of an operation with 504. Its effect comes when apply is called, which waits for the call.
func (g *GitHub) Postpone(operation string) (apply func()) {
	late := make(chan func(), 1)
	g.Fail(operation, Fault{Status: http.StatusGatewayTimeout, late: late})
	return func() {
		effect := <-late
		g.mu.Lock()
		defer g.mu.Unlock()
		effect()
	}
}

func (g *GitHub) hold(operation string, fault Fault) (arrived <-chan struct{}, release func()) {
	came, released := make(chan struct{}), make(chan struct{})
	fault.wait = func() {
		close(came)
		select {
		case <-released:
		case <-g.t.Context().Done():
		}
	}
	g.Fail(operation, fault)
	return came, func() { close(released) }
}
