package check

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/quote"
)

// Fingerprint names what the parts describe. Baselines store it, so neither it nor its callers' parts may change.
func Fingerprint(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}

// An Entry is a line of a baseline. Only its fingerprint is compared.
type Entry struct {
	Fingerprint string `json:"fingerprint"`
	Description string `json:"description"`

	comments string // the lines above it
}

// A Baseline has what a project already knows of. The zero value is an empty one.
type Baseline struct {
	Entries []Entry

	head, tail string // the comments before the version, and after the last entry
}

const (
	baselineHead    = "# What `gpu-reduce check` already knows of. Refresh it with --update-baseline.\n"
	baselineVersion = "version 1"
)

var (
	lineEnd     = regexp.MustCompile(`\r\n?|\n`)
	entrySyntax = regexp.MustCompile(`^([0-9a-f]{16})(?:\s+(.*))?$`)
)

// ParseBaseline reads the text of a file. The name is for errors.
func ParseBaseline(name, text string) (*Baseline, error) {
	b, hasVersion, comments := &Baseline{}, false, ""
	for i, line := range lineEnd.Split(text, -1) {
		line = strings.TrimSpace(line)
		entry := entrySyntax.FindStringSubmatch(line)
		switch {
		case line == "":
		case line[0] == '#':
			comments += line + "\n"
		case !hasVersion && strings.Join(strings.Fields(line), " ") == baselineVersion:
			hasVersion, b.head, comments = true, comments, ""
		case !hasVersion:
			return nil, fmt.Errorf("%s:%d: this gpu-reduce reads a baseline that begins with %q, not with %q", name, i+1, baselineVersion, quote.Clean(line, 60))
		case entry == nil:
			return nil, fmt.Errorf("%s:%d: %q does not begin with a fingerprint of 16 hexadecimal digits; remove the line, or begin it with #", name, i+1, quote.Clean(line, 60))
		default:
			b.Entries = append(b.Entries, Entry{entry[1], entry[2], comments})
			comments = ""
		}
	}
	b.tail = comments
	return b, nil
}

// Text returns the content of the file.
func (b Baseline) Text() string {
	text := cmp.Or(b.head, baselineHead) + baselineVersion + "\n"
	for _, e := range b.Entries {
		text += e.comments + strings.TrimSpace(e.Fingerprint+" "+e.Description) + "\n"
	}
	return text + b.tail
}

func has(entries []Entry, fingerprint string) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Fingerprint == fingerprint })
}

// Mark tells a result what the baseline knows, and which entries were not seen.
func (b Baseline) Mark(r *Result) {
	for i, f := range r.Findings {
		r.Findings[i].Known = has(b.Entries, f.Fingerprint)
	}
	for i, u := range r.Unjudged {
		r.Unjudged[i].Known = has(b.Entries, u.Fingerprint)
	}
	seen := r.entries()
	r.Unseen = slices.DeleteFunc(slices.Clone(b.Entries), func(e Entry) bool { return has(seen, e.Fingerprint) })
}

// Updated returns the baseline with all that a run has met. It drops the other entries only if the run went to its end.
func (b Baseline) Updated(r *Result) (updated Baseline, added, dropped int) {
	if r.Interrupted { // which is no reason to accept the launch that was running
		r = new(*r)
		r.Unjudged = nil
	}
	seen := r.entries()
	b.Entries = slices.Clone(b.Entries)
	if r.ExitStatus == 0 && r.Launches > 0 && !r.Interrupted && !r.Capped {
		before := len(b.Entries)
		b.Entries = slices.DeleteFunc(b.Entries, func(e Entry) bool { return !has(seen, e.Fingerprint) })
		dropped = before - len(b.Entries)
	}
	for _, e := range seen {
		if !has(b.Entries, e.Fingerprint) {
			b.Entries = append(b.Entries, e)
			added++
		}
	}
	slices.SortStableFunc(b.Entries, func(x, y Entry) int {
		return cmp.Or(cmp.Compare(x.Description, y.Description), cmp.Compare(x.Fingerprint, y.Fingerprint))
	})
	return b, added, dropped
}

// entries describes a result with no line numbers or counts, which would make noise in a diff.
func (r *Result) entries() (entries []Entry) {
	add := func(fingerprint string, words ...string) {
		description := strings.Join(strings.Fields(strings.Join(words, " ")), " ")
		entries = append(entries, Entry{Fingerprint: fingerprint, Description: quote.Clean(description, 200)})
	}
	for _, f := range r.Findings {
		kind, function := f.Kind, ""
		if f.Suspect {
			kind += " (suspect)"
		}
		if f.Function != "" {
			function = "in " + f.Function
		}
		if f.Source != "" {
			function += ":"
		}
		add(f.Fingerprint, f.portableFile(), kind, function, f.Source)
	}
	for _, u := range r.Unjudged {
		add(u.Fingerprint, "not judged:", cmp.Or(u.Kernel, u.Call))
	}
	return entries
}

// portableFile leaves out the folders that differ from machine to machine.
func (p Place) portableFile() string {
	if p.InRoot {
		return p.File
	}
	return p.File[strings.LastIndexByte(p.File, '/')+1:]
}
