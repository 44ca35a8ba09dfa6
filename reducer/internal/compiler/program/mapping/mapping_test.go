package mapping

import (
	"os"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

func thread(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, "corpus", "logs", "openmp-struct-mapping.txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func TestOldSpellingWithoutALog(t *testing.T) {
	e := Read(thread(t))
	if e == nil || e.Wanted.Size != 8 || e.Present.Size != 4004 || e.Directive.At.Line != 16 || e.ShortEntry() {
		t.Fatalf("got %+v", e)
	}
	wantWords(t, e.Explain().Site, "bytes 4,000 to 4,008", "Only bytes 4,000 to 4,004")
}

func TestCraysLogsBlameTheCompiler(t *testing.T) {
	logs := strings.Split(thread(t), "CRAY_ACC_DEBUG=")
	for _, log := range logs[len(logs)-2:] {
		e := Read(log)
		if e == nil {
			t.Fatal("no error was found")
		}
		wantWords(t, e.Explain().Title, "compiler is at fault", "reduced.cpp:16", "`t.dep_1` and `t.dep_2[0:2]`", "4,004 bytes", "should have 4,008")
	}
}

// The log is that of testdata/short-entry.c with LLVM 15, which has the bug.
func TestOldLibomptargetsLogBlamesTheCompiler(t *testing.T) {
	log, err := os.ReadFile("testdata/short-entry.txt")
	if err != nil {
		t.Fatal(err)
	}
	e := Read(string(log))
	if e == nil {
		t.Fatal("no error was found")
	}
	wantWords(t, e.Explain().Title, "compiler is at fault", "short-entry.c:7", "`s.head` and `s.tail[0:3]`", "404 bytes", "should have 412")
}

func TestOverlappingSectionsOfOneDirectiveAreTheUsers(t *testing.T) {
	e := Read(`omptarget device 0 info: Entering OpenMP kernel at a.c:4:1 with 2 arguments:
omptarget device 0 info: to(p[0:4])[16]
omptarget device 0 info: to(q[0:6])[24]
omptarget device 0 info: Creating new map entry with HstPtrBase=0x10, HstPtrBegin=0x10, TgtPtrBegin=0x90, Size=16, Name=p[0:4]
omptarget message: explicit extension not allowed: host address specified is 0x18 (24 bytes), but device allocation maps to host at 0x10 (16 bytes)`)
	if e.ShortEntry() || e.Variable() != "q" {
		t.Errorf("got %s", e.Signature())
	}
}
