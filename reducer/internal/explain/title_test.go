package explain

import (
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

func TestTitleSaysWhereAnAccessLands(t *testing.T) {
	for offset, want := range map[int64]string{
		1280: "reads 8 bytes just past the end of `e` (1,280 bytes)",
		2304: "reads 8 bytes, 1,024 bytes past the end of `e` (1,280 bytes)",
		1276: "reads 8 bytes at byte 1,276, across the end of `e` (1,280 bytes)",
		-8:   "reads 8 bytes just before the start of `e` (1,280 bytes)",
		-1:   "reads 8 bytes, 1 byte before the start of `e` (1,280 bytes)",
	} {
		f := &failure.Failure{
			Kind: failure.OutOfBounds, Access: failure.Read, Size: 8, Offset: offset,
			Object: failure.Object{Storage: failure.Buffer}, ObjectName: "e", ObjectSize: 1280,
		}
		if got := deed(f); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
