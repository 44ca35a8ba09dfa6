package bot

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// queueJobs is the server's desk.Jobs.
type queueJobs struct{ *runners.Queue }

// storePatience bounds how long a store that hangs can hold a report back.
const storePatience = 20 * time.Second

func (q queueJobs) Publish(ctx context.Context, id, key string) (archive []byte, stored bool, err error) {
	archive, err = q.Uncollected(ctx, id)
	if err != nil {
		return nil, false, err
	} else if archive == nil {
		archive, err = q.archive(ctx, id, key)
		return archive, err == nil, err
	}
	storing, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	if err := q.Collect(storing, id, key); err != nil {
		slog.Error("cannot store a reduced case; it is served from Redis until that works", "job", id, "error", err)
		return archive, false, nil
	}
	return archive, true, nil
}

// open returns a job's reduced case from wherever it is.
func (q queueJobs) open(ctx context.Context, id, key string) (io.ReadSeekCloser, error) {
	// Redis comes first, as it drops a case only once the store has it.
	if archive, _ := q.Uncollected(ctx, id); archive != nil {
		return inMemory{bytes.NewReader(archive)}, nil
	}
	return q.OpenResult(ctx, key)
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func (q queueJobs) archive(ctx context.Context, id, key string) ([]byte, error) {
	file, err := q.open(ctx, id, key)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(file)
}

// redisMemory is the server's desk.Memory.
type redisMemory struct {
	*ledger.Ledger
	*casebook.Book
}
