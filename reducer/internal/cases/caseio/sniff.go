package caseio

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A format is what a file's first bytes say that it is.
type format string

const (
	unknownFormat format = ""
	zipFormat     format = "zip"
	tarFormat     format = "tar"
	gzipFormat    format = "gzip"

	// These are recognised only to be named in a refusal.
	xzFormat       format = "xz"
	zstdFormat     format = "zstd"
	bzip2Format    format = "bzip2"
	sevenZipFormat format = "7z"
	rarFormat      format = "rar"
)

const sniffBytes = 512

var magics = []struct {
	offset int
	bytes  string
	format format
}{
	{0, "PK\x03\x04", zipFormat},
	{0, "PK\x05\x06", zipFormat}, // with no entries
	{0, "\x1f\x8b", gzipFormat},
	{257, "ustar\x00", tarFormat},
	{257, "ustar  \x00", tarFormat},
	{0, "\xfd7zXZ\x00", xzFormat},
	{0, "\x28\xb5\x2f\xfd", zstdFormat},
	{0, "BZh", bzip2Format},
	{0, "7z\xbc\xaf\x27\x1c", sevenZipFormat},
	{0, "Rar!\x1a\x07", rarFormat},
}

func sniff(head []byte) format {
	for _, magic := range magics {
		if len(head) > magic.offset && bytes.HasPrefix(head[magic.offset:], []byte(magic.bytes)) {
			return magic.format
		}
	}
	return unknownFormat
}

// gunzip returns r's contents, decompressed if they are gzipped, and their format.
func gunzip(r io.Reader) (io.Reader, format, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(sniffBytes)
	if sniff(head) == gzipFormat {
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, unknownFormat, err
		}
		buffered = bufio.NewReader(r)
		head, err = buffered.Peek(sniffBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, unknownFormat, err
	}
	return buffered, sniff(head), nil
}

// readAll returns a file that has to be in memory whole, decompressed if it is gzipped.
func readAll(ctx context.Context, name string, r io.Reader, limit uint64) ([]byte, error) {
	r, _, err := gunzip(contextReader{ctx, r})
	if err != nil {
		return nil, unreadable(name, err)
	}
	data, err := io.ReadAll(meteredReader{r, &quota{limit, tooLarge(name, limit)}})
	if err != nil {
		return nil, unreadable(name, err)
	}
	return data, nil
}

func tooLarge(name string, limit uint64) error {
	return faultf(name, "is larger than the limit of %s for such a file; check that it is the right one", sizeText(limit))
}

// decodeText returns text as UTF-8 with no byte order mark and with Unix line ends.
func decodeText(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders replace what is invalid
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}
