package caseio

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// An entry's "unwritten" is true for all of it, a list of ranges, or the name of
// a file in which each byte that is not 0 marks one.

// maxListedRanges is where a list gives way to a file.
const maxListedRanges = 64

func (w *caseWriter) addUnwritten(name string, data *launch.Bytes) (value jsontext.Value) {
	switch ranges := data.UnwrittenIn(launch.Range{Size: data.Size()}, maxListedRanges+1); {
	case len(ranges) == 0:
	case ranges[0].Size == data.Size():
		value = jsontext.Value("true")
	case len(ranges) > maxListedRanges:
		value, _ = jsontext.AppendQuote(nil, w.add(name, ".unwritten.bin", data.Mask())) // the name is portable
	default:
		value, _ = json.Marshal(ranges) // numbers cannot fail
	}
	return value
}

func (r *manifestReader) withUnwritten(ctx context.Context, field string, value jsontext.Value, data *launch.Bytes) (*launch.Bytes, error) {
	if !given(value) || value.Kind() == 'f' {
		return data, nil
	}
	mask, err := r.readMask(ctx, value, data.Size())
	if err != nil {
		return nil, r.blame(field+".unwritten", err)
	}
	return data.Marked(mask).WithUnwrittenAs(launch.Pattern), nil
}

func (r *manifestReader) readMask(ctx context.Context, value jsontext.Value, size uint64) (*launch.Bytes, error) {
	var file string
	var ranges launch.Ranges
	switch {
	case value.Kind() == 't':
		return launch.Fresh(size).Mask(), nil
	case json.Unmarshal(value, &file) == nil:
		return r.readMaskFile(ctx, file, size)
	case json.Unmarshal(value, &ranges, json.RejectUnknownMembers(true)) != nil:
		return nil, errors.New(`must be true, the name of a file, or a list such as [{"offset": 16, "size": 4}]`)
	}
	for _, unwritten := range ranges {
		if unwritten.Offset > size || unwritten.Size > size-unwritten.Offset {
			return nil, fmt.Errorf("%d bytes at offset %d end past the size of %d", unwritten.Size, unwritten.Offset, size)
		}
	}
	if err := r.patched.spend(min(size, 4*launch.PageSize*uint64(len(ranges)))); err != nil {
		return nil, err
	}
	return launch.MaskOf(size, ranges.Merged()), nil
}

func (r *manifestReader) readMaskFile(ctx context.Context, file string, size uint64) (*launch.Bytes, error) {
	marks, err := r.readFile(ctx, file, size)
	if err != nil {
		return nil, err
	}
	pages := make([][]byte, marks.Pages())
	for i := range pages {
		page := slices.Clone(marks.Page(i))
		for at, mark := range page {
			page[at] = 0xff * min(mark, 1)
		}
		pages[i] = launch.MaskPage(page)
	}
	return launch.BytesOfPages(size, pages), nil
}
