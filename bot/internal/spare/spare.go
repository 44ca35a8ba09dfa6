// Package spare keeps a copy of each open request on the server's own disk. If
// Redis loses its data, the copies bring back the requests whose comments would
// otherwise say "is running" for ever.
package spare

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/comment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
)

const (
	extension = ".v1.json"
	// maxAge is less than the time for which the ledger remembers an ended request, which would then pass for lost.
	maxAge = 7 * 24 * time.Hour
)

// Copies are those in one folder, which several servers may share.
type Copies struct {
	Dir    string
	Ledger *ledger.Ledger
	GitHub *githubapp.App
}

func (c *Copies) file(id string) string { return filepath.Join(c.Dir, id+extension) }

// Has reports whether there is a copy of the request.
func (c *Copies) Has(id string) bool {
	_, err := os.Stat(c.file(id))
	return err == nil
}

// Keep writes a copy. A failure is only logged, as Redis has the request.
func (c *Copies) Keep(request *ledger.Request) {
	record, _ := json.Marshal(request) // plain data
	partial := filepath.Join(c.Dir, request.ID+".partial")
	err := os.MkdirAll(c.Dir, 0o700)
	if err == nil {
		err = os.WriteFile(partial, record, 0o600)
	}
	if err == nil {
		err = os.Rename(partial, c.file(request.ID))
	}
	if err != nil {
		_ = os.Remove(partial)
		slog.Warn("cannot keep a spare copy of the request", "job", request.ID, "error", err)
	}
}

// Drop deletes the copy of a request that has ended.
func (c *Copies) Drop(id string) { _ = os.Remove(c.file(id)) } // the next check tries again

// Run compares the copies with Redis now and then, until ctx ends.
func (c *Copies) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := c.check(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("cannot check for requests that Redis has lost", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(c.Ledger.RenewInterval()):
		}
	}
}

func (c *Copies) check(ctx context.Context) error {
	entries, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var ids []string
	for _, entry := range entries {
		if id, isCopy := strings.CutSuffix(entry.Name(), extension); isCopy {
			ids = append(ids, id)
		}
	}
	known, err := c.Ledger.Peek(ctx, ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if request, isKnown := known[id]; !isKnown {
			err = errors.Join(err, c.restore(ctx, id))
		} else if request.Counted { // another server has ended it
			c.Drop(id)
		}
	}
	return err
}

func (c *Copies) restore(ctx context.Context, id string) error {
	var request ledger.Request
	record, readErr := os.ReadFile(c.file(id))
	info, statErr := os.Stat(c.file(id))
	if errors.Join(readErr, statErr, json.Unmarshal(record, &request)) != nil || time.Since(info.ModTime()) > maxAge {
		c.Drop(id)
		return nil
	}
	// Another server may have ended it since the last check.
	comments, err := c.GitHub.Comments(ctx, request.Trigger.Issue)
	isFinal := func(c githubapp.Comment) bool {
		return c.ByBot && comment.HasMark(c.Body, id) && !comment.IsUnfinished(c.Body)
	}
	if githubapp.IsRefusal(err) || slices.ContainsFunc(comments, isFinal) {
		c.Drop(id)
		return nil
	} else if err != nil {
		return err
	}
	slog.Warn("Redis has lost a request, which is restored from its spare copy", "job", id, "issue", request.Trigger.Issue.String())
	return c.Ledger.Restore(ctx, request)
}
