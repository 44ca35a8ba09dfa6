package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

const (
	historyKey    = keyPrefix + "history"
	historyLength = 50
	probeKey      = keyPrefix + "probe"
)

type stored struct {
	Version  string `redis:"v"`
	Record   string `redis:"record"`
	Accepted int64  `redis:"accepted"`
}

// Peek returns requests by their ids, without a lease. It leaves out those that it cannot read.
func (l *Ledger) Peek(ctx context.Context, ids []string) (map[string]Request, error) {
	requests, _, err := l.peek(ctx, ids)
	return requests, err
}

func (l *Ledger) peek(ctx context.Context, ids []string) (requests map[string]Request, accepted map[string]int64, err error) {
	replies := make([]*redis.SliceCmd, len(ids))
	_, err = l.redis.Pipelined(ctx, func(p redis.Pipeliner) error {
		for i, id := range ids {
			replies[i] = p.HMGet(ctx, requestKey(id), "v", "record", "accepted")
		}
		return nil
	})
	requests, accepted = map[string]Request{}, map[string]int64{}
	for _, reply := range replies {
		var s stored
		var request Request
		if reply.Scan(&s) == nil && s.Version == formatVersion && json.Unmarshal([]byte(s.Record), &request) == nil {
			requests[request.ID], accepted[request.ID] = request, s.Accepted
		}
	}
	return requests, accepted, err
}

// OpenBefore returns the open requests of the same issue that were accepted before this one.
func (l *Ledger) OpenBefore(ctx context.Context, request *Request) (earlier []Request, err error) {
	ids, err := l.redis.ZRange(ctx, dueKey, 0, -1).Result()
	if err != nil {
		return nil, err
	}
	open, accepted, err := l.peek(ctx, ids)
	for id, other := range open {
		if id != request.ID && other.Trigger.Issue == request.Trigger.Issue && accepted[id] <= accepted[request.ID] {
			earlier = append(earlier, other)
		}
	}
	return earlier, err
}

// An End is a line of the history. It is stored as JSON.
type End struct {
	Version string          `json:"v"`
	Request string          `json:"request"`
	Issue   githubapp.Issue `json:"issue"`
	Sender  string          `json:"sender"`
	Outcome Outcome         `json:"outcome"`
	At      time.Time       `json:"at"`
}

// AddToHistory notes a request that has just ended.
func (l *Ledger) AddToHistory(ctx context.Context, r *Request) error {
	line, _ := json.Marshal(End{formatVersion, r.ID, r.Trigger.Issue, r.Trigger.Sender, r.Outcome, time.Now()}) // plain data
	_, err := l.redis.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.LPush(ctx, historyKey, line)
		p.LTrim(ctx, historyKey, 0, historyLength-1)
		p.PExpire(ctx, historyKey, memory)
		return nil
	})
	return err
}

// History returns the latest requests to end, the newest first.
func (l *Ledger) History(ctx context.Context) (ends []End, err error) {
	lines, err := l.redis.LRange(ctx, historyKey, 0, -1).Result()
	for _, line := range lines {
		var end End
		if json.Unmarshal([]byte(line), &end) == nil && end.Version == formatVersion {
			ends = append(ends, end)
		}
	}
	return ends, err
}

// ErrFull means that Redis has reached its maxmemory.
var ErrFull = errors.New("it is full; raise its maxmemory, or cancel waiting jobs")

// CheckWrite reports why Accept could not store a request now.
func (l *Ledger) CheckWrite(ctx context.Context) error {
	err := l.redis.Set(ctx, probeKey, formatVersion, time.Minute).Err()
	if redis.HasErrorPrefix(err, "OOM") {
		return ErrFull
	}
	return err
}
