package tool

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A folder holds a run's working folder and its TMPDIR.
type folder string

func (f folder) work() string { return filepath.Join(string(f), "work") }
func (f folder) temp() string { return filepath.Join(string(f), "tmp") }
func (f folder) remove()      { _ = os.RemoveAll(string(f)) }

func newFolder(files map[string][]byte) (folder, error) {
	dir, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return "", err
	}
	if dir, err = filepath.Abs(dir); err == nil {
		err = folder(dir).fill(files)
	}
	if err != nil {
		folder(dir).remove()
	}
	return folder(dir), err
}

func (f folder) fill(files map[string][]byte) error {
	if err := errors.Join(os.Mkdir(f.work(), 0o700), os.Mkdir(f.temp(), 0o700)); err != nil {
		return err
	}
	return f.write(files)
}

func (f folder) write(files map[string][]byte) error {
	root, err := os.OpenRoot(f.work())
	if err != nil {
		return err
	}
	for name, data := range files {
		err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, data, 0o600))
	}
	return errors.Join(err, root.Close())
}

// collect reads those of the named files that are plain, inside and within the limit.
func (f folder) collect(patterns []string, limit int) map[string][]byte {
	files, names := map[string][]byte{}, slices.Clone(patterns)
	for _, pattern := range patterns {
		if strings.Contains(pattern, "*") {
			matches, _ := fs.Glob(os.DirFS(f.work()), pattern) // a bad pattern matches nothing
			names = append(names, matches...)
		}
	}
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(f.work(), name)); err != nil || !info.Mode().IsRegular() || info.Size() > int64(limit) {
			continue
		}
		if file, err := os.OpenInRoot(f.work(), name); err == nil {
			if data, err := io.ReadAll(io.LimitReader(file, int64(limit))); err == nil {
				files[name] = data
			}
			_ = file.Close()
		}
	}
	return files
}
