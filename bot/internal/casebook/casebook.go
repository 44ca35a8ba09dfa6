// Package casebook is what the bot remembers from one request to the next: each
// repository's reduced cases, and what is going on in each issue. The server
// keeps a Book in Redis, and the Action a Branch.
package casebook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

const (
	formatVersion = 1

	day = 24 * time.Hour
	// caseLife outlasts most bugs.
	caseLife = 730 * day
	noteLife = 90 * day
)

// Book is a handle on the records in one Redis.
type Book struct{ redis redis.UniversalClient }

// New returns the book in the given Redis.
func New(client redis.UniversalClient) *Book { return &Book{client} }

// repoKey has the repository in it, so no lookup can reach another's records.
// The hash tag keeps them in one cluster slot.
func repoKey(in githubapp.Issue, name string) string {
	return fmt.Sprintf("{gpu-reduce:repo:%d}:%s", in.RepoID, name)
}

func issueKey(issue githubapp.Issue, name string) string {
	return repoKey(issue, fmt.Sprintf("%s:%d", name, issue.Number))
}

type envelope[T any] struct {
	Version int `json:"v"`
	Record  T   `json:"record"`
}

func encode[T any](record T) []byte {
	encoded, _ := json.Marshal(envelope[T]{formatVersion, record}) // plain data
	return encoded
}

// decode returns nil for a record that is missing, or that only another release can read.
func decode[T any](stored string, err error) (*T, error) {
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	var e envelope[*T]
	if json.Unmarshal([]byte(stored), &e) != nil || e.Version != formatVersion {
		return nil, nil
	}
	return e.Record, nil
}

func load[T any](ctx context.Context, b *Book, key string) (*T, error) {
	return decode[T](b.redis.Get(ctx, key).Result())
}
