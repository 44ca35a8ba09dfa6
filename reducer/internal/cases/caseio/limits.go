package caseio

import (
	"context"
	"io"

	"github.com/dustin/go-humanize"
)

// The limits that docs/cases.md states.
const (
	maxArchiveBytes  = 4 << 30
	maxEntries       = 10_000   // in an archive, and folders searched for a case
	maxExpandedBytes = 16 << 30 // of all that an archive holds
	maxResidentBytes = 4 << 30  // of pages that are not all zeros, from an archive or from patches
	maxNesting       = 8        // of folders around a case

	maxDeviceBytes   = 256 << 30 // of all buffers and globals
	maxModuleBytes   = 512 << 20
	maxManifestBytes = 64 << 20
	maxCommandBytes  = 1 << 20
	maxSourceBytes   = 16 << 20
)

func sizeText(n uint64) string { return humanize.IBytes(n) }

// A quota is an amount that input may use up.
type quota struct {
	left     uint64
	exceeded error
}

func (q *quota) spend(n uint64) error {
	if n > q.left {
		return q.exceeded
	}
	q.left -= n
	return nil
}

// A contextReader fails once its context has ended.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// A meteredReader charges a quota for what it reads.
type meteredReader struct {
	r     io.Reader
	quota *quota
}

func (m meteredReader) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	if over := m.quota.spend(uint64(n)); over != nil {
		return 0, over
	}
	return n, err
}
