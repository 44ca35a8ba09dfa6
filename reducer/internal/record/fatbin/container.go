package fatbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// containerMagic starts what nvcc and clang embed: a header, and then an entry
// for each architecture's PTX or machine code.
const containerMagic = "\x50\xed\x55\xba"

type entryHeader struct {
	Kind, Version   uint16
	HeaderBytes     uint32
	PaddedBytes     uint64
	CompressedBytes uint32
	_               uint32
	Minor, Major    uint16
	Architecture    uint32
	_               [2]uint32
	Flags           uint64
	_               uint64
	PlainBytes      uint64
}

const (
	ptxEntry, machineCodeEntry = 1, 2
	lz4Flag, zstdFlag          = 0x2000, 0x8000
)

var errDamaged = errors.New("the program's fat binary is damaged")

func readContainer(image []byte) (Code, error) {
	const headerBytes = 16
	if len(image) < headerBytes {
		return Code{}, errDamaged
	}
	var code Code
	var best entryHeader
	var payload []byte
	for rest := image[binary.LittleEndian.Uint16(image[6:]):]; len(rest) > 0; {
		var h entryHeader
		_, err := binary.Decode(rest, binary.LittleEndian, &h)
		start := uint64(h.HeaderBytes)
		if err != nil || start == 0 || start > uint64(len(rest)) || h.PaddedBytes > uint64(len(rest))-start {
			return Code{}, errDamaged
		}
		if h.Kind == machineCodeEntry {
			code.MachineCode = int(h.Architecture)
		}
		if h.Kind == ptxEntry && (payload == nil || prefer(h.Architecture, best.Architecture)) {
			best, payload = h, rest[start:][:h.PaddedBytes]
		}
		rest = rest[start+h.PaddedBytes:]
	}
	if payload == nil {
		return code, nil
	}
	text, err := best.decompress(payload)
	if err != nil {
		return Code{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	code.PTX = []string{string(bytes.TrimRight(text, "\x00"))}
	return code, nil
}

// prefer chooses among the architectures of one build. Code for an old one may
// leave kernels out, and from sm_90 on libraries use much that is not modelled.
func prefer(architecture, over uint32) bool {
	const hopper = 90
	if architecture < hopper && over < hopper {
		return architecture > over
	}
	return architecture < over
}

func (h entryHeader) decompress(payload []byte) ([]byte, error) {
	if h.Flags&(lz4Flag|zstdFlag) == 0 {
		return payload, nil
	}
	if uint64(h.CompressedBytes) > uint64(len(payload)) || h.PlainBytes > maxImageBytes {
		return nil, errors.New("an entry's sizes are out of range")
	}
	payload = payload[:h.CompressedBytes]
	plain := make([]byte, h.PlainBytes)
	if h.Flags&lz4Flag != 0 {
		n, err := lz4.UncompressBlock(payload, plain)
		return plain[:n], err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxImageBytes))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(payload, plain[:0])
}
