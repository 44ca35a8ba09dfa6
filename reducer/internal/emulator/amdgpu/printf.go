package amdgpu

import (
	"encoding/binary"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
)

// HIP's printf sends a message in pieces: the format, then each argument as
// eight bytes or as a string. The first argument of each call is 0 if the
// message is for stderr, which is dropped.

// A message is the pieces that have not been formatted yet.
type message string

func (m *message) Number(uint64) uint64 {
	var word [8]byte
	*m = (*m)[copy(word[:], *m):]
	return binary.LittleEndian.Uint64(word[:])
}

func (m *message) Text() string {
	text, rest, _ := strings.Cut(string(*m), "\x00")
	*m = message(rest)
	return text
}

func beginMessage(b *vm.Builder) []vm.Reg { return []vm.Reg{b.Constant(1)} }

func appendString(b *vm.Builder) []vm.Reg {
	pointer := b.PointerArg(1)[0]
	if gpu.EffectsOf(b.Instr).FailsAssertion {
		b.Fail(failure.Assert, b.PointerArg(1))
		return nil
	}
	return appendPiece(b, func(t vm.Thread) []byte { return append([]byte(t.Text(t.Value(pointer))), 0) })
}

func appendNumbers(b *vm.Builder) []vm.Reg {
	const most = 7
	var numbers []vm.Reg
	for i := range int(min(b.ConstArg(1), most)) {
		numbers = append(numbers, b.Arg(2 + i)[0])
	}
	return appendPiece(b, func(t vm.Thread) (piece []byte) {
		for _, r := range numbers {
			piece = binary.LittleEndian.AppendUint64(piece, t.Value(r))
		}
		return piece
	})
}

func appendPiece(b *vm.Builder, piece func(vm.Thread) []byte) []vm.Reg {
	descriptor, isLast := b.Arg(0)[0], b.Arg(b.Instr.NumArgs() - 1)[0]
	return b.PerThread(func(t vm.Thread) uint64 {
		if t.IsHeard() && t.Value(descriptor) != 0 {
			draft := t.Draft()
			*draft = append(*draft, piece(t)...)
			if t.Value(isLast) != 0 {
				m := message(*draft)
				t.Print(builtin.Sprintf(m.Text(), &m))
				*draft = nil
			}
		}
		return t.Value(descriptor)
	})
}
