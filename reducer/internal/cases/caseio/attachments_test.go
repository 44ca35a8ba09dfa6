package caseio

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
)

func (files texts) asZip(t *testing.T) string {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range files {
		entry, err := archive.Create(name)
		must(t, err)
		_, err = io.WriteString(entry, text)
		must(t, err)
	}
	must(t, archive.Close())
	return packed.String()
}

func asGzip(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return packed.String()
}

func TestLooseAttachmentsAddUpToACompilerRun(t *testing.T) {
	const source, script, cc1 = "int x;\n", "# Crash reproducer\n \"clang\" \"-cc1\" \"a-1f.cpp\"\n", "clang -cc1 a-1f.cpp"
	const lit = "; RUN: llc -O2 < %s | FileCheck %s\n" + testModule
	for name, c := range map[string]struct {
		files       texts
		want, input string
	}{
		"renamed":          {texts{"a-1f.cpp.txt": source, "a-1f.sh.txt": script}, cc1, source},
		"each gzipped":     {texts{"a-1f.cpp.gz": asGzip(t, source), "a-1f.sh.gz": asGzip(t, script)}, cc1, source},
		"source zipped":    {texts{"src.zip": texts{"tmp/a-1f.cpp": source}.asZip(t), "a-1f.sh": script}, cc1, source},
		"script twice":     {texts{"both.zip": texts{"a-1f.cpp": source, "a-1f.sh": script}.asZip(t), "a-1f.sh": script}, cc1, source},
		"other stem":       {texts{"big.cpp": source, "run.sh": script}, "clang -cc1 big.cpp", source},
		"RUN line":         {texts{"bug.ll.txt": lit}, "llc -O2 bug.ll", lit},
		"command wins":     {texts{"bug.ll.txt": lit, "command.txt": "opt -O1 /tmp/mine.ll"}, "opt -O1 bug.ll", lit},
		"no operand":       {texts{"bug.ll": testModule, "command.txt": "llc -O0"}, "llc -O0 bug.ll", testModule},
		"one of two":       {texts{"a.ll": "", "b.ll": testModule, "command.txt": "llc < dir/b.ll"}, "llc b.ll", testModule},
		"a case by itself": {texts{"c.zip": texts{"command": "llc k.ll", "k.ll": lit}.asZip(t), "command.txt": "opt k.ll"}, "llc k.ll", lit},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustLoad(t, fileOf(t, c.files.with(attachmentsMark, "").asZip(t)))
			if got.Command.String() != c.want || string(got.Files[got.InputName()]) != c.input {
				t.Errorf("got %q on %q", got.Command, got.Files)
			}
		})
	}
}

func TestLooseAttachmentsAddUpToALaunch(t *testing.T) {
	files := testCase().without("kernel.ll").with("kernel.ll.txt", testModule).with("command.txt", "clang++ scale.cu").with(attachmentsMark, "")
	got := mustLoad(t, fileOf(t, files.asZip(t)))
	wantSameCase(t, got, mustLoad(t, testCase().folder(t)))
	if got.Command != nil {
		t.Errorf("the launch got the command %q", got.Command)
	}
}

func TestLooseAttachmentsThatAreNoCase(t *testing.T) {
	wantRefusal(t, fileOf(t, texts{"a.ll": "", "b.ll": "", "command.txt": "llc c.ll"}.asZip(t)), "names none of", "a.ll")
	wantRefusal(t, fileOf(t, texts{"a.ll.txt": testModule}.asZip(t)), "IR alone")
	wantRefusal(t, fileOf(t, texts{"a.zip": texts{"../a.ll": ""}.asZip(t), "a.sh": "llc a.ll"}.asZip(t)), "leads outside")
}

func TestLooseAttachmentsShareTheLimitsOfTheirArchive(t *testing.T) {
	a := newArchive("upload")
	must(t, a.addContents(t.Context(), "a.ll.gz", strings.NewReader(asGzip(t, testModule))))
	a.expanded.left = 10
	_, err := a.asCase(t.Context())
	wantFault(t, err, "expands to more than")
}
