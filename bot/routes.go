package bot

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// redisPatience lets an answer reach GitHub in time even if Redis hangs.
const redisPatience = gitHubPatience / 2

// resultPath ends in the file name that the report's replay command uses.
func resultPath(key string) string { return "/results/" + key + "/reduced.zip" }

type routes struct {
	secret    string
	ledger    *ledger.Ledger
	readiness *readiness
	metrics   *metrics
	accepted  func()
	site      site
}

func (s routes) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /webhook", s.webhook)
	mux.HandleFunc("GET /healthz", s.health)
	mux.Handle("GET /readyz", s.readiness)
	mux.Handle("GET /metrics", s.metrics.handler())
	mux.HandleFunc("GET "+resultPath("{key}"), s.result)
	s.site.register(mux)
	return mux
}

// receipt is the answer to a delivery. Its text shows in the App's settings on GitHub.
type receipt struct {
	status int
	result string // a metric label
	text   string
}

func (s routes) webhook(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	answer := s.receive(r)
	s.metrics.latency.Observe(time.Since(start).Seconds())
	s.metrics.webhooks.WithLabelValues(answer.result).Inc()
	reply(w, answer.status, answer.text)
}

func (s routes) receive(r *http.Request) receipt {
	body, err := webhook.ReadSigned(r, s.secret)
	switch {
	case errors.Is(err, webhook.ErrSignature):
		return receipt{http.StatusUnauthorized, "bad-signature", err.Error()}
	case errors.Is(err, webhook.ErrTooLarge):
		return receipt{http.StatusRequestEntityTooLarge, "malformed", err.Error()}
	case errors.Is(err, webhook.ErrBusy):
		return receipt{http.StatusServiceUnavailable, "unavailable", err.Error()}
	case err != nil: // not 400, which would keep it from being redelivered
		return receipt{http.StatusRequestTimeout, "malformed", "the body could not be read"}
	}
	trigger, err := webhook.Parse(r.Header.Get("X-GitHub-Event"), body)
	if err != nil {
		return receipt{http.StatusBadRequest, "malformed", err.Error()}
	}
	if trigger == nil {
		return receipt{http.StatusOK, "ignored", "nothing to do"}
	}
	delivery := r.Header.Get("X-GitHub-Delivery")
	if delivery == "" {
		return receipt{http.StatusBadRequest, "malformed", "X-GitHub-Delivery is missing"}
	}

	ctx, cancel := context.WithTimeout(r.Context(), redisPatience)
	defer cancel()
	id, isNew, err := s.ledger.Accept(ctx, delivery, *trigger)
	if err != nil {
		slog.Error("cannot store a webhook; GitHub will be asked for it again", "delivery", delivery, "error", err)
		return receipt{http.StatusServiceUnavailable, "unavailable", "the event could not be stored; redeliver it"}
	}
	if !isNew {
		return receipt{http.StatusOK, "redelivered", "already accepted as " + id}
	}
	slog.Info("webhook accepted", "job", id, "issue", trigger.Issue.String(), "delivery", delivery, "trigger", trigger.Kind)
	s.accepted()
	return receipt{http.StatusAccepted, "accepted", "accepted as " + id}
}

func (s routes) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), redisPatience)
	defer cancel()
	if _, err := s.ledger.Open(ctx); err != nil {
		reply(w, http.StatusServiceUnavailable, "Redis does not answer")
		return
	}
	reply(w, http.StatusOK, "ok")
}

func (s routes) result(w http.ResponseWriter, r *http.Request) {
	archive, err := s.site.openResult(r.Context(), r.PathValue("key"))
	if errors.Is(err, fs.ErrNotExist) {
		http.NotFound(w, r)
		return
	}
	if err != nil {
		slog.Error("cannot read a result", "error", err)
		reply(w, http.StatusInternalServerError, "the file cannot be read")
		return
	}
	defer func() { _ = archive.Close() }()
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "private")
	http.ServeContent(w, r, "", time.Time{}, archive)
}

func reply(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text+"\n")
}
