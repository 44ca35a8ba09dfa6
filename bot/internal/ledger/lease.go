package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrFenced means that the lease ran out and another has been granted.
var ErrFenced = errors.New("the request was taken over")

// A Lease is one turn at a request. While it lasts, the request's due time is
// the end of the lease.
type Lease struct {
	// Request is stored by every method but Renew.
	Request Request

	ledger *Ledger
	id     string
	turn   string
}

var longestDueScript = timed(`return redis.call('ZRANGE', KEYS[1], '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1] or false`)

var takeScript = timed(`
local due, request = unpack(KEYS)
local id, lease = unpack(ARGV)
local at = redis.call('ZSCORE', due, id)
if not at or tonumber(at) > now then return false end
if redis.call('EXISTS', request) == 0 then -- an operator deleted it
  redis.call('ZREM', due, id)
  return false
end
redis.call('ZADD', due, now + lease, id)
-- A turn that never ended may have written to GitHub, and may have been told of a doubt.
local mode = redis.call('HGET', request, 'mode')
local doubt = redis.call('HDEL', request, 'doubt') == 1 or mode == 'leased' or mode == 'woken'
redis.call('HSET', request, 'mode', 'leased')
return {tostring(doubt), tostring(redis.call('HINCRBY', request, 'turn', 1)), unpack(redis.call('HMGET', request, 'v', 'record'))}`)

// Take leases the request that has been due longest, or returns nil if none is.
func (l *Ledger) Take(ctx context.Context) (*Lease, error) {
	if err := l.reopenDue(ctx); err != nil {
		return nil, err
	}
	for {
		// Two steps, because a script must be told its keys in advance.
		id, err := longestDueScript.Run(ctx, l.redis, []string{dueKey}).Text()
		if errors.Is(err, redis.Nil) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		reply, err := takeScript.Run(ctx, l.redis, []string{dueKey, requestKey(id)}, id, l.lease.Milliseconds()).StringSlice()
		if errors.Is(err, redis.Nil) {
			continue // another server was quicker
		}
		if err != nil {
			return nil, err
		}
		doubt, turn, version, record := reply[0] == "true", reply[1], reply[2], reply[3]
		if version != formatVersion { // left for a newer server, when this lease runs out
			return nil, fmt.Errorf("request %s is stored in format %s, and this release reads format %s", id, version, formatVersion)
		}
		lease := &Lease{ledger: l, id: id, turn: turn}
		if err := json.Unmarshal([]byte(record), &lease.Request); err != nil {
			return nil, fmt.Errorf("request %s: %w", id, err)
		}
		if doubt {
			lease.Request.Outbox.Doubt()
		}
		return lease, nil
	}
}

// fenced makes a script that runs body only during the request's latest turn.
func fenced(body string) *redis.Script {
	return timed(`
local due, request = unpack(KEYS)
local id, turn, delay, record = unpack(ARGV)
local latest, mode = unpack(redis.call('HMGET', request, 'turn', 'mode'))
if latest ~= turn or (mode ~= 'leased' and mode ~= 'woken') then return false end
if record ~= '' then redis.call('HSET', request, 'record', record) end
` + body + `
return 1`)
}

var (
	renewScript = fenced(`redis.call('ZADD', due, now + delay, id)`)
	waitScript  = fenced(`
redis.call('ZADD', due, mode == 'woken' and now or now + delay, id)
redis.call('HSET', request, 'mode', 'waiting')`)
	backOffScript = fenced(`
redis.call('ZADD', due, now + delay, id)
redis.call('HSET', request, 'mode', 'backing-off')`)
	endScript = fenced(`
if redis.call('HEXISTS', request, 'doubt') == 1 then
  redis.call('HSET', request, 'mode', 'waiting')
  return redis.call('ZADD', due, now, id)
end
redis.call('ZREM', due, id)
redis.call('HSET', request, 'mode', 'ended')
redis.call('PEXPIRE', request, delay)`)
)

func (l *Lease) run(ctx context.Context, script *redis.Script, delay time.Duration, record []byte) error {
	err := script.Run(ctx, l.ledger.redis, []string{dueKey, requestKey(l.id)}, l.id, l.turn, delay.Milliseconds(), record).Err()
	if errors.Is(err, redis.Nil) {
		return ErrFenced
	}
	return err
}

func (l *Lease) store(ctx context.Context, script *redis.Script, delay time.Duration) error {
	record, err := json.Marshal(l.Request)
	if err != nil {
		return err
	}
	return l.run(ctx, script, delay, record)
}

// Renew extends the lease. It alone may be called from another goroutine.
func (l *Lease) Renew(ctx context.Context) error { return l.run(ctx, renewScript, l.ledger.lease, nil) }

// Save stores the request and extends the lease.
func (l *Lease) Save(ctx context.Context) error { return l.store(ctx, renewScript, l.ledger.lease) }

// Wait gives the lease up until Wake is called, or at most for the given time.
func (l *Lease) Wait(ctx context.Context, atMost time.Duration) error {
	return l.store(ctx, waitScript, atMost)
}

// BackOff gives the lease up for at least the given time.
func (l *Lease) BackOff(ctx context.Context, atLeast time.Duration) error {
	return l.store(ctx, backOffScript, atLeast)
}

// End closes the request, which then expires.
func (l *Lease) End(ctx context.Context) error { return l.store(ctx, endScript, memory) }
