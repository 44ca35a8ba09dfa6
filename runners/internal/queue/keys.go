package queue

import (
	"strings"

	"github.com/redis/go-redis/v9"
)

// formatVersion is stored in field "v" of every job and runner. Adding a field
// keeps the version; changing the meaning of one raises it.
const formatVersion = "1"

// threadVersion is that of a job whose file is a thread, which an older runner would take for a broken case.
const threadVersion = "1.1"

// The hash tag puts all keys in one cluster slot, as scripts require.
const (
	keyPrefix = "{gpu-reduce:queue}:"
	// lanesKey is the set of lanes that have waiting jobs. A lane holds the jobs
	// that need the same labels, and is named by those, joined with commas.
	lanesKey      = keyPrefix + "lanes"
	roundsKey     = keyPrefix + "rounds"  // the present round, and the last of each repository in each lane
	leasesKey     = keyPrefix + "leases"  // jobs on runners, by the end of the lease
	openKey       = keyPrefix + "open"    // unfinished jobs, by the time of submission
	chargesKey    = keyPrefix + "charges" // "USER GROUP JOB" for each unfinished job
	runnersKey    = keyPrefix + "runners"
	changesStream = keyPrefix + "changes"
)

func jobKey(id string) string      { return keyPrefix + "job:" + id }
func laneKey(lane string) string   { return keyPrefix + "lane:" + lane }
func runnerKey(name string) string { return keyPrefix + "runner:" + name }

func splitLabels(joined string) []string {
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' })
}

// jobKeys and jobArgs are the start of what a jobScript is given.
func jobKeys(id, lane string) []string {
	return []string{jobKey(id), laneKey(lane), lanesKey, roundsKey, leasesKey, openKey, chargesKey, changesStream}
}

func jobArgs(id, lane string, more ...any) []any {
	return append([]any{id, lane, resultLifetime.Milliseconds()}, more...)
}

// clock gives a script now, in milliseconds. Everyone goes by Redis's time.
const clock = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`

// jobScript makes a script that moves one job. Its own arguments begin at ARGV[4].
func jobScript(body string) *redis.Script {
	return redis.NewScript(clock + `
local job, lane, lanes, rounds, leases, open, charges, changes = unpack(KEYS)
local id, laneName, lifetime = unpack(ARGV, 1, 3)
local function announce()
  redis.call('XADD', changes, 'MAXLEN', '~', 10000, '*', 'job', id)
  redis.call('PEXPIRE', changes, lifetime)
end
local function get(field) return redis.call('HGET', job, field) end
local function fence() return redis.call('HINCRBY', job, 'attempt', 1) end

local function leaveLane()
  local waited = redis.call('ZREM', lane, id) == 1
  if redis.call('EXISTS', lane) == 0 then redis.call('SREM', lanes, laneName) end
  return waited
end

-- A job that comes back keeps its round, and so goes ahead of newer ones.
local function wait()
  redis.call('ZREM', leases, id)
  redis.call('HDEL', job, 'runner', 'token')
  redis.call('HSET', job, 'lane', laneName)
  redis.call('ZADD', lane, get('round'), id)
  redis.call('SADD', lanes, laneName)
  announce()
end

local function finish(result)
  leaveLane()
  redis.call('ZREM', leases, id)
  redis.call('ZREM', open, id)
  redis.call('ZREM', charges, get('charge'))
  if redis.call('EXISTS', open) == 0 then redis.call('DEL', rounds) end
  for i = 1, tonumber(get('files')) do redis.call('HDEL', job, 'file:' .. i) end
  redis.call('HDEL', job, 'checkpoint')
  redis.call('HSET', job, 'result', result)
  -- Without its thread, an older server can read the job again.
  if get('v') == '` + threadVersion + `' then redis.call('HSET', job, 'v', '` + formatVersion + `') end
  redis.call('PEXPIRE', job, lifetime)
  announce()
end
` + body)
}
