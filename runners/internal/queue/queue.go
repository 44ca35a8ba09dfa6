// Package queue keeps jobs in Redis: one hash per job, which carries its input
// and its result, and sorted sets that say which job waits and which is leased.
// A stream tells servers and runners of each change. It does not hand out the
// jobs, as a consumer group cannot choose by label or by turn.
//
// This file is the server's side; claim.go is the runner's. Every script may
// run twice, because the client repeats a command whose reply was lost.
package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/runners/internal/job"
)

// resultLifetime is how long a finished job is kept, for its page and for a server that is down.
const resultLifetime = 7 * 24 * time.Hour

// ErrNoJob means that the job was never submitted or has expired.
var ErrNoJob = errors.New("no such job")

// A RefusedError says why a job will not be queued.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// Queue is a handle on the jobs in one Redis.
type Queue struct{ redis redis.UniversalClient }

// New returns the queue in the given Redis.
func New(client redis.UniversalClient) *Queue { return &Queue{client} }

// Each repository gets one job into each round of a lane, and rounds are served
// in order. So a newcomer waits for at most two jobs of each other repository.
var submitScript = jobScript(`
local version, spec, repository, user, group, quota = unpack(ARGV, 4, 9)
if redis.call('EXISTS', job) == 1 then return 1 end
if tonumber(quota) > 0 then
  local groups, count = {}, 0
  for _, charge in ipairs(redis.call('ZRANGE', charges, '[' .. user .. ' ', '(' .. user .. '!', 'BYLEX')) do
    local other = string.match(charge, ' (.*) ')
    if not groups[other] then groups[other], count = true, count + 1 end
  end
  if count >= tonumber(quota) and not groups[group] then return 0 end
end
local charge, turn = user .. ' ' .. group .. ' ' .. id, laneName .. ' ' .. repository
local present, last = unpack(redis.call('HMGET', rounds, 'present', turn))
local round = math.max(tonumber(present or 0), tonumber(last or 0)) + 1
redis.call('HSET', job, 'v', version, 'spec', spec, 'round', round, 'charge', charge, 'files', #ARGV - 9)
for i = 10, #ARGV do redis.call('HSET', job, 'file:' .. (i - 9), ARGV[i]) end
redis.call('HSET', rounds, turn, round)
redis.call('ZADD', charges, 0, charge)
redis.call('ZADD', open, now, id)
wait()
return 1`)

// Submit queues a job, unless its user already has quota groups of unfinished
// ones; 0 is no limit. Submitting the same id again changes nothing.
func (q *Queue) Submit(ctx context.Context, j job.Job, quota int) error {
	if err := j.Check(); err != nil {
		return &RefusedError{err.Error()}
	}
	spec, err := json.Marshal(j)
	if err != nil {
		return err
	}
	charged, version := strings.ToLower(j.User), formatVersion
	if charged == "" || j.OutsideQuota {
		charged, quota = "", 0
	}
	if j.Thread {
		version = threadVersion
	}
	lane := strings.Join(j.Needs(), ",")
	args := jobArgs(j.ID, lane, version, spec, j.Repository,
		url.QueryEscape(charged), url.QueryEscape(cmp.Or(j.Group, j.ID)), quota)
	for _, file := range j.Files {
		args = append(args, file.Content)
	}
	queued, err := submitScript.Run(ctx, q.redis, jobKeys(j.ID, lane), args...).Bool()
	if err == nil && !queued {
		return &RefusedError{fmt.Sprintf("%s already has %d unfinished requests, which is this server's quota; wait for one to end, or cancel one", j.User, quota)}
	}
	return err
}

// record is a job's hash without its large fields.
type record struct {
	Version string `redis:"v"`
	Spec    string `redis:"spec"`
	Lane    string `redis:"lane"`
	Runner  string `redis:"runner"`
	Labels  string `redis:"labels"`
	Result  string `redis:"result"`
}

func (q *Queue) read(ctx context.Context, id string) (r record, err error) {
	err = q.redis.HMGet(ctx, jobKey(id), "v", "spec", "lane", "runner", "labels", "result").Scan(&r)
	switch {
	case err != nil:
	case r.Version == "":
		err = ErrNoJob
	case r.Version != formatVersion && r.Version != threadVersion:
		err = fmt.Errorf("job %s is stored in format %s, and this release reads format %s", id, r.Version, threadVersion)
	}
	return r, err
}

// Status reports how far a job has come.
func (q *Queue) Status(ctx context.Context, id string) (job.Status, error) {
	r, err := q.read(ctx, id)
	if err != nil {
		return job.Status{}, err
	}
	status := job.Status{State: job.Queued, Needs: splitLabels(r.Lane), RunnerLabels: splitLabels(r.Labels)}
	if r.Runner != "" {
		status.State = job.Running
	}
	if r.Result != "" {
		if err := json.Unmarshal([]byte(r.Result), &status); err != nil {
			return job.Status{}, fmt.Errorf("result of job %s: %w", id, err)
		}
	}
	return status, nil
}

// Progress returns a job's samples, oldest first.
func (q *Queue) Progress(ctx context.Context, id string) (samples []job.Sample, err error) {
	stored, err := q.redis.HGet(ctx, jobKey(id), "samples").Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(stored, &samples)
	}
	return samples, err
}

var cancelScript = jobScript(`
if not get('v') or get('result') then return 1 end
if get('lane') ~= laneName then return 0 end
fence()
finish(ARGV[4])
return 1`)

// Cancel ends a job at once, if it has not ended. Its runner finds out at the next heartbeat.
func (q *Queue) Cancel(ctx context.Context, id string) error {
	for {
		r, err := q.read(ctx, id)
		if errors.Is(err, ErrNoJob) {
			return nil
		} else if err != nil {
			return err
		}
		args := jobArgs(id, r.Lane, encodeStatus(job.Status{State: job.Cancelled}))
		if done, err := cancelScript.Run(ctx, q.redis, jobKeys(id, r.Lane), args...).Bool(); done || err != nil {
			return err
		}
	}
}

// encodeStatus is for a status without ReportJSON, the only field that can fail to encode.
func encodeStatus(status job.Status) []byte {
	encoded, _ := json.Marshal(status)
	return encoded
}

// Archive returns a job's archive, or nil if it has none or that has been moved.
func (q *Queue) Archive(ctx context.Context, id string) ([]byte, error) {
	archive, err := q.redis.HGet(ctx, jobKey(id), "archive").Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return archive, err
}

// MoveArchive passes a job's archive to keep, and removes it from Redis once
// keep has succeeded. It does nothing if the archive has been moved already.
func (q *Queue) MoveArchive(ctx context.Context, id string, keep func([]byte) error) error {
	archive, err := q.Archive(ctx, id)
	if archive == nil || err != nil {
		return err
	}
	if err := keep(archive); err != nil {
		return err
	}
	return q.redis.HDel(ctx, jobKey(id), "archive").Err()
}

// Watch calls changed with the id of each job that is queued, starts or ends,
// until ctx ends. After a lost connection it goes on where it was in the stream.
func (q *Queue) Watch(ctx context.Context, changed func(id string)) {
	const wait = 500 * time.Millisecond // a blocked read does not notice ctx
	var last string
	for ctx.Err() == nil {
		var err error
		if last == "" {
			last, err = q.lastChange(ctx)
		} else {
			var streams []redis.XStream
			streams, err = q.redis.XRead(ctx, &redis.XReadArgs{Streams: []string{changesStream, last}, Count: 1000, Block: wait}).Result()
			for _, stream := range streams {
				for _, entry := range stream.Messages {
					last = entry.ID
					changed(fmt.Sprint(entry.Values["job"]))
				}
			}
		}
		if err != nil && !errors.Is(err, redis.Nil) {
			select {
			case <-ctx.Done():
			case <-time.After(wait):
			}
		}
	}
}

func (q *Queue) lastChange(ctx context.Context) (string, error) {
	entries, err := q.redis.XRevRangeN(ctx, changesStream, "+", "-", 1).Result()
	if err != nil {
		return "", err
	} else if len(entries) == 0 {
		return "0-0", nil
	}
	return entries[0].ID, nil
}
