package caseio

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// The ledger marks a folder as an output, and lists the files that are ours to replace.
const (
	ledgerName   = ".gpu-reduce"
	ledgerHeader = "# gpu-reduce wrote these files, and replaces them when it writes here again.\n"
)

// CheckOutput reports whether a reduction of input may be written to dir, which
// must be new, empty or an earlier output, and must not hold the input.
func CheckOutput(dir, input string) error {
	if out, err := os.Stat(dir); err == nil && holds(out, input) {
		return faultf(dir, "is or holds the input, which must not be overwritten; choose another folder with -o")
	}
	_, err := readLedger(dir)
	return err
}

// CheckRemovable reports a folder in which something would be left after the removal of an output, and of the entries that are spoken for.
func CheckRemovable(dir string, isSpokenFor func(fs.DirEntry) bool) error {
	entries, _ := os.ReadDir(dir) // RemoveOutput says what is wrong with dir
	ours, _ := readLedger(dir)
	for _, entry := range entries {
		name := entry.Name()
		isOurs := name == ledgerName || slices.ContainsFunc(ours, func(file string) bool { return strings.HasPrefix(file+"/", name+"/") })
		if !isOurs && !isClutter(name) && !isSpokenFor(entry) {
			return faultf(dir, "is not empty, and %s is not an earlier output of gpu-reduce; move that, or choose another folder with -o", name)
		}
	}
	return nil
}

// holds reports whether a path is dir or lies below it.
func holds(dir fs.FileInfo, name string) bool {
	name, err := filepath.Abs(name)
	if err == nil {
		name, err = filepath.EvalSymlinks(name)
	}
	for child := ""; err == nil && name != child; name, child = filepath.Dir(name), name {
		if info, err := os.Stat(name); err == nil && os.SameFile(dir, info) {
			return true
		}
	}
	return false
}

// readLedger returns the files that an earlier Write left in dir, and refuses
// a folder that is somebody else's.
func readLedger(dir string) ([]string, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, faultf(dir, "is a file, and the output is a folder; choose another name with -o")
	}
	entries, err := os.ReadDir(dir)
	if system, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		return nil, faultf(dir, "cannot hold the output (%v); choose another folder with -o", system.Err)
	}
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !isClutter(e.Name()) }) {
		return nil, nil
	}
	text, _ := os.ReadFile(filepath.Join(dir, ledgerName))
	list, ours := strings.CutPrefix(string(text), ledgerHeader)
	if !ours {
		return nil, faultf(dir, "is not empty, and is not an earlier output of gpu-reduce; choose a new or empty folder with -o")
	}
	return slices.DeleteFunc(strings.Split(list, "\n"), func(name string) bool { return !filepath.IsLocal(name) }), nil
}

func ledgerOf(names []string) *launch.Bytes {
	slices.Sort(names)
	return launch.BytesOf([]byte(ledgerHeader + strings.Join(slices.Compact(names), "\n") + "\n"))
}

// Write stores a case in dir as launch.json, kernel.ll, buffers and sources,
// or as a command and its files, together with the extra files. With a nil case it stores only those. It
// replaces what an earlier Write left there, and touches nothing else.
func Write(dir string, c *cases.Case, extra map[string][]byte) error {
	files, err := layOut(c, extra)
	if err != nil {
		return err
	}
	old, err := readLedger(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if swapIn(dir, files, old) {
		return nil
	}
	return replaceFiles(dir, files, old)
}

// swapIn replaces the whole folder in one step, and reports whether it could.
// It cannot where the folder is a mount point, and must not where it is the
// working directory or has files that are not ours.
func swapIn(dir string, files fileSet, old []string) bool {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil || !canExchange {
		return false
	}
	info, err := os.Stat(dir)
	if err != nil || holds(info, ".") || !holdsOnly(dir, old) {
		return false
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), ledgerName+"-*")
	if err != nil {
		return false
	}
	root, err := os.OpenRoot(staging)
	if err == nil {
		err = errors.Join(stage(root, ".", files), root.Close(), os.Chmod(staging, info.Mode()))
	}
	if err != nil || exchange(staging, dir) != nil {
		_ = os.RemoveAll(staging)
		return false
	}
	// By name, in case somebody has added a file meanwhile.
	if root, err := os.OpenRoot(staging); err == nil {
		_ = errors.Join(removeFiles(root, append(old, ledgerName)), root.Close(), os.Remove(staging))
	}
	return true
}

// holdsOnly reports whether dir has nothing but the ledger and the named files.
func holdsOnly(dir string, names []string) bool {
	ours := map[string]bool{".": true, ledgerName: true}
	for _, name := range names {
		for name = path.Clean(name); name != "."; name = path.Dir(name) {
			ours[name] = true
		}
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if !ours[name] {
			return fs.ErrExist
		}
		return err
	}) == nil
}

// replaceFiles replaces an output file by file. The manifest and the command go
// first and come back last, so that a mixture of two cases never loads.
func replaceFiles(dir string, files fileSet, old []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if _, err := root.Lstat(name); err == nil && !slices.Contains(old, name) {
			return faultf(filepath.Join(dir, name), "was not written by gpu-reduce, which needs that name; move it, or choose another folder with -o")
		}
	}
	const staging = ledgerName + "-staging"
	defer func() { _ = root.RemoveAll(staging) }()
	// Until the end the ledger lists both outputs, so that the next Write clears up after a crash.
	err = writeFile(root, ledgerName, ledgerOf(slices.Concat(old, names)))
	if err == nil {
		err = stage(root, staging, files)
	}
	leading := []string{commandName, manifestName}
	for _, name := range leading {
		if err == nil && slices.Contains(old, name) {
			err = removeFiles(root, []string{name})
		}
	}
	if err == nil {
		err = removeFiles(root, slices.DeleteFunc(old, func(name string) bool { return files[name] != nil }))
	}
	for _, last := range leading {
		if files[last] != nil {
			names = append(slices.DeleteFunc(names, func(name string) bool { return name == last }), last)
		}
	}
	for _, name := range append(names, ledgerName) {
		if err == nil {
			err = errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.Rename(path.Join(staging, name), name))
		}
	}
	if err != nil {
		return fmt.Errorf("writing to %s: %w", dir, err)
	}
	return nil
}

// stage writes files and their ledger below dir.
func stage(root *os.Root, dir string, files fileSet) error {
	for name, data := range files {
		if err := writeFile(root, path.Join(dir, name), data); err != nil {
			return err
		}
	}
	return writeFile(root, path.Join(dir, ledgerName), ledgerOf(slices.Collect(maps.Keys(files))))
}

// writeFile leaves holes for pages of zeros.
func writeFile(root *os.Root, name string, data *launch.Bytes) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	for i := 0; i < data.Pages() && err == nil; i++ {
		_, err = file.WriteAt(data.Page(i), int64(i)*launch.PageSize)
	}
	return errors.Join(err, file.Truncate(int64(data.Size())), file.Close())
}

// removeFiles removes files, and the folders that this leaves empty.
func removeFiles(root *os.Root, names []string) error {
	for _, name := range names {
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
				break
			}
		}
	}
	return nil
}
