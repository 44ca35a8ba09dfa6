package caseio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
)

// maxLooseBytes is how much of one attachment is read out, to be tried file by file.
const maxLooseBytes = 512 << 20

// An Attachment is a file from an issue, unpacked.
type Attachment struct {
	// Files has what an archive holds, or else the file itself. Text is in UTF-8.
	Files     map[string][]byte
	IsArchive bool
	// IsCase is set for an archive that says by itself what to run, as one from Pack does.
	IsCase bool
}

// OpenAttachment unpacks and decodes a file. The error is an *InputError or the context's.
func OpenAttachment(ctx context.Context, name string, content []byte) (Attachment, error) {
	a := newArchive(name)
	err := a.unpack(ctx, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
	if errors.Is(err, errNotArchive) {
		data, err := readLoose(ctx, name, bytes.NewReader(content), maxLooseBytes)
		return Attachment{Files: map[string][]byte{name: data}}, err
	}
	if err == nil {
		a, err = a.unwrap(ctx)
	}
	if err != nil {
		return Attachment{}, err
	}
	opened := Attachment{Files: map[string][]byte{}, IsArchive: true}
	left := uint64(maxLooseBytes)
	for dir := range a.tree {
		files, _, _ := a.list(dir)
		opened.IsCase = opened.IsCase || slices.ContainsFunc(recognise(files), func(c candidate) bool { return path.Ext(c.name) != ".sh" })
	}
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		data := a.files[name]
		if data == nil || opened.IsCase && !leadsToCommand(path.Base(name)) { // a launch's memory can be huge
			continue
		}
		opened.Files[name], err = readLoose(ctx, name, data.Section(0, data.Size()), left)
		if err != nil {
			return Attachment{}, err
		}
		left -= min(left, uint64(len(opened.Files[name])))
	}
	return opened, nil
}

func readLoose(ctx context.Context, name string, r io.Reader, limit uint64) ([]byte, error) {
	data, err := readAll(ctx, name, r, limit)
	isUTF16 := bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
	if err != nil || !isUTF16 && bytes.IndexByte(data, 0) >= 0 {
		return data, err
	}
	return decodeText(data), nil
}
