package caseio

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// An archive is a storage unpacked into memory, where zeros cost nothing and
// no name can reach the file system.
type archive struct {
	name  string                   // for messages
	files map[string]*launch.Bytes // nil for a link or special file
	tree  map[string]map[string]bool

	entries, expanded, resident quota
}

func newArchive(name string) *archive {
	const cure = "; archive only the case's own files, as `gpu-reduce pack` does, or give the case as a folder"
	return &archive{
		name: name, files: map[string]*launch.Bytes{}, tree: map[string]map[string]bool{},
		entries:  quota{maxEntries, faultf(name, "has more than the limit of %d entries"+cure, maxEntries)},
		expanded: quota{maxExpandedBytes, faultf(name, "expands to more than the limit of %s"+cure, sizeText(maxExpandedBytes))},
		resident: quota{maxResidentBytes, faultf(name, "holds more than the limit of %s of data that is not zeros"+cure, sizeText(maxResidentBytes))},
	}
}

var errNotArchive = errors.New("not an archive")

// unpack adds the files of a zip or tar archive, compressed or not.
func (a *archive) unpack(ctx context.Context, file *io.SectionReader) error {
	r, kind, err := decompress(contextReader{ctx, file})
	switch {
	case err != nil:
	case kind == unknownFormat:
		return errNotArchive
	case kind != zipFormat && kind != tarFormat:
		return faultf(a.name, "is compressed with %s, which is not supported; unpack it, or make a zip or tar.gz", kind)
	case file.Size() > maxArchiveBytes:
		return faultf(a.name, "is larger than the limit of %s for an archive; give the case as a folder", sizeText(maxArchiveBytes))
	case kind == tarFormat:
		err = a.unpackTar(ctx, r)
	default:
		if file, err = a.seekable(file, r); err == nil {
			err = a.unpackZip(ctx, file)
		}
	}
	if err != nil {
		return unreadable(a.name, err)
	}
	return nil
}

// seekable returns a zip for random access: the file itself, or if that is compressed its contents.
func (a *archive) seekable(file *io.SectionReader, contents io.Reader) (*io.SectionReader, error) {
	head := make([]byte, sniffBytes)
	if n, _ := file.ReadAt(head, 0); sniff(head[:n]) == zipFormat {
		return file, nil
	}
	data, err := launch.ReadBytes(meteredReader{contents, &a.expanded}, a.resident.spend)
	if err != nil {
		return nil, err
	}
	return data.Section(0, data.Size()), nil
}

func (a *archive) unpackZip(ctx context.Context, file *io.SectionReader) error {
	r, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	// The reader holds each entry to its declared size, so a bomb shows before any is expanded.
	for _, entry := range r.File {
		if err := a.admit(entry.Name, entry.UncompressedSize64); err != nil {
			return err
		}
	}
	for _, entry := range r.File {
		if err := a.addZipEntry(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) addZipEntry(ctx context.Context, entry *zip.File) error {
	const encrypted = 1
	switch {
	case entry.Mode().IsDir(), strings.HasSuffix(entry.Name, `\`):
		return nil
	case !entry.Mode().IsRegular():
		return a.add(entry.Name, nil)
	case entry.Flags&encrypted != 0:
		return faultf(a.name, "is encrypted; make it again without a password")
	}
	r, err := entry.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return faultf(a.name, "uses compression method %d, which is not supported; make it again with `gpu-reduce pack` or `zip -r`", entry.Method)
	} else if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	return a.addContents(ctx, entry.Name, r)
}

func (a *archive) unpackTar(ctx context.Context, stream io.Reader) error {
	// Headers can be chained without end, and no entry declares them.
	stream = meteredReader{stream, &quota{2 * maxExpandedBytes, a.expanded.exceeded}}
	for r := tar.NewReader(stream); ; {
		entry, err := r.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // gzip's checksum comes last
			return err
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if entry.Typeflag == tar.TypeXGlobalHeader {
			entry.Name = "."
		}
		if err := a.admit(entry.Name, uint64(entry.Size)); err != nil {
			return err
		}
		switch entry.Typeflag {
		case tar.TypeDir, tar.TypeXGlobalHeader:
		case tar.TypeReg, tar.TypeGNUSparse:
			err = a.addContents(ctx, entry.Name, r)
		case tar.TypeLink: // how tar stores a file's second name
			target, _ := cleanName(entry.Linkname)
			err = a.add(entry.Name, a.files[target])
		default:
			err = a.add(entry.Name, nil)
		}
		if err != nil {
			return err
		}
	}
}

// admit checks an entry by its header alone.
func (a *archive) admit(name string, size uint64) error {
	const longestName = 1024
	if len(name) > longestName {
		return faultf(a.name, "has an entry whose name is longer than %d bytes; archive only the case's own files", longestName)
	}
	if _, inside := cleanName(name); !inside {
		return faultf(a.name, "the entry %q leads outside the archive; make it again from inside the case's folder", name)
	}
	if err := a.entries.spend(1); err != nil {
		return err
	}
	return a.expanded.spend(size)
}

func (a *archive) addContents(ctx context.Context, name string, r io.Reader) error {
	data, err := launch.ReadBytes(contextReader{ctx, r}, a.resident.spend)
	if err != nil {
		return err
	}
	return a.add(name, data)
}

func (a *archive) add(name string, data *launch.Bytes) error {
	name, _ = cleanName(name)
	if name == "." || slices.ContainsFunc(strings.Split(name, "/"), isClutter) {
		return nil
	}
	if earlier, twice := a.files[name]; twice && (earlier != data || data == nil) {
		return faultf(a.name, "holds %q twice; make a new archive instead of adding to an old one", name)
	}
	a.files[name] = data
	for isFolder := false; name != "."; name, isFolder = path.Dir(name), true {
		dir := path.Dir(name)
		if a.tree[dir] == nil {
			a.tree[dir] = map[string]bool{}
		}
		a.tree[dir][path.Base(name)] = isFolder
	}
	return nil
}

// isClutter recognises what macOS adds to folders and archives.
func isClutter(name string) bool {
	return name == "__MACOSX" || name == ".DS_Store" || strings.HasPrefix(name, "._")
}

// unwrap returns the archive that is all that a holds, or else a. A CI system
// zips an artifact even if it is an archive already.
func (a *archive) unwrap(ctx context.Context) (*archive, error) {
	for name, data := range a.files {
		if len(a.files) > 1 || data == nil {
			break
		}
		inner := newArchive(name)
		inner.resident.left = a.resident.left
		if err := inner.unpack(ctx, data.Section(0, data.Size())); !errors.Is(err, errNotArchive) {
			return inner, err
		}
	}
	return a, nil
}

func (a *archive) list(dir string) (files, folders []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(a.tree[dir])) {
		if a.tree[dir][name] {
			folders = append(folders, name)
		} else {
			files = append(files, name)
		}
	}
	return files, folders, nil
}

func (a *archive) size(name string) (uint64, error) {
	switch data, found := a.files[name]; {
	case data != nil:
		return data.Size(), nil
	case found:
		return 0, errLink
	case a.tree[name] != nil:
		return 0, errIrregular
	}
	return 0, fs.ErrNotExist
}

func (a *archive) read(_ context.Context, name string) (*launch.Bytes, error) {
	return a.files[name], nil
}

func (*archive) close() {}
