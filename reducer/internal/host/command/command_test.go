package command

import (
	"slices"
	"testing"
	"time"
)

func TestParseAndStringAgree(t *testing.T) {
	for text, want := range map[string][]string{
		`opt '-passes=a<b>' "x y.ll" a\ b "\"\n" ''`:         {"opt", "-passes=a<b>", "x y.ll", "a b", `"\n`, ""},
		"# note\nllc \\\n  a.ll >/dev/null 2>&1\n":           {"llc", "a.ll"},
		"A=1 llc - -o - < a.ll | FileCheck a.ll":             {"env", "A=1", "llc", "-o", "-", "a.ll"},
		"not --crash ./build/llc 'it'\\''s.ll' -o /dev/null": {"./build/llc", "it's.ll", "-o", "/dev/null"},
	} {
		c, err := Parse(text)
		if err != nil || !slices.Equal(c.Words, want) {
			t.Fatalf("%s: got %+v, %v", text, c, err)
		}
		if again, err := Parse(c.String()); err != nil || !slices.Equal(again.Words, want) {
			t.Errorf("%s came back as %+v, %v", c, again, err)
		}
	}
}

func TestOnlyBuildingAndRunningIsAProgram(t *testing.T) {
	for text, run := range map[string]string{
		`cc a.c -o p && X="$(pwd)" ./p 3`: `X="$(pwd)" ./p 3`,
		"cc a.c\nmpirun -n 1 ./a.out":     "mpirun -n 1 ./a.out",
	} {
		if c, err := Parse(text); err != nil || !c.IsProgram() || c.Script[c.RunAt:] != run {
			t.Errorf("%s: got %+v, %v", text, c, err)
		}
	}
	if c, err := Reproducer("clang -cc1 a.c && ./a.out"); err == nil {
		t.Errorf("a reproducer may run %s", c)
	}
}

func TestChainsComeBackAsTheyWereRead(t *testing.T) {
	for text, want := range map[string]string{
		"opt a.ll | llc -o - | FileCheck a.ll":  "opt a.ll | llc -o -",
		"cat a.ll | llc - && ptxas a.s":         "llc a.ll && ptxas a.s",
		"set -e\nllc a.ll > a.ptx\nptxas a.ptx": "llc a.ll > a.ptx && ptxas a.ptx",
	} {
		for _, read := range []string{text, want} {
			if c, err := Parse(read); err != nil || c.IsProgram() || c.String() != want {
				t.Errorf("%s: got %v, %v", read, c, err)
			}
		}
	}
}

func TestEveryRunLineIsRead(t *testing.T) {
	const test = "; RUN: opt -S %s -o %t.ll\n; RUN: FileCheck %s < %t.ll\n; RUN: llc $X %s\n; RUN: not llc \\\n; RUN: < %t.ll\n"
	c, unread, err := RunLines([]byte(test), "a.ll")
	if err != nil || c.String() != "opt -S a.ll -o output.ll && llc output.ll" || !slices.Equal(unread, []string{"llc $X %s"}) {
		t.Errorf("got %v, %q, %v", c, unread, err)
	}
}

func TestRunLinesTakeWhatTheTestDefines(t *testing.T) {
	const test = `## DEFINE: %{cpu} = sm_70
## DEFINE: %{llc} = llc \
## DEFINE:   -mcpu=%{cpu}
## RUN: %{llc} %s
## REDEFINE: %{cpu} = sm_80
## RUN: %{llc} %s
## RUN: llc %{of-the-suite} %s
`
	c, unread, err := RunLines([]byte(test), "a.mir")
	if err != nil || c.String() != "llc -mcpu=sm_70 a.mir && llc -mcpu=sm_80 a.mir" || !slices.Equal(unread, []string{"llc %{of-the-suite} %s"}) {
		t.Errorf("got %v, %q, %v", c, unread, err)
	}
}

func TestAnUnpackedInputNeedsNoUnpacking(t *testing.T) {
	for _, text := range []string{"xz -dc a.ll.xz | llc -", "zcat a.ll.gz | llc", "zstd -d < a.ll.zst | llc", "llc a.ll.xz"} {
		if c := Typed([]string{text}).Reading("a.ll", func(string) bool { return false }); c.String() != "llc a.ll" || c.Input != "a.ll" {
			t.Errorf("%s: got %s", text, c)
		}
	}
}

func TestUnwrap(t *testing.T) {
	w := Unwrap([]string{"timeout", "2m", "prlimit", "--as=800", "env", "A=1", "llc", "a.ll"})
	if w.Tool != 6 || w.Timeout != 2*time.Minute || w.AddressSpace != 800 || !slices.Equal(w.Env, []string{"A=1"}) {
		t.Errorf("got %+v", w)
	}
	if w := Unwrap([]string{"timeout", "-s", "KILL", "2", "llc"}); w.Tool != 0 {
		t.Errorf("an unknown option was skipped: %+v", w)
	}
}
