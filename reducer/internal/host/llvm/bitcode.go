package llvm

import (
	"bytes"
	"encoding/binary"
	"regexp"
)

const (
	bitcodeMagic = "BC\xc0\xde"
	wrapperMagic = "\xde\xc0\x17\x0b" // of the header that some targets put before bitcode
)

// IsBitcode goes by a file's first bytes.
func IsBitcode(data []byte) bool {
	return bytes.HasPrefix(data, []byte(bitcodeMagic)) || bytes.HasPrefix(data, []byte(wrapperMagic))
}

var producerPattern = regexp.MustCompile(`^LLVM(\d+)\.`)

// BitcodeVersion returns the major version of the LLVM that wrote some bitcode,
// or 0 if it does not say. The producer is the first record of the
// identification block, which comes first; every LLVM writes it the same way.
func BitcodeVersion(data []byte) int {
	const (
		wrapperOffsetAt     = 8
		enterSubblock       = 1
		defineAbbrev        = 2
		unabbreviatedRecord = 3
		identificationBlock = 13
		longestProducer     = 256
		char6               = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
	)
	if bytes.HasPrefix(data, []byte(wrapperMagic)) && len(data) >= wrapperOffsetAt+4 {
		data = data[min(uint64(len(data)), uint64(binary.LittleEndian.Uint32(data[wrapperOffsetAt:]))):]
	}
	data, ok := bytes.CutPrefix(data, []byte(bitcodeMagic))
	r := bitReader{data: data}
	if !ok || r.fixed(2) != enterSubblock || r.vbr(8) != identificationBlock {
		return 0
	}
	idWidth := min(r.vbr(4), 32)
	r.at = 64 // past the padding and the block's length

	if r.fixed(idWidth) != defineAbbrev {
		return 0
	}
	r.vbr(5)           // three operands:
	r.fixed(1 + 8)     // the record's code,
	r.fixed(2*1 + 2*3) // and an array of char6
	next := func() byte { return char6[r.fixed(6)] }
	if r.fixed(idWidth) == unabbreviatedRecord { // the name has other characters, as in "-rust"
		r.vbr(6)
		next = func() byte { return byte(r.vbr(6)) }
	}
	producer := make([]byte, min(r.vbr(6), longestProducer))
	for i := range producer {
		producer[i] = next()
	}
	return majorVersion(producerPattern, string(producer))
}

// A bitReader reads LLVM's bitstream. Past the end it reads zeros.
type bitReader struct {
	data []byte
	at   uint64
}

func (r *bitReader) fixed(width uint64) (value uint64) {
	for i := range width {
		if r.at/8 < uint64(len(r.data)) {
			value |= uint64(r.data[r.at/8]>>(r.at%8)&1) << i
		}
		r.at++
	}
	return value
}

func (r *bitReader) vbr(width uint64) (value uint64) {
	for shift := uint64(0); ; shift += width - 1 {
		value |= r.fixed(width-1) << shift
		if r.fixed(1) == 0 {
			return value
		}
	}
}
