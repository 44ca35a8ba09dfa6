package caseio

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
)

// wantLoadedOrRefused allows no panic, and no error that does not tell the user what to do.
func wantLoadedOrRefused(t *testing.T, path string) {
	if _, err := Load(t.Context(), path); err != nil {
		if _, lacksTool := errors.AsType[*cases.ToolError](err); !lacksTool {
			wantFault(t, err)
		}
	}
}

// FuzzArchive starts from a tar, whose files have no checksum that would hide a change.
func FuzzArchive(f *testing.F) {
	var plain, packed bytes.Buffer
	w := tar.NewWriter(&plain)
	for name, text := range testCase() {
		must(f, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
		_, err := w.Write([]byte(text))
		must(f, err)
	}
	must(f, w.Close())
	z := gzip.NewWriter(&packed)
	_, err := z.Write(plain.Bytes())
	must(f, errors.Join(err, z.Close()))
	f.Add(plain.Bytes(), false)
	f.Add(packed.Bytes(), false)
	f.Add([]byte("\x00\x01"), true)
	f.Fuzz(func(t *testing.T, data []byte, overZip bool) {
		if overZip { // data is a list of places and bytes to change in a sound zip
			archive := []byte(testCase().zip(t))
			for ; len(data) >= 3; data = data[3:] {
				archive[(int(data[0])<<8|int(data[1]))%len(archive)] = data[2]
			}
			data = archive
		}
		wantLoadedOrRefused(t, fileOf(t, string(data)))
	})
}

func FuzzRecording(f *testing.F) {
	sound := testRecording("ptr %a, i64 %n", testBase+8, 3)
	f.Add(sound["k.json"], sound["k.memory"], sound["k.image"], "")
	f.Add(sound["k.json"], "", sound["side.ll"], "table\x00\x04\x00\x00\x00abcd")
	f.Fuzz(func(t *testing.T, record, memory, image, globals string) {
		files := maps.Clone(sound)
		maps.Copy(files, texts{"k.json": record, "k.memory": memory, "k.image": image, "k.globals": globals})
		wantLoadedOrRefused(t, files.folder(t))
	})
}
