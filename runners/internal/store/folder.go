package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

type folder struct{ root string }

// NewFolder returns a store on the local disk, and creates its folder if need be.
func NewFolder(dir string) (Store, error) {
	root := filepath.Join(dir, layoutVersion)
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	return folder{root}, nil
}

func (f folder) Put(_ context.Context, key string, archive []byte) error {
	if !validKey.MatchString(key) {
		return errBadKey
	}
	if err := f.write(filepath.Join(f.root, key), archive); err != nil {
		return fmt.Errorf("cannot store a result in %s: %w", f.root, withoutPath(err))
	}
	return nil
}

func (f folder) write(dir string, archive []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(dir, "partial-") // two servers may be at it
	if err != nil {
		return err
	}
	defer func() { _, _ = partial.Close(), os.Remove(partial.Name()) }()
	if _, err := partial.Write(archive); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), filepath.Join(dir, archiveName)); err != nil {
		return err
	}
	if err := syncFolder(dir); err != nil {
		return err
	}
	return syncFolder(f.root)
}

func (f folder) Open(_ context.Context, key string) (io.ReadSeekCloser, error) {
	if !validKey.MatchString(key) {
		return nil, fs.ErrNotExist
	}
	file, err := os.Open(filepath.Join(f.root, key, archiveName))
	if err != nil {
		return nil, withoutPath(err)
	}
	return file, nil
}

func (f folder) Check(context.Context) error {
	dir := filepath.Join(f.root, probeName+"-"+rand.Text()) // two servers may be at it
	defer func() { _ = os.RemoveAll(dir) }()
	if err := f.write(dir, []byte(probeName)); err != nil {
		return withoutPath(err)
	}
	return nil
}

func (f folder) Expire(_ context.Context, before time.Time) error {
	entries, err := os.ReadDir(f.root)
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && validKey.MatchString(entry.Name()) && info.ModTime().Before(before) {
			err = errors.Join(err, withoutPath(os.RemoveAll(filepath.Join(f.root, entry.Name()))))
		}
	}
	return err
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return dir.Sync()
}

// withoutPath strips the file name from an error of package os.
func withoutPath(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}
