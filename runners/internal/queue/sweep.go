package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/runners/internal/job"
)

const (
	// maxLosses keeps a job that kills its runner from killing them all for ever.
	maxLosses = 3
	// maxWait is how long a job, and its files, may wait for a runner.
	maxWait = 7 * 24 * time.Hour
)

var overdueScript = redis.NewScript(clock + `
local ids = redis.call('ZRANGE', KEYS[1], '-inf', now, 'BYSCORE', 'LIMIT', 0, 100)
for _, id in ipairs(redis.call('ZRANGE', KEYS[2], '-inf', now - ARGV[1], 'BYSCORE', 'LIMIT', 0, 100)) do ids[#ids + 1] = id end
return ids`)

var sweepScript = jobScript(`
local maxLosses, parked, maxWait, expired = unpack(ARGV, 4)
if not get('v') then -- an operator deleted it
  redis.call('ZREM', leases, id)
  return redis.call('ZREM', open, id)
end
if get('result') or get('lane') ~= laneName then return 0 end
local leaseEnd = redis.call('ZSCORE', leases, id)
if not leaseEnd and redis.call('ZSCORE', open, id) + maxWait <= now then
  finish(expired)
elseif leaseEnd and tonumber(leaseEnd) <= now then
  redis.call('HSET', job, 'lost:' .. get('attempt'), get('runner'))
  fence()
  if redis.call('HINCRBY', job, 'losses', 1) >= tonumber(maxLosses) then finish(parked) else wait() end
end
return 1`)

// Sweep takes jobs back from silent runners, parks those that have lost too
// many, and ends those that have waited too long. Anyone may call it at any time.
func (q *Queue) Sweep(ctx context.Context) error {
	ids, err := overdueScript.Run(ctx, q.redis, []string{leasesKey, openKey}, maxWait.Milliseconds()).StringSlice()
	for _, id := range ids {
		err = errors.Join(err, q.sweep(ctx, id))
	}
	return err
}

func (q *Queue) sweep(ctx context.Context, id string) error {
	r, err := q.read(ctx, id)
	if err != nil && !errors.Is(err, ErrNoJob) {
		return err
	}
	parked := job.Status{State: job.Parked, Message: fmt.Sprintf("%d runners died while working on this case, so it is parked and no other will try it", maxLosses)}
	expired := job.Status{State: job.Failed, Message: fmt.Sprintf("no runner took the job in %d days", maxWait/(24*time.Hour))}
	args := jobArgs(id, r.Lane, maxLosses, encodeStatus(parked), maxWait.Milliseconds(), encodeStatus(expired))
	return sweepScript.Run(ctx, q.redis, jobKeys(id, r.Lane), args...).Err()
}
