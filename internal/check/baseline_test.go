package check_test

import (
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
)

func TestUpdatingABaseline(t *testing.T) {
	const kept, gone = "# ours\nversion 1\n# upstream's bug\n00000000000000aa b.cu hang\n", "00000000000000bb c.cu leak\n"
	b, err := check.ParseBaseline("known.txt", strings.ReplaceAll(kept+gone, "\n", "  \r\n"))
	if err != nil {
		t.Fatal(err)
	}
	r := &check.Result{Launches: 1, Findings: []check.Finding{
		{Fingerprint: "00000000000000aa"},
		{Fingerprint: "00000000000000cc", Kind: "trap", Place: check.Place{File: "/opt/lib/a.cu", Line: 4}, Function: "f", Source: "x  =\t1;"},
	}}
	b.Mark(r)
	if !r.Findings[0].Known || r.Findings[1].Known || len(r.Unseen) != 1 || r.Unseen[0].Description != "c.cu leak" {
		t.Errorf("got %s", r.JSON())
	}
	want := strings.Replace(kept, "1\n", "1\n00000000000000cc a.cu trap in f: x = 1;\n", 1)
	if updated, added, dropped := b.Updated(r); updated.Text() != want || added != 1 || dropped != 1 {
		t.Errorf("got +%d -%d\n%s", added, dropped, updated.Text())
	}
	r.ExitStatus = 1 // so the test that has the other entry may not have run
	if updated, _, _ := b.Updated(r); updated.Text() != want+gone {
		t.Errorf("got\n%s", updated.Text())
	}
	r.ExitStatus, r.Interrupted, r.Unjudged = 0, true, []check.Unjudged{{Fingerprint: "00000000000000dd", Kernel: "running"}}
	if updated, _, _ := b.Updated(r); updated.Text() != want+gone {
		t.Errorf("after an interrupt, got\n%s", updated.Text())
	}
}

func TestBadBaselinesNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"# a\rversion 1\rx\r":        "known.txt:3:",
		"version 2\n":                `known.txt:1: this gpu-reduce reads a baseline that begins with "version 1"`,
		"# a\ndata-race@a.cu:4\n":    "known.txt:2: this gpu-reduce reads",
		"version 1\n\n<<<<<<< HEAD":  `known.txt:3: "<<<<<<< HEAD" does not begin with a fingerprint`,
		"version 1\n00aa a.cu trap ": "known.txt:2:",
	} {
		if _, err := check.ParseBaseline("known.txt", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
