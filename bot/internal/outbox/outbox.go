// Package outbox makes the bot's writes to GitHub happen, and happen once. A Box
// is stored inside its request. It holds what GitHub should show rather than a
// history, so a write that is overtaken before it is sent costs no call.
//
// To add a kind of write, give Write a field whose type has a send method.
package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
)

// Write is one thing that GitHub should show. Exactly one kind is set.
type Write struct {
	// Key names the thing: a later Write with the same key replaces this one.
	Key string `json:"key"`
	// Optional writes are dropped if GitHub refuses them. The refusal of any other ends the request.
	Optional bool `json:"optional,omitempty"`

	Comment  *Comment  `json:"comment,omitempty"`
	Reaction *Reaction `json:"reaction,omitempty"`
	Label    *Label    `json:"label,omitempty"`
	Check    *Check    `json:"check,omitempty"`
}

// A sender brings GitHub up to date with one write. It may be called again after
// any error or crash, and GitHub may have acted all the same. So one that creates
// something keeps its id in the Entry, and looks for it first if InDoubt is set.
type sender interface {
	send(ctx context.Context, to Destination, entry *Entry) error
}

func (w *Write) sender() sender {
	switch {
	case w.Comment != nil:
		return w.Comment
	case w.Reaction != nil:
		return w.Reaction
	case w.Label != nil:
		return w.Label
	case w.Check != nil:
		return w.Check
	}
	return nil
}

// Entry is a write, and how far it has come.
type Entry struct {
	Write
	// RemoteID is GitHub's id for what the write created.
	RemoteID int64 `json:"remote_id,omitempty"`
	// Sent is the digest of the Write that GitHub is known to show.
	Sent string `json:"sent,omitempty"`
	// InDoubt says that an earlier call may have had an effect that we never heard of.
	InDoubt bool `json:"in_doubt,omitempty"`
	// Sending is stored before each call, and turns into InDoubt unless the call succeeds.
	Sending bool   `json:"sending,omitempty"`
	Stray   *Stray `json:"stray,omitempty"`
	// Rejections counts how often GitHub has called the content invalid.
	Rejections int `json:"rejections,omitempty"`

	touched bool
}

// Touched reports whether GitHub has been called for the entry since it was loaded.
func (e Entry) Touched() bool { return e.touched }

func (e *Entry) digest() string {
	encoded, _ := json.Marshal(e.Write) // plain data
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}

// Box is the writes of one request, in the order in which they are sent.
type Box []Entry

// Put adds a write, or replaces the one with its key. Putting the same again changes nothing.
func (b *Box) Put(write Write) {
	if entry := b.Entry(write.Key); entry != nil {
		entry.Write = write
	} else {
		*b = append(*b, Entry{Write: write})
	}
}

// Entry returns the entry with the key, or nil.
func (b Box) Entry(key string) *Entry {
	if i := slices.IndexFunc(b, func(e Entry) bool { return e.Key == key }); i >= 0 {
		return &b[i]
	}
	return nil
}

// Doubt has every write checked and made again, as after a write by a server that had lost its lease.
func (b Box) Doubt() {
	for i := range b {
		b[i].Sent, b[i].InDoubt = "", true
	}
}

// HasPosted reports whether GitHub shows something of the request, which giving up would leave stale.
func (b Box) HasPosted() bool {
	return slices.ContainsFunc(b, func(e Entry) bool { return e.RemoteID != 0 })
}

// Destination is where a box goes.
type Destination struct {
	GitHub *githubapp.App
	Issue  githubapp.Issue
	// Request is the id by which the bot knows its own writes again.
	Request string
	// Save stores the box, and fails if the request is no longer ours.
	Save func(context.Context) error
}

// Flush sends what is unsent, and stops at the first error. The caller stores the box afterwards.
func (b Box) Flush(ctx context.Context, to Destination) error {
	for i := range b {
		entry := &b[i]
		entry.removeStray(ctx, to)
		if entry.Sent == entry.digest() && !entry.Sending {
			continue
		}
		sender := entry.sender()
		if sender == nil {
			return fmt.Errorf("the write %q is of a kind that only a newer release knows", entry.Key)
		}
		entry.InDoubt, entry.Sending = entry.InDoubt || entry.Sending, true
		if err := to.Save(ctx); err != nil {
			return err
		}
		entry.touched = true
		err := sender.send(ctx, to, entry)
		if _, limited := errors.AsType[*githubapp.RateLimitError](err); limited {
			entry.Sending, entry.Sent = false, "" // GitHub did nothing, so spare it the search
		}
		if err != nil && (!entry.Optional || !githubapp.IsRefusal(err)) {
			return err
		}
		entry.Sent, entry.InDoubt, entry.Sending = entry.digest(), false, false
	}
	return nil
}
