package command

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzParse checks that no text panics a reader, and that a compiler run means the same when written back.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"llc -O2 a.ll -o /dev/null", "A=1 timeout 5 prlimit --as=9 opt '-passes=a<b>' <a.ll | FileCheck a.ll", "not --crash llc \"a\\\"b\"",
		"cc a.c -o p && ./p", "llc $(x) `y` $z", "; RUN: %clang_cc1 %s \\\n; RUN: -o %t", "'/x/clang' '-cc1' a.cpp",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = Reproducer(text)
		_, _, _ = RunLines([]byte(text), "a.ll")
		c, err := Parse(text)
		if err != nil || c.IsProgram() {
			return
		}
		c.Operands()
		if !plainWord.MatchString(c.Words[0]) || strings.Contains(c.Words[0], "=") || !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			return // no program has such a name, and a shell does not keep such bytes
		}
		if again, err := Parse(c.String()); err == nil && !slices.Equal(again.Words, c.Words) {
			t.Errorf("%q came back as %q", c.Words, again.Words)
		}
	})
}
