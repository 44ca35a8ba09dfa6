package caseio

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A disk is a storage in the file system. Its root keeps links from leading out.
type disk struct{ root *os.Root }

func openDisk(dir string) (storage, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, unreadable(dir, err)
	}
	return disk{root}, nil
}

func (d disk) list(dir string) (files, folders []string, err error) {
	entries, err := fs.ReadDir(d.root.FS(), dir)
	for _, entry := range entries {
		switch {
		case isClutter(entry.Name()):
		case entry.IsDir():
			folders = append(folders, entry.Name())
		default:
			files = append(files, entry.Name())
		}
	}
	return files, folders, err
}

func (d disk) size(name string) (uint64, error) {
	info, err := d.root.Stat(name)
	switch {
	case err != nil && d.crossesLink(name):
		return 0, errLink
	case errors.Is(err, syscall.ENOTDIR):
		return 0, fs.ErrNotExist
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, errIrregular
	}
	return uint64(info.Size()), nil
}

// crossesLink reports whether a link that cannot be followed lies on the way to name.
func (d disk) crossesLink(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := d.root.Lstat(name); err == nil {
			_, err := d.root.Stat(name)
			return info.Mode()&fs.ModeSymlink != 0 && err != nil
		}
	}
	return false
}

func (d disk) read(ctx context.Context, name string) (*launch.Bytes, error) {
	file, err := d.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return launch.ReadBytes(contextReader{ctx, file}, func(uint64) error { return nil })
}

func (d disk) close() { _ = d.root.Close() }
