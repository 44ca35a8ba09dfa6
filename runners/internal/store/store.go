// Package store keeps reduced cases in a folder or an S3 bucket, each under a
// key that is also the secret part of its download link. So no error names a key.
package store

import (
	"context"
	"errors"
	"io"
	"regexp"
	"time"
)

const (
	layoutVersion = "v1"
	archiveName   = "reduced.zip"
	probeName     = "probe" // no valid key
)

// A Store is safe for concurrent use, also by several servers.
type Store interface {
	// Put returns once the archive would survive a power cut, so the caller may drop its own copy.
	Put(ctx context.Context, key string, archive []byte) error
	// Open returns an archive, or an error that is fs.ErrNotExist. The key may come from a stranger.
	Open(ctx context.Context, key string) (io.ReadSeekCloser, error)
	// Check writes a small file and deletes it.
	Check(ctx context.Context) error
	// Expire deletes what was stored before a time.
	Expire(ctx context.Context, before time.Time) error
}

// validKey admits nothing that means something in a path.
var validKey = regexp.MustCompile(`^[A-Za-z0-9]{16,64}$`)

var errBadKey = errors.New("a result key must be 16 to 64 letters and digits")
