// Package fatbin finds bitcode in the device images that programs embed, and
// writes the image that stands in for one when there is no GPU.
package fatbin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

const (
	bitcodeMagic = "BC\xc0\xde"
	offloadMagic = "\x10\xff\x10\xad"
	elfMagic     = "\x7fELF"
	bundleMagic  = "__CLANG_OFFLOAD_BUNDLE__"

	maxImageBytes = 2 << 30
)

// Bitcode returns the first bitcode in the image that starts at an address, or
// nil. The image is bitcode itself, an offload binary, an offload bundle or an
// ELF file. Its size is unknown, so nothing is read that it does not vouch for.
func Bitcode(memory io.ReaderAt, address uint64) ([]byte, error) {
	r := &reader{memory: memory, base: address}
	size := r.imageSize()
	if size > maxImageBytes {
		return nil, fmt.Errorf("the program's device image claims %d bytes, which is over the limit of 2 GiB", size)
	}
	image := r.bytes(0, size)
	if r.err != nil {
		return nil, r.err
	}
	for {
		at := bytes.Index(image, []byte(bitcodeMagic))
		if at < 0 {
			return nil, nil
		}
		image = image[at:]
		if size := (&reader{memory: bytes.NewReader(image)}).bitcodeSize(); size != 0 && size <= uint64(len(image)) {
			return image[:size], nil
		}
		image = image[1:]
	}
}

// A reader gives zeros after its first error.
type reader struct {
	memory io.ReaderAt
	base   uint64
	err    error
}

func (r *reader) bytes(offset, n uint64) []byte {
	data := make([]byte, n)
	if r.err == nil && n > 0 {
		_, r.err = r.memory.ReadAt(data, int64(r.base+offset))
	}
	return data
}

func (r *reader) number(offset, width uint64) uint64 {
	return binary.LittleEndian.Uint64(append(r.bytes(offset, width), make([]byte, 8)...))
}

// imageSize is 0 for a format that holds no bitcode which we can read.
func (r *reader) imageSize() uint64 {
	switch string(r.bytes(0, 4)) {
	case bitcodeMagic:
		return r.bitcodeSize()
	case offloadMagic:
		return r.number(8, 8)
	case elfMagic: // the section headers come last
		return r.number(0x28, 8) + r.number(0x3a, 2)*r.number(0x3c, 2)
	case bundleMagic[:4]:
		return r.bundleSize()
	}
	return 0
}

func (r *reader) bundleSize() (size uint64) {
	at := uint64(len(bundleMagic))
	if string(r.bytes(0, at)) != bundleMagic {
		return 0
	}
	entries := r.number(at, 8)
	for at += 8; entries > 0 && r.err == nil; entries-- { // offset, size, and a counted name
		size = max(size, r.number(at, 8)+r.number(at+8, 8))
		at += 24 + r.number(at+16, 8)
	}
	return size
}

// bitcodeSize steps over the outermost blocks. The string table is the last.
func (r *reader) bitcodeSize() uint64 {
	const enterBlock, stringTable = 1, 23
	for at := uint64(len(bitcodeMagic)); at < maxImageBytes; {
		head := r.number(at, 4)
		if head&3 != enterBlock {
			break
		}
		if at += 8 + 4*r.number(at+4, 4); head>>2&0xff == stringTable {
			return at
		}
	}
	return 0
}
