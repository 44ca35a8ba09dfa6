package caseio

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
)

// reportNames are the files that a reduction leaves beside its case.
var reportNames = []string{"report.md", "report.json", "report.html"}

// reproducerName matches those that only a launch has, so a compiler's input may be called so.
var reproducerName = regexp.MustCompile(`^repro(\.(c|cu|hip|py)|-\d+\.bin)$`)

// Pack writes a zip of the files that Load reads for the case at path, and of
// its reports. The same files always give the same bytes. Nothing is written
// for a case that does not load.
func (ch Choice) Pack(ctx context.Context, path string, w io.Writer) error {
	ch.withReports = true
	at, _, err := ch.take(ctx, path)
	if err != nil {
		return err
	}
	files := fileSet(at.used)
	manifest := files[at.manifest]
	delete(files, at.manifest)
	files[at.packedAs] = manifest
	if err := checkPackable(path, files); err != nil {
		return err
	}
	return writeZip(ctx, w, files)
}

// Zip returns what Write would store, as an archive.
func Zip(c *cases.Case) ([]byte, error) {
	files, err := layOut(c, nil)
	if err != nil {
		return nil, err
	}
	delete(files, ledgerName)
	var archive bytes.Buffer
	err = writeZip(context.Background(), &archive, files)
	return archive.Bytes(), err
}

func (f *folder) readReports(ctx context.Context) error {
	for _, name := range f.files(".") {
		if slices.Contains(reportNames, name) || reproducerName.MatchString(name) && f.has(manifestName) {
			if _, err := f.bytes(ctx, name, maxManifestBytes); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkPackable refuses files whose archive Load would refuse.
func checkPackable(path string, files fileSet) error {
	var expanded, resident uint64
	for _, data := range files {
		expanded += data.Size()
		for i := range data.Pages() {
			resident += uint64(len(data.Page(i)))
		}
	}
	if len(files) > maxEntries || expanded > maxExpandedBytes || resident > maxResidentBytes {
		return faultf(path, "is too large for an archive, which holds up to %d files of %s in all, %s of them not zeros; reduce it first and pack the result",
			maxEntries, sizeText(maxExpandedBytes), sizeText(maxResidentBytes))
	}
	return nil
}

func writeZip(ctx context.Context, w io.Writer, files fileSet) error {
	earliest := time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC) // that a zip can hold
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: earliest}
		header.SetMode(0o644)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := io.Copy(entry, contextReader{ctx, files[name].Section(0, files[name].Size())}); err != nil {
			return err
		}
	}
	return archive.Close()
}
