package caseio

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

func gzipped(t testing.TB, data string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, data)
	must(t, errors.Join(err, w.Close()))
	return out.String()
}

func (files texts) zip(t testing.TB) string {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name})
		must(t, err)
		_, err = io.WriteString(entry, files[name])
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

// tar ends with the last header, whose contents are left out.
func (files texts) tar(t testing.TB, last *tar.Header) string {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}))
		_, err := io.WriteString(w, files[name])
		must(t, err)
	}
	must(t, w.WriteHeader(last))
	return out.String()
}

// output runs a real tool and returns what it prints.
func output(t *testing.T, dir, tool string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func TestArchivesOfOneCase(t *testing.T) {
	base := testCase()
	flat, wrapped := base.folder(t), base.under("report/case/").folder(t)
	want := mustLoad(t, flat)
	mac := base.under("case/").with("__MACOSX/case/launch.json", "x").with("case/._launch.json", "x").with(".DS_Store", "x")
	windows := texts{`case\in\`: ""}
	for name, text := range base {
		windows[`case\`+strings.ReplaceAll(name, "/", `\`)] = text
	}
	for name, archive := range map[string]func(*testing.T) string{
		"zip":            func(t *testing.T) string { return output(t, flat, "zip", "-qr", "-", ".") },
		"wrapped zip":    func(t *testing.T) string { return output(t, wrapped, "zip", "-qr", "-", "report") },
		"tar":            func(t *testing.T) string { return output(t, flat, "tar", "-cf", "-", ".") },
		"wrapped tar.gz": func(t *testing.T) string { return output(t, wrapped, "tar", "-czf", "-", "report") },
		"tar.xz":         func(t *testing.T) string { return output(t, flat, "tar", "-cJf", "-", ".") },
		"tar.zst":        func(t *testing.T) string { return output(t, flat, "tar", "--zstd", "-cf", "-", ".") },
		"macOS":          func(t *testing.T) string { return mac.zip(t) },
		"Windows":        func(t *testing.T) string { return windows.zip(t) },
		"gzipped zip":    func(t *testing.T) string { return gzipped(t, base.zip(t)) },
		"zipped zip":     func(t *testing.T) string { return texts{"case.zip": base.zip(t)}.zip(t) },
		"hard link": func(t *testing.T) string {
			return base.without("in/data.bin").with("a", "12345678").tar(t, &tar.Header{Name: "in/data.bin", Typeflag: tar.TypeLink, Linkname: "a"})
		},
	} {
		t.Run(name, func(t *testing.T) { wantSameCase(t, wantRoundTrips(t, fileOf(t, archive(t))), want) })
	}
	t.Run("gzipped manifest", func(t *testing.T) {
		dir := base.without("launch.json").with("mine.json.gz", gzipped(t, testManifest)).folder(t)
		wantSameCase(t, wantRoundTrips(t, filepath.Join(dir, "mine.json.gz")), want)
	})
}

func TestFaultsOfAnArchive(t *testing.T) {
	base := testCase()
	sound, soundTar := base.zip(t), gzipped(t, base.tar(t, &tar.Header{Name: "empty"}))
	two := base.under("a/")
	maps.Copy(two, base.under("b/"))
	crowd := texts{}
	for i := range maxEntries + 1 {
		crowd[fmt.Sprint(i)] = ""
	}
	var bomb bytes.Buffer
	w := zip.NewWriter(&bomb)
	_, err := w.CreateRaw(&zip.FileHeader{Name: "big", Method: zip.Deflate, UncompressedSize64: maxExpandedBytes + 1})
	must(t, errors.Join(err, w.Close()))

	for name, test := range map[string]struct{ archive, want string }{
		"two cases":    {two.zip(t), `upload: holds 2 cases ("a/launch.json", "b/launch.json")`},
		"no case":      {base.without("launch.json").zip(t), "upload: holds no case"},
		"empty":        {texts{}.zip(t), "upload: holds no case"},
		"short zip":    {sound[:len(sound)/2], "upload: is damaged or cut short"},
		"changed zip":  {strings.Replace(sound, "12345678", "12345679", 1), "upload: is damaged or cut short"},
		"short tar.gz": {soundTar[:len(soundTar)-6], "upload: is damaged or cut short"},
		"parent":       {base.with("../x", "").zip(t), `the entry "../x" leads outside the archive`},
		"absolute":     {base.tar(t, &tar.Header{Name: "/x"}), `the entry "/x" leads outside the archive`},
		"twice":        {base.tar(t, &tar.Header{Name: "./kernel.ll"}), `holds "kernel.ll" twice`},
		"symlink":      {base.without("in/data.bin").tar(t, &tar.Header{Name: "in/data.bin", Typeflag: tar.TypeSymlink, Linkname: "../../x"}), "in/data.bin is a link"},
		"sibling":      {base.edit(t, "launch.json", "in/", "../").under("case/").with("data.bin", "12345678").zip(t), "lies outside the case"},
		"entries":      {crowd.zip(t), "more than the limit of 10000 entries"},
		"zip bomb":     {bomb.String(), "expands to more than the limit of 16 GiB"},
		"tar bomb":     {gzipped(t, base.tar(t, &tar.Header{Name: "big", Size: maxExpandedBytes})), "expands to more than the limit of 16 GiB"},
		"xz":           {"\xfd7zXZ\x00\x00", "upload: is damaged or cut short"},
		"text":         {"<html>Not found</html>", "is neither JSON nor a zip or tar archive"},
		"inner fault":  {base.without("kernel.ll").under("case/").zip(t), "launch.json:3: module: kernel.ll is not in the case"},
	} {
		t.Run(name, func(t *testing.T) { wantRefusal(t, fileOf(t, test.archive), test.want) })
	}
	t.Run("encrypted", func(t *testing.T) {
		wantRefusal(t, fileOf(t, output(t, base.folder(t), "zip", "-qr", "-P", "word", "-", ".")), "is encrypted")
	})
}

func TestDataThatIsNotZerosIsLimited(t *testing.T) {
	for data, wantErr := range map[string]bool{"\x00": false, "x": true} {
		a := newArchive("upload")
		a.resident.left = 100
		archive := texts{"a": strings.Repeat(data, 1000)}.zip(t)
		if err := a.unpack(t.Context(), io.NewSectionReader(strings.NewReader(archive), 0, int64(len(archive)))); (err != nil) != wantErr {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestLoadStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, path := range []string{testCase().folder(t), fileOf(t, testCase().zip(t))} {
		if _, err := Load(ctx, path); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestPackHoldsOnlyTheCase(t *testing.T) {
	files := testCase().with("notes.txt", "private").with("report.md", "# Report")
	var first, second bytes.Buffer
	must(t, Choice{}.Pack(t.Context(), files.folder(t), &first))
	must(t, Choice{}.Pack(t.Context(), fileOf(t, files.under("case/").zip(t)), &second))
	if !bytes.Equal(first.Bytes(), second.Bytes()) {
		t.Error("the same files gave two different zips")
	}
	r, err := zip.NewReader(bytes.NewReader(first.Bytes()), int64(first.Len()))
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, r))
	if got := readFolder(t, dir); !maps.Equal(got, files.without("notes.txt")) {
		t.Errorf("got %q", got)
	}

	var none bytes.Buffer
	wantFault(t, Choice{}.Pack(t.Context(), files.without("in/data.bin").folder(t), &none), "in/data.bin is not in the case")
	if none.Len() != 0 {
		t.Error("a faulty case was written")
	}
}

// FuzzLoad checks that any manifest either is refused as input or round-trips.
func FuzzLoad(f *testing.F) {
	f.Add(testManifest)
	f.Add(`{"grid": 1, "block": [2], "bounds": "inferred", "globals": [{"name": "table", "patches": [{"offset": 1, "bytes": "ff"}]}],
		"buffers": [{"name": "a", "size": 9, "address": "0x1000", "expect": {}}], "args": [{"ptr": -1}, {"bytes": "01000000"}]}`)
	f.Fuzz(func(t *testing.T, manifest string) {
		path := fileOf(t, testCase().with("launch.json", manifest).zip(t))
		if c, err := Load(t.Context(), path); err != nil {
			wantFault(t, err)
		} else if c.Launch.BufferBytes() < 1<<20 {
			wantRoundTrips(t, path)
		}
	})
}
