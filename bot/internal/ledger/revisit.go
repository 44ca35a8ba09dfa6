package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// revisitsKey has the ended requests that are to get another turn, by its time.
const revisitsKey = keyPrefix + "revisits"

var revisitScript = timed(`return redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])`)

// Revisit gives a request that is about to end another turn, some time from now.
func (l *Ledger) Revisit(ctx context.Context, id string, after time.Duration) error {
	return revisitScript.Run(ctx, l.redis, []string{revisitsKey}, id, after.Milliseconds()).Err()
}

var reopenScript = timed(`
local revisits, due, request = unpack(KEYS)
local id, mode = ARGV[1], redis.call('HGET', request, 'mode')
-- The turn that asked for this may not have ended yet.
if mode == 'leased' or mode == 'woken' then return redis.call('ZADD', revisits, 'XX', now + 1000, id) end
redis.call('ZREM', revisits, id)
if mode == 'ended' then
  redis.call('PERSIST', request)
  redis.call('HSET', request, 'mode', 'waiting')
  redis.call('ZADD', due, now, id)
end
return 1`)

func (l *Ledger) reopenDue(ctx context.Context) error {
	id, err := longestDueScript.Run(ctx, l.redis, []string{revisitsKey}).Text()
	if errors.Is(err, redis.Nil) {
		return nil
	} else if err != nil {
		return err
	}
	return reopenScript.Run(ctx, l.redis, []string{revisitsKey, dueKey, requestKey(id)}, id).Err()
}
