package caseio

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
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
	xzFormat      format = "xz"
	zstdFormat    format = "zstd"

	// These are recognised only to be named in a refusal.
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

// largestWindow bounds the memory that a header can ask for. It is that of zstd --long.
const largestWindow = 128 << 20

var decompressors = map[format]func(io.Reader) (io.Reader, error){
	gzipFormat: func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	xzFormat:   func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) },
	zstdFormat: func(r io.Reader) (io.Reader, error) {
		// With one decoder it starts no goroutine, and needs no Close.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(largestWindow))
	},
}

// decompress returns r's contents without their gzip, xz or zstd, and their format.
func decompress(r io.Reader) (io.Reader, format, error) {
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(sniffBytes)
	if open := decompressors[sniff(head)]; open != nil {
		if r, err = open(buffered); err != nil {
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

// readAll returns a file that has to be in memory whole, decompressed.
func readAll(ctx context.Context, name string, r io.Reader, limit uint64) ([]byte, error) {
	r, _, err := decompress(contextReader{ctx, r})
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
