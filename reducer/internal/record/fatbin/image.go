// Package fatbin finds PTX and bitcode in the device images that programs embed
// or load, and writes the image that stands in for one when there is no GPU.
package fatbin

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
)

const (
	bitcodeMagic = "BC\xc0\xde"
	offloadMagic = "\x10\xff\x10\xad"
	elfMagic     = "\x7fELF"
	bundleMagic  = "__CLANG_OFFLOAD_BUNDLE__"

	cudaWrapperMagic = 0x466243b1
	hipWrapperMagic  = 0x48495046

	pageBytes     = 4 << 10
	maxImageBytes = 2 << 30
)

// Code is what an image holds that can be run without a GPU. It may be nothing.
type Code struct {
	Bitcode []byte
	// PTX has one text or, in a program built with -rdc, one for each object.
	PTX []string
	// MachineCode is the architecture of NVIDIA's machine code in the image, such as 80, or 0.
	MachineCode int
}

// Read returns the code of the image that starts at an address. The image is
// bitcode, PTX, an offload binary or bundle, an ELF file, NVIDIA's container, or a
// compiler's wrapper of one of these. Its size is unknown, so nothing is read that
// it does not vouch for.
func Read(memory io.ReaderAt, address uint64) (Code, error) {
	r := &reader{memory: memory, base: address}
	if magic := r.number(0, 4); magic == cudaWrapperMagic || magic == hipWrapperMagic {
		return r.wrapped()
	}
	return r.image()
}

// ReadFile is Read for the contents of a file.
func ReadFile(data []byte) (Code, error) {
	return Read(bytes.NewReader(append(data, make([]byte, pageBytes)...)), 0) // which ends a text
}

// wrapped reads a wrapper: a magic number, a version and the image's address.
func (r *reader) wrapped() (Code, error) {
	const linked = 2 // by -rdc; the objects' own images follow in a list
	code, err := r.at(r.number(8, 8)).image()
	if err != nil || r.number(4, 4) != linked || code.PTX != nil || r.number(16, 8) == 0 {
		return code, cmp.Or(r.err, err)
	}
	objects := r.at(r.number(16, 8))
	for at := uint64(0); objects.number(at, 8) != 0; at += 8 {
		object, err := r.at(objects.number(at, 8)).image()
		if err != nil {
			return Code{}, err
		}
		code.PTX = append(code.PTX, object.PTX...)
	}
	return code, objects.err
}

func (r *reader) image() (Code, error) {
	size := r.imageSize()
	if size == 0 {
		return r.text()
	}
	if size > maxImageBytes {
		return Code{}, fmt.Errorf("the program's device image claims %d bytes, which is over the limit of 2 GiB", size)
	}
	image := r.bytes(0, size)
	switch {
	case r.err != nil:
		return Code{}, r.err
	case bytes.HasPrefix(image, []byte(containerMagic)):
		return readContainer(image)
	}
	return Code{Bitcode: firstBitcode(image)}, nil
}

var ptxStart = regexp.MustCompile(`\A(\s|//.*\n|(?s:/\*.*?\*/))*\.version\s`)

// text reads an image that may be PTX, which ends at a zero byte.
func (r *reader) text() (Code, error) {
	var text []byte
	for ended := false; !ended && len(text) < maxImageBytes; {
		at := uint64(len(text))
		var part []byte
		part, _, ended = bytes.Cut(r.bytes(at, pageBytes-(r.base+at)%pageBytes), []byte{0}) // the next page may not be mapped
		text = append(text, part...)
	}
	if !ptxStart.Match(text) {
		return Code{}, r.err
	}
	return Code{PTX: []string{string(text)}}, r.err
}

func firstBitcode(image []byte) []byte {
	for {
		at := bytes.Index(image, []byte(bitcodeMagic))
		if at < 0 {
			return nil
		}
		image = image[at:]
		if size := (&reader{memory: bytes.NewReader(image)}).bitcodeSize(); size != 0 && size <= uint64(len(image)) {
			return image[:size]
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

func (r *reader) at(address uint64) *reader { return &reader{r.memory, address, r.err} }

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

// imageSize is 0 for a format that does not state its size.
func (r *reader) imageSize() uint64 {
	switch string(r.bytes(0, 4)) {
	case bitcodeMagic:
		return r.bitcodeSize()
	case containerMagic:
		return r.number(6, 2) + r.number(8, 8)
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
