// Package ledger keeps the bot's requests in Redis, with the time at which each
// next needs attention. A server works on a request under a short lease, so one
// that dies leaves nothing undone and two never write the same comment at once.
package ledger

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/webhook"
)

// DefaultLease is how long a silent server keeps a request.
const DefaultLease = 15 * time.Second

const (
	// formatVersion is stored in field "v" of every hash. Adding a field keeps
	// the version; changing the meaning of one raises it.
	formatVersion = "1"
	// memory outlasts the 7 days in which GitHub Enterprise can redeliver an event.
	memory = 8 * 24 * time.Hour
	// recent is how far apart the events of one labelling may come: two searches for missed webhooks, and a margin.
	recent = 5 * time.Minute

	// The hash tag puts all keys in one cluster slot, as scripts require.
	keyPrefix = "{gpu-reduce:bot}:"
	dueKey    = keyPrefix + "due"
)

func requestKey(id string) string { return keyPrefix + "request:" + id }

// timed makes a script with now, in milliseconds. All servers go by Redis's clock.
func timed(body string) *redis.Script {
	return redis.NewScript(`
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
` + body)
}

// Ledger is a handle on the requests in one Redis.
type Ledger struct {
	redis redis.UniversalClient
	lease time.Duration
}

// New returns the ledger in the given Redis.
func New(client redis.UniversalClient, lease time.Duration) *Ledger {
	return &Ledger{redis: client, lease: lease}
}

// RenewInterval leaves room for two slow renewals in a lease.
func (l *Ledger) RenewInterval() time.Duration { return l.lease / 3 }

var acceptScript = timed(`
local due, request, delivery = unpack(KEYS)
local id, version, record, memory = unpack(ARGV)
local first = redis.call('HGET', delivery, 'request')
if first then return first end
redis.call('HSET', delivery, 'v', version, 'request', id)
redis.call('PEXPIRE', delivery, memory)
redis.call('HSET', request, 'v', version, 'record', record, 'accepted', now)
redis.call('ZADD', due, now, id)
return id`)

// Accept stores a trigger and its delivery id in one step, so that a redelivery
// is ignored exactly when the first was stored. It returns the request's id.
func (l *Ledger) Accept(ctx context.Context, delivery string, trigger webhook.Trigger) (id string, isNew bool, err error) {
	request := Request{ID: rand.Text(), Trigger: trigger, ResultKey: rand.Text()}
	record, err := json.Marshal(request)
	if err != nil {
		return "", false, err
	}
	id, err = acceptScript.Run(ctx, l.redis, []string{dueKey, requestKey(request.ID), deliveryKey(delivery)},
		request.ID, formatVersion, record, memory.Milliseconds()).Text()
	return id, id == request.ID, err
}

var restoreScript = timed(`
local due, request = unpack(KEYS)
local id, version, record = unpack(ARGV)
if redis.call('EXISTS', request) == 1 then return 0 end
redis.call('HSET', request, 'v', version, 'record', record, 'accepted', now, 'doubt', 1)
return redis.call('ZADD', due, now, id)`)

// Restore puts back a request that Redis has lost. Its next turn checks all that it has written.
func (l *Ledger) Restore(ctx context.Context, request Request) error {
	record, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return restoreScript.Run(ctx, l.redis, []string{dueKey, requestKey(request.ID)}, request.ID, formatVersion, record).Err()
}

var firstScript = redis.NewScript(`
local subject, id, version, memory = KEYS[1], unpack(ARGV)
if redis.call('HSETNX', subject, 'request', id) == 1 then
  redis.call('HSET', subject, 'v', version)
  redis.call('PEXPIRE', subject, memory)
end
return redis.call('HGET', subject, 'request')`)

// IsFirst reports whether this is the first request about the given content on
// its issue. The answer is the same each time the request asks.
func (l *Ledger) IsFirst(ctx context.Context, request *Request, content string) (bool, error) {
	first, err := firstScript.Run(ctx, l.redis, []string{subjectKey(request, content)}, request.ID, formatVersion, memory.Milliseconds()).Text()
	return first == request.ID, err
}

func subjectKey(request *Request, content string) string {
	issue := request.Trigger.Issue
	return fmt.Sprintf("%ssubject:%d:%d:%x", keyPrefix, issue.RepoID, issue.Number, sha256.Sum256([]byte(content)))
}

var firstOfLateScript = timed(`
local subject, due, request = unpack(KEYS)
local id, version, memory, recent = unpack(ARGV)
local first = redis.call('HGET', subject, 'request')
if first then
  local claimed = now - (memory - redis.call('PTTL', subject))
  local accepted = tonumber(redis.call('HGET', request, 'accepted') or 0)
  if first == id or redis.call('ZSCORE', due, first) or accepted < claimed + recent then return first end
end
redis.call('HSET', subject, 'v', version, 'request', id)
redis.call('PEXPIRE', subject, memory)
return id`)

// IsFirstOfLate is like IsFirst, but an earlier request counts only while it is
// open, or if this one was accepted soon after it.
func (l *Ledger) IsFirstOfLate(ctx context.Context, request *Request, content string) (bool, error) {
	first, err := firstOfLateScript.Run(ctx, l.redis, []string{subjectKey(request, content), dueKey, requestKey(request.ID)},
		request.ID, formatVersion, memory.Milliseconds(), recent.Milliseconds()).Text()
	return first == request.ID, err
}

// IsOpen reports whether there is such a request, and it has not ended.
func (l *Ledger) IsOpen(ctx context.Context, id string) (bool, error) {
	err := l.redis.ZScore(ctx, dueKey, id).Err()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	return err == nil, err
}

var wakeScript = timed(`
local due, request, id = KEYS[1], KEYS[2], ARGV[1]
local mode = redis.call('HGET', request, 'mode')
if mode == 'waiting' then redis.call('ZADD', due, 'XX', now, id) end
if mode == 'leased' then redis.call('HSET', request, 'mode', 'woken') end
return 1`)

// Wake makes a request that waits for its job due now, and one under a lease due
// as soon as it starts to wait. One that is backing off is left alone.
func (l *Ledger) Wake(ctx context.Context, id string) error {
	return wakeScript.Run(ctx, l.redis, []string{dueKey, requestKey(id)}, id).Err()
}

var doubtScript = timed(`
local due, request, id = KEYS[1], KEYS[2], ARGV[1]
local mode = redis.call('HGET', request, 'mode')
if not mode then return 0 end
redis.call('HSET', request, 'doubt', 1)
if mode == 'leased' then redis.call('HSET', request, 'mode', 'woken') end
if mode == 'waiting' or mode == 'ended' then
  redis.call('PERSIST', request)
  redis.call('HSET', request, 'mode', 'waiting')
  redis.call('ZADD', due, now, id)
end
return 1`)

// Doubt says that GitHub was written to without the lease. The request gets
// another turn, even if it has ended, in which all its writes are checked.
func (l *Ledger) Doubt(ctx context.Context, id string) error {
	return doubtScript.Run(ctx, l.redis, []string{dueKey, requestKey(id)}, id).Err()
}

// Open counts the requests that have not ended.
func (l *Ledger) Open(ctx context.Context) (int64, error) {
	return l.redis.ZCard(ctx, dueKey).Result()
}
