package trace

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

const (
	writerPageSize = 32
	writerPageCost = 3 // how many events take as much memory as a page
)

// lastWriters knows for each byte the event that last wrote it.
type lastWriters map[writerPage]*[writerPageSize]ID

// A writerPage is part of one copy of an object: each thread has its own stack
// slots, and each block its own shared memory.
type writerPage struct {
	object   *failure.Object
	instance uint64
	owner    Place
	index    uint64
}

func regionOf(thread *Thread, span Span, instance uint64) writerPage {
	page := writerPage{object: span.Object}
	switch span.Object.Storage {
	case failure.Private, failure.Parameter:
		page.instance, page.owner = instance, thread.Here
	case failure.Shared:
		page.owner.Block = thread.Here.Block
	}
	return page
}

// read calls visit for each run of bytes that have the same writer, which may be None.
func (w lastWriters) read(key writerPage, span emulator.Span, visit func(ID)) {
	var page *[writerPageSize]ID
	previous := None
	for at := span.Offset; at < span.Offset+span.Size; at++ {
		if at == span.Offset || at%writerPageSize == 0 {
			key.index = at / writerPageSize
			page = w[key]
		}
		writer := None
		if page != nil {
			writer = page[at%writerPageSize] - 1
		}
		if at == span.Offset || writer != previous {
			visit(writer)
		}
		previous = writer
	}
}

func (w lastWriters) write(key writerPage, span emulator.Span, id ID) {
	var page *[writerPageSize]ID
	for at := span.Offset; at < span.Offset+span.Size && len(w)*writerPageCost < MaxEvents; at++ {
		if page == nil || at%writerPageSize == 0 {
			key.index = at / writerPageSize
			page = w[key]
			if page == nil {
				page = new([writerPageSize]ID)
				w[key] = page
			}
		}
		page[at%writerPageSize] = id + 1 // so that a new page is all None
	}
}
