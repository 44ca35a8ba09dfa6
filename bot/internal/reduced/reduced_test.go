package reduced

import (
	"archive/zip"
	"bytes"
	"reflect"
	"testing"
	"testing/fstest"
)

func TestOnlySmallTextIsRead(t *testing.T) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	err := w.AddFS(fstest.MapFS{"a.ll": {Data: []byte("ir")}, "b.bc": {Data: []byte("\xff")}, "c.ll": {Data: make([]byte, maxFileBytes+1)}})
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	if got := Read(archive.Bytes()); !reflect.DeepEqual(got, Case{"a.ll": "ir"}) {
		t.Errorf("got %.80q", got)
	}
}

func TestMatch(t *testing.T) {
	paths := []string{"src/a/k.cu", "src/b/k.cu", "main.cu", "lib/main.cu", "lib/only.h"}
	for name, want := range map[string]string{
		"/home/me/src/b/k.cu": "src/b/k.cu", `C:\w\a\k.cu`: "src/a/k.cu", "./main.cu": "main.cu", "only.h": "lib/only.h", "k.cu": "", "nly.h": "", "": "",
	} {
		if got := Match(name, paths); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestLitTestIsTheInputWithItsRunLine(t *testing.T) {
	const irTest, sourceTest = "; RUN: llc %s\n\nir\n", "// RUN: %clang_cc1 %s\n\nsource\n"
	for command, want := range map[string]string{
		"prlimit --as=8 llc-19 ./a.ll -o /dev/null": irTest,
		"clang-22 -cc1 -include b.ll a.cu":          sourceTest,
		"llc b.ll":                                  "",
		"clang a.cu -o a && ./a":                    "",
		"":                                          "",
	} {
		c := Case{"command": command + "\n", "a.ll": irTest, "a.cu": sourceTest, "b.ll": "ir\n"}
		if got := c.LitTest(); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
