// Package bot is the GitHub App. It turns a label or a /reduce comment into a
// job for the runners, and reports on the job in one comment. It never opens
// or runs a case.
package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/desk"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/dispatch"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/redelivery"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/spare"
	"github.com/gpu-reduce/gpu-reduce/internal/redisclient"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// gitHubPatience is how long GitHub waits for the answer to a webhook.
const gitHubPatience = 10 * time.Second

// leasesPerScan makes it two minutes, by default, between searches for missed webhooks.
const leasesPerScan = 8

// Serve runs the bot until ctx ends, logging to slog's default logger. Work in
// progress stays in Redis for the next start.
func Serve(ctx context.Context, config Config) error {
	app, appErr := config.app()
	origins, originsErr := config.origins()
	if err := errors.Join(config.check(), appErr, originsErr); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }()
	queue, err := runners.Open(ctx, runners.QueueConfig{
		RedisURL: config.RedisURL, DataDir: config.DataDir, StoreURL: config.StoreURL, Retention: config.Retention, UserQuota: config.UserQuota,
	})
	if err != nil {
		return err
	}
	defer func() { _ = queue.Close() }()
	redis, err := redisclient.Connect(ctx, queue.RedisURL())
	if err != nil {
		return err
	}
	defer func() { _ = redis.Close() }()

	publicURL := config.publicURL(listener.Addr())
	lease := cmp.Or(config.Lease, ledger.DefaultLease)
	requests := ledger.New(redis, lease)
	counters := newMetrics(queue, requests)
	book, jobs := casebook.New(redis), queueJobs{queue}
	spares := &spare.Copies{Dir: filepath.Join(config.DataDir, "requests"), Ledger: requests, GitHub: app}
	dispatcher := dispatch.New(dispatch.Config{
		Ledger: requests, Queue: queue, GitHub: app, Spares: spares,
		Desk: &desk.Desk{
			GitHub: app, Origins: origins, Jobs: jobs, Memory: redisMemory{requests, book}, Book: book, Notes: book, Wake: requests.Wake,
			Budget: config.Budget, MaxBudget: config.MaxBudget,
			Links: func(key string) (result, page string) { return publicURL + resultPath(key), publicURL + pagePath(key) },
		},
		OnRetry: counters.retries.Inc,
		OnEnd:   func(outcome ledger.Outcome) { counters.requests.WithLabelValues(string(outcome)).Inc() },
	})
	web := routes{secret: config.WebhookSecret, ledger: requests, metrics: counters, accepted: dispatcher.Nudge}
	web.readiness = &readiness{ledger: requests, queue: queue, github: app}
	api, _ := url.Parse(config.GitHubURL) // which config.app has checked
	web.site = site{book, requests, jobs, config.OperatorToken, githubapp.WebRoot(api)}

	slog.Info("serving", "listen", listener.Addr().String(), "public_url", publicURL)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(ctx, listener, web.handler()) })
	group.Go(func() error {
		dispatcher.Run(ctx)
		return nil
	})
	group.Go(func() error {
		spares.Run(ctx)
		return nil
	})
	group.Go(func() error {
		scanner := redelivery.Scanner{GitHub: app, Ledger: requests, Interval: leasesPerScan * lease, OnAsk: counters.redeliveries.Inc}
		scanner.Run(ctx)
		return nil
	})
	return group.Wait()
}

// serveHTTP returns once ctx has ended and the webhooks in flight are answered.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: gitHubPatience,
		ReadTimeout:       3 * gitHubPatience, // that of GitHub Enterprise Server
		WriteTimeout:      10 * time.Minute,   // a large download on a slow line
		MaxHeaderBytes:    64 << 10,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), gitHubPatience)
	defer cancel()
	if server.Shutdown(draining) != nil {
		return server.Close()
	}
	return nil
}
