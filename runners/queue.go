package runners

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/internal/redisclient"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/local"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/queue"
	"github.com/gpu-reduce/gpu-reduce/runners/internal/store"
)

// QueueConfig configures [Open].
type QueueConfig struct {
	// RedisURL may be empty. The queue then runs its own redis-server and one
	// runner, for which the current executable must be the gpu-reduce command.
	RedisURL string
	// DataDir holds the reduced cases, and the files of a Redis of our own.
	DataDir string
	// UserQuota is how many groups of unfinished jobs one user may have; 0 is no limit.
	UserQuota int
	// StoreURL, if set, names an S3 bucket that holds the reduced cases instead.
	StoreURL string
	// Retention is how long a reduced case is kept; 0 is for ever.
	Retention time.Duration
}

// Queue is a server's end of the job queue. It is safe for concurrent use.
type Queue struct {
	redisURL              string
	redis                 redis.UniversalClient
	jobs                  *queue.Queue
	results               store.Store
	quota                 int
	stopLocal, stopUpkeep func()
}

// Open connects to the queue. ctx bounds only the opening; call Close.
func Open(ctx context.Context, config QueueConfig) (*Queue, error) {
	results, err := config.openStore(ctx)
	if err != nil {
		return nil, err
	}
	stopLocal := func() {}
	if config.RedisURL == "" {
		services, err := local.Start(ctx, config.DataDir, slog.Default())
		if err != nil {
			return nil, err
		}
		config.RedisURL, stopLocal = services.RedisURL, services.Stop
	}
	client, err := redisclient.Connect(ctx, config.RedisURL)
	if err != nil {
		stopLocal()
		return nil, err
	}
	for _, risk := range redisclient.DurabilityRisks(ctx, client) {
		slog.Warn("Redis may lose accepted jobs: " + risk)
	}
	q := &Queue{redisURL: config.RedisURL, redis: client, jobs: queue.New(client), results: results, quota: config.UserQuota, stopLocal: stopLocal}
	q.stopUpkeep = q.startUpkeep(config.Retention)
	return q, nil
}

func (c QueueConfig) openStore(ctx context.Context) (store.Store, error) {
	if c.StoreURL != "" {
		return store.NewS3(ctx, c.StoreURL)
	}
	return store.NewFolder(filepath.Join(c.DataDir, "results"))
}

// Close disconnects, and stops the processes that Open started.
func (q *Queue) Close() error {
	defer q.stopLocal()
	defer q.stopUpkeep() // after Redis, which may be holding it up
	return q.redis.Close()
}

// RedisURL names the queue's Redis, for a server that keeps its own records
// beside the jobs. Keys that begin "{gpu-reduce:queue}" are taken.
func (q *Queue) RedisURL() string { return q.redisURL }

// Submit queues a job, or returns a [*RefusedError]. Submitting the same ID again changes nothing.
func (q *Queue) Submit(ctx context.Context, job Job) error { return q.jobs.Submit(ctx, job, q.quota) }

// Cancel ends a job at once, unless it has ended or does not exist.
func (q *Queue) Cancel(ctx context.Context, id string) error { return q.jobs.Cancel(ctx, id) }

// Status reports on a submitted job. One that Redis no longer has is Failed.
func (q *Queue) Status(ctx context.Context, id string) (Status, error) {
	status, err := q.jobs.Status(ctx, id)
	if errors.Is(err, queue.ErrNoJob) {
		return Status{State: Failed, Message: "the job is no longer in the queue", Lost: true}, nil
	}
	return status, err
}

// Progress returns up to a few hundred samples of a job's size, oldest first.
func (q *Queue) Progress(ctx context.Context, id string) ([]Sample, error) {
	return q.jobs.Progress(ctx, id)
}

// Runners lists the live runners, with their labels and toolchains.
func (q *Queue) Runners(ctx context.Context) ([]Runner, error) { return q.jobs.Runners(ctx) }

// Unfinished lists up to limit of the oldest unfinished jobs.
func (q *Queue) Unfinished(ctx context.Context, limit int) ([]Summary, error) {
	return q.jobs.Unfinished(ctx, limit)
}

// Watch calls changed with the ID of each job that is queued, starts or ends,
// until ctx ends. It can miss a change, so also ask for the Status now and then.
func (q *Queue) Watch(ctx context.Context, changed func(id string)) { q.jobs.Watch(ctx, changed) }

// Collect moves a Reduced job's archive out of Redis into the store, under
// a key of 16 to 64 letters and digits. Collecting again changes nothing.
func (q *Queue) Collect(ctx context.Context, id, key string) error {
	return q.jobs.MoveArchive(ctx, id, func(archive []byte) error { return q.results.Put(ctx, key, archive) })
}

// Uncollected returns a Reduced job's archive while Redis still has it, or else nil.
func (q *Queue) Uncollected(ctx context.Context, id string) ([]byte, error) {
	return q.jobs.Archive(ctx, id)
}

// CheckStore reports why Collect could not store an archive now.
func (q *Queue) CheckStore(ctx context.Context) error { return q.results.Check(ctx) }

// OpenResult returns the archive collected under key, or an error that is
// [io/fs.ErrNotExist]. The key may come from a stranger.
func (q *Queue) OpenResult(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	return q.results.Open(ctx, key)
}

// Load counts jobs and live runners.
func (q *Queue) Load(ctx context.Context) (Load, error) {
	return q.jobs.Load(ctx)
}
