package bot

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// readyFor is how long an answer is reused. Anyone may ask, and each check is a write or a call to GitHub.
const readyFor = 2 * time.Second

// readiness says whether the server could carry a request to its end, and if not, which part is at fault.
type readiness struct {
	ledger *ledger.Ledger
	queue  *runners.Queue
	github *githubapp.App

	mu      sync.Mutex
	checked time.Time
	parts   [3]condition
}

// A condition is a line of the answer. It quotes no error, which might name a host or a path.
type condition struct {
	text   string
	failed bool
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	status, lines := http.StatusOK, []string{}
	for _, part := range r.conditions(request.Context()) {
		lines = append(lines, part.text)
		if part.failed {
			status = http.StatusServiceUnavailable
		}
	}
	reply(w, status, strings.Join(lines, "\n"))
}

func (r *readiness) conditions(ctx context.Context) [3]condition {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checked) < readyFor {
		return r.parts
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), redisPatience)
	defer cancel()
	var checking sync.WaitGroup
	for i, check := range []func(context.Context) condition{r.redis, r.store, r.key} {
		checking.Go(func() { r.parts[i] = check(ctx) })
	}
	checking.Wait()
	r.checked = time.Now()
	return r.parts
}

func (r *readiness) redis(ctx context.Context) condition {
	err := r.ledger.CheckWrite(ctx)
	if errors.Is(err, ledger.ErrFull) {
		return condition{"redis: " + err.Error(), true}
	} else if err != nil {
		slog.Warn("not ready: Redis", "error", err)
		return condition{"redis: it does not answer, or takes no writes; the log has the error", true}
	}
	return condition{text: "redis: ok"}
}

func (r *readiness) store(ctx context.Context) condition {
	if err := r.queue.CheckStore(ctx); err != nil {
		slog.Warn("not ready: the store", "error", err)
		return condition{"store: it cannot be written to; the log has the error", true}
	}
	return condition{text: "store: ok"}
}

// key lets an outage of GitHub pass, since requests can wait that out.
func (r *readiness) key(ctx context.Context) condition {
	err := r.github.CheckKey(ctx)
	if errors.Is(err, githubapp.ErrKeyRejected) {
		return condition{"github: " + err.Error(), true}
	} else if err != nil {
		return condition{text: "github: no answer, so the key is unchecked"}
	}
	return condition{text: "github: ok"}
}
