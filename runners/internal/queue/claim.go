package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/runners/internal/job"
)

// ErrFenced means that the job has passed to another attempt, or was cancelled.
var ErrFenced = errors.New("the job was taken over or cancelled")

// lookAhead is how many jobs of a lane are tried, as some may be for a newer release.
const lookAhead = 16

// A Claim is one runner's attempt at one job. Each step checks the attempt's
// number in Lua, so a runner that has lost the job can change nothing.
type Claim struct {
	Job     job.Job // without the files' contents, until Fetch
	Attempt int

	queue *Queue
	lane  string
	lease time.Duration
}

// Claim leases the next job that the runner can do, or returns nil if there is none.
func (q *Queue) Claim(ctx context.Context, runner job.Runner, lease time.Duration) (*Claim, error) {
	waiting, err := q.waitingFor(ctx, runner)
	if err != nil {
		return nil, err
	}
	var unreadable error
	for _, w := range waiting {
		claim := &Claim{queue: q, lane: w.lane, lease: lease}
		reply, err := takeScript.Run(ctx, q.redis, jobKeys(w.id, w.lane), jobArgs(w.id, w.lane,
			formatVersion, threadVersion, rand.Text(), runner.Name, strings.Join(runner.Labels, ","), lease.Milliseconds())...).StringSlice()
		switch {
		case errors.Is(err, redis.Nil): // another runner was quicker
		case err != nil:
			return nil, err
		case len(reply) == 1:
			unreadable = fmt.Errorf("job %s is stored in format %s, and this release reads format %s", w.id, reply[0], threadVersion)
		default:
			claim.Attempt, err = strconv.Atoi(reply[0])
			if err := errors.Join(err, json.Unmarshal([]byte(reply[1]), &claim.Job)); err != nil {
				return nil, fmt.Errorf("job %s: %w", w.id, err)
			}
			return claim, nil
		}
	}
	return nil, unreadable
}

type waitingJob struct {
	id, lane string
	round    int
}

// waitingFor lists the first jobs of the runner's lanes, in the order to try them.
func (q *Queue) waitingFor(ctx context.Context, runner job.Runner) ([]waitingJob, error) {
	lanes, err := q.redis.SMembers(ctx, lanesKey).Result()
	if err != nil {
		return nil, err
	}
	var waiting []waitingJob
	for _, lane := range lanes {
		if !runner.Offers(splitLabels(lane)) {
			continue
		}
		first, err := q.redis.ZRangeWithScores(ctx, laneKey(lane), 0, lookAhead-1).Result()
		if err != nil {
			return nil, err
		}
		for _, entry := range first {
			waiting = append(waiting, waitingJob{fmt.Sprint(entry.Member), lane, int(entry.Score)})
		}
	}
	slices.SortStableFunc(waiting, func(a, b waitingJob) int { return a.round - b.round })
	return waiting, nil
}

var takeScript = jobScript(`
local version, threadVersion, token, runner, labels, lease = unpack(ARGV, 4)
if get('token') ~= token then
  if get('v') and get('v') ~= version and get('v') ~= threadVersion then return {get('v')} end
  if not leaveLane() or not get('v') then return false end
  fence()
  redis.call('HSET', job, 'token', token, 'runner', runner, 'labels', labels)
  redis.call('HSET', rounds, 'present', math.max(get('round'), redis.call('HGET', rounds, 'present') or 0))
  redis.call('ZADD', leases, now + lease, id)
  announce()
end
return {get('attempt'), get('spec')}`)

// Saved is what earlier attempts have left.
type Saved struct {
	Checkpoint []byte
	Samples    []job.Sample
}

// Fetch fills in the contents of the job's files. It may take longer than a
// lease, so call it once the heartbeats have begun.
func (c *Claim) Fetch(ctx context.Context) (saved Saved, err error) {
	key := jobKey(c.Job.ID)
	for i := range c.Job.Files {
		c.Job.Files[i].Content, err = c.queue.redis.HGet(ctx, key, fmt.Sprint("file:", i+1)).Bytes()
		if errors.Is(err, redis.Nil) {
			return Saved{}, ErrFenced
		} else if err != nil {
			return Saved{}, err
		}
	}
	if saved.Checkpoint, err = c.queue.redis.HGet(ctx, key, "checkpoint").Bytes(); err != nil && !errors.Is(err, redis.Nil) {
		return Saved{}, err
	}
	saved.Samples, err = c.queue.Progress(ctx, c.Job.ID)
	return saved, err
}

// fenced makes a script that runs body only for the job's latest attempt. The
// body's own arguments begin at ARGV[5].
func fenced(body string) *redis.Script {
	return jobScript(`
if get('attempt') ~= ARGV[4] then
  -- This runner was cut off or paused, so the job did not kill it after all.
  if redis.call('HDEL', job, 'lost:' .. ARGV[4]) == 1 then redis.call('HINCRBY', job, 'losses', -1) end
  return false
end
if get('result') then return 1 end
` + body + `
return 1`)
}

func (c *Claim) run(ctx context.Context, script *redis.Script, lane string, args ...any) error {
	args = jobArgs(c.Job.ID, lane, append([]any{c.Attempt}, args...)...)
	err := script.Run(ctx, c.queue.redis, jobKeys(c.Job.ID, lane), args...).Err()
	if errors.Is(err, redis.Nil) {
		return ErrFenced
	}
	return err
}

var (
	heartbeatScript = fenced(`redis.call('ZADD', leases, now + ARGV[5], id)`)
	saveScript      = fenced(`
redis.call('HSET', job, 'samples', ARGV[5])
if #ARGV[6] > 0 then redis.call('HSET', job, 'checkpoint', ARGV[6]) end`)
	releaseScript = fenced(`fence() wait()`)
	finishScript  = fenced(`
if #ARGV[6] > 0 then redis.call('HSET', job, 'archive', ARGV[6]) end
finish(ARGV[5])`)
)

// Heartbeat renews the lease.
func (c *Claim) Heartbeat(ctx context.Context) error {
	return c.run(ctx, heartbeatScript, c.lane, c.lease.Milliseconds())
}

// Save replaces the samples, and the checkpoint unless that is empty.
func (c *Claim) Save(ctx context.Context, saved Saved) error {
	samples, err := json.Marshal(saved.Samples)
	if err != nil {
		return err
	}
	return c.run(ctx, saveScript, c.lane, samples, saved.Checkpoint)
}

// Needs returns the labels that the job's runner must have, and more.
func (c *Claim) Needs(more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(splitLabels(c.lane), more...))))
}

// Release offers the job at once, without counting a loss, to the runners that also have the given labels.
func (c *Claim) Release(ctx context.Context, labels ...string) error {
	return c.run(ctx, releaseScript, strings.Join(c.Needs(labels...), ","))
}

// Finish stores the result and takes the job off the queue, in one step.
func (c *Claim) Finish(ctx context.Context, status job.Status, archive []byte) error {
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	return c.run(ctx, finishScript, c.lane, encoded, archive)
}
