package launch

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestBytesBehaveLikeASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const size = 5*PageSize + 100
	model, b := make([]byte, size), Zeros(size)
	for range 20 {
		offset := uint64(random.IntN(3)*2*PageSize + PageSize - random.IntN(50)) // near the edge of a page
		patch := Patch{Offset: offset, Bytes: bytes.Repeat([]byte{byte(random.IntN(3))}, random.IntN(100))}
		earlier, earlierModel := b, bytes.Clone(model)
		b = b.Patched(patch)
		copy(model[offset:], patch.Bytes)
		if !bytes.Equal(b.Read(0, size), model) || !bytes.Equal(earlier.Read(0, size), earlierModel) {
			t.Fatalf("wrong after the patch %v", patch)
		}
		if part := b.Slice(offset-7, 107); !bytes.Equal(part.Read(0, part.Size()), model[offset-7:][:107]) {
			t.Fatalf("wrong slice at %d", offset)
		}
		if at, differ := Zeros(size).Patched(b.Patches()...).FirstDifference(BytesOf(model)); differ {
			t.Fatalf("its patches differ at %d", at)
		}
	}
	if at, differ := b.FirstDifference(b.Patched(Patch{Offset: size - 1, Bytes: []byte{9}})); !differ || at != size-1 {
		t.Errorf("got a difference at %d, %v", at, differ)
	}
}

func TestReadBytesKeepsNoZeros(t *testing.T) {
	data := make([]byte, 2*PageSize+5)
	data[PageSize+1] = 1
	var kept uint64
	b, err := ReadBytes(iotest.HalfReader(bytes.NewReader(data)), func(n uint64) error { kept += n; return nil })
	if err != nil || kept != PageSize || b.Page(0) != nil || b.Page(2) != nil {
		t.Fatalf("kept %d bytes, %v", kept, err)
	}
	if err := iotest.TestReader(b.Section(0, b.Size()), data); err != nil {
		t.Error(err)
	}
	cut := io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := ReadBytes(cut, func(uint64) error { return nil }); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a truncated stream gave %v", err)
	}
}
