package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

// A Case is a thread with something in it to try.
type Case struct {
	// Key lists its links and pasted files. Digest also covers its commands.
	Key, Digest string
	// Names are what the reporters called the likely pieces, the newest first. They are untrusted.
	Names   []string
	Unread  []Unread
	Content []byte // the packed thread
}

// NoCaseError says that a thread has nothing to try.
type NoCaseError struct {
	// Uncommanded names an input that lacks only its command, if there is one.
	Uncommanded string
	Unread      []Unread
}

func (*NoCaseError) Error() string { return "no case is attached" }

// ErrTooManyFiles is for a post whose files would not all be taken, so that its case would be incomplete.
var ErrTooManyFiles = fmt.Errorf("a case may have %d files; put them into one zip", MaxFiles)

// Fetch follows a survey's links. The error may be a *NoCaseError, ErrTooManyFiles or an *attachment.Error.
// The last is returned for a file that was asked for or is all there is, and if patient for a host that may yet answer.
func (f Finder) Fetch(ctx context.Context, s Survey, patient bool) (Case, error) {
	newestFirst := slices.Clone(s.posts)
	slices.Reverse(newestFirst)
	if i := slices.IndexFunc(newestFirst, func(p *post) bool { return len(p.links) > 0 }); i >= 0 && len(newestFirst[i].links) > MaxFiles {
		return Case{}, ErrTooManyFiles
	}
	var pieces []string
	for _, p := range newestFirst {
		for _, file := range p.Files {
			pieces = append(pieces, keyOf(file))
		}
	}
	var firstFailure error
	count, room := 0, MaxBytes
	for _, logs := range []bool{false, true} {
		for _, p := range newestFirst {
			for _, l := range p.links {
				if (l.role == log) != logs {
					continue
				}
				count++
				if count > MaxFiles {
					s.unread = append(s.unread, Unread{Name: l.name, Why: TooMany})
					continue
				}
				content, err := f.download(ctx, l, room)
				failed, isDownload := errors.AsType[*attachment.Error](err)
				if err != nil && (!isDownload || p.Asks && l.isNamed() || patient && failed.Problem == attachment.Unreachable) {
					return Case{}, err
				} else if err != nil {
					firstFailure, s.unread = cmp.Or(firstFailure, err), append(s.unread, Unread{Name: l.name, Why: Failed, Problem: failed.Problem})
					continue
				}
				room, pieces = room-len(content), append(pieces, l.url)
				if l.place != onExplorer {
					p.Files = append(p.Files, thread.File{Name: l.name, Content: content})
				} else if !p.addExplorer(content) {
					s.unread = append(s.unread, Unread{Name: l.name, Why: NoCompiler})
				}
			}
		}
	}
	found, err := s.pack(newestFirst)
	found.Key = strings.Join(pieces, " ")
	if _, none := errors.AsType[*NoCaseError](err); none && firstFailure != nil {
		return Case{}, firstFailure
	}
	return found, err
}

var unsafeInName = regexp.MustCompile(`^[.-]+|[^\w.+$-]+`)

func safeName(name string) string {
	const longest = 200
	name = unsafeInName.ReplaceAllString(path.Base(name), "_")
	return name[max(0, len(name)-longest):]
}

func (s Survey) pack(newestFirst []*post) (Case, error) {
	offer := offerOf(newestFirst)
	if !offer.isCase {
		return Case{}, &NoCaseError{Uncommanded: offer.uncommanded, Unread: s.unread}
	}
	var t thread.Thread
	digest := sha256.New()
	for _, p := range s.posts {
		for i, file := range p.Files {
			p.Files[i].Name = safeName(file.Name)
			digest.Write(file.Content)
		}
		t = append(t, p.Post)
	}
	digest.Write([]byte(strings.Join(offer.commands, "\n")))
	content, err := t.Pack()
	return Case{Digest: fmt.Sprintf("%x", digest.Sum(nil)), Names: offer.names, Unread: s.unread, Content: content}, err
}
