package caseio

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A storage holds files, on disk or from an archive. Its names are clean,
// relative and have forward slashes; "." is its top.
type storage interface {
	// list returns the sorted names in a folder.
	list(dir string) (files, folders []string, err error)
	// size fails with fs.ErrNotExist, errLink or errIrregular for all but a plain file.
	size(name string) (uint64, error)
	read(ctx context.Context, name string) (*launch.Bytes, error)
	close()
}

var (
	errLink      = errors.New("is a link that cannot be followed inside the case; put the file itself there")
	errIrregular = errors.New("is not a plain file; name a file")
)

// A folder is the part of a storage that one case may read.
type folder struct {
	storage storage
	dir     string
	used    map[string]*launch.Bytes // every file read so far
}

func newFolder(s storage, dir string) *folder {
	return &folder{s, dir, map[string]*launch.Bytes{}}
}

// cleanName returns a name as a storage spells it, and whether it stays inside.
func cleanName(name string) (string, bool) {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	drive := len(name) > 1 && name[1] == ':'
	return name, filepath.IsLocal(name) && !drive && !strings.ContainsRune(name, 0)
}

func (f *folder) has(name string) bool {
	_, err := f.storage.size(path.Join(f.dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

// files returns the names in one of the case's folders.
func (f *folder) files(dir string) []string {
	files, _, _ := f.storage.list(path.Join(f.dir, dir)) // what cannot be listed offers nothing
	return files
}

// size returns the length of a file that the case names.
func (f *folder) size(name string) (uint64, error) {
	clean, inside := cleanName(name)
	if !inside {
		return 0, faultf(name, "lies outside the case; copy it into the case's folder and name it relative to that")
	}
	size, err := f.storage.size(path.Join(f.dir, clean))
	switch {
	case err == nil:
		return size, nil
	case errors.Is(err, fs.ErrNotExist):
		for _, other := range f.files(path.Dir(clean)) {
			if strings.EqualFold(other, path.Base(clean)) {
				return 0, faultf(clean, "is not in the case; did you mean %q?", path.Join(path.Dir(clean), other))
			}
		}
		return 0, faultf(clean, "is not in the case; add the file or correct its name")
	case errors.Is(err, errLink), errors.Is(err, errIrregular):
		return 0, faultf(clean, "%v", err)
	}
	return 0, unreadable(clean, err)
}

// bytes returns a file as it is, and makes it a part of the case.
func (f *folder) bytes(ctx context.Context, name string, limit uint64) (*launch.Bytes, error) {
	size, err := f.size(name)
	if err != nil {
		return nil, err
	}
	name, _ = cleanName(name)
	if size > limit {
		return nil, tooLarge(name, limit)
	}
	if f.used[name] == nil {
		data, err := f.storage.read(ctx, path.Join(f.dir, name))
		if err != nil {
			return nil, unreadable(name, err)
		}
		f.used[name] = data
	}
	return f.used[name], nil
}

// document is bytes for a file that is parsed whole, and may be gzipped.
func (f *folder) document(ctx context.Context, name string, limit uint64) ([]byte, error) {
	data, err := f.bytes(ctx, name, limit)
	if err != nil {
		return nil, err
	}
	return readAll(ctx, name, data.Section(0, data.Size()), limit)
}

// forget takes back a file that turned out to be no part of the case.
func (f *folder) forget(name string) { delete(f.used, name) }
