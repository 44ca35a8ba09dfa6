package intake

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

// An offer is what a thread seems to hold, by names and first bytes. It tells
// whether a job is worth starting, or the bot should wait for more.
type offer struct {
	isCase      bool
	names       []string
	uncommanded string
	commands    []string
}

// hint matches what lets the reducer guess a command for IR.
var hint = regexp.MustCompile("(?i)nvptx|amdg(pu|cn)|\\bsm_\\d|\\bgfx\\d|`--?\\w")

func offerOf(posts []*post) offer {
	var o offer
	hasScript, hasHint := false, false
	for _, p := range posts {
		logs := slices.Clone(p.Logs)
		for _, file := range p.Files {
			role := link{name: file.Name}.roleByName()
			hasScript = hasScript || role == script
			if role == log || role == unnamed {
				logs = append(logs, string(head(file.Content)))
			}
		}
		if slices.ContainsFunc(logs, thread.HasReproducer) {
			o.isCase, o.names = true, append(o.names, "reproducer.mlir")
		}
		for line := range strings.Lines(strings.Join(logs, "\n")) {
			if command := thread.Typed(line); command != "" {
				o.commands = append(o.commands, command)
			}
		}
		o.commands = append(o.commands, thread.InProse(p.Prose)...)
		hasHint = hasHint || hint.MatchString(p.Prose) || slices.ContainsFunc(p.Logs, hint.MatchString)
	}
	for _, p := range posts {
		for _, file := range p.Files {
			role, text, name := link{name: file.Name}.roleByName(), head(file.Content), thread.BareName(file.Name)
			if role == unnamed && path.Ext(name) == "" && !slices.ContainsFunc(strings.Split(string(text), "\n"), thread.IsOutput) {
				name += thread.Sniff(string(text))
			}
			family := thread.FamilyOf(name)
			switch {
			case role == archive || role == manifest || isArchive(text):
				o.isCase = true
			case family != thread.NoInput:
				isModule := family == thread.IR || family == thread.MLIR
				runs := hasScript || thread.RunLines(text) != nil || thread.ModelOf(name, text) != thread.NoProgram ||
					slices.ContainsFunc(o.commands, func(command string) bool { return thread.Reads(command, family) }) ||
					isModule && (hasHint || impliesCommand(name, text))
				o.isCase = o.isCase || runs
				if isModule || !file.Unnamed { // source is often pasted only to be read
					o.uncommanded = cmp.Or(o.uncommanded, file.Name)
				}
			case role != script:
				continue
			}
			o.names = append(o.names, file.Name)
		}
	}
	return o
}

// impliesCommand reports whether a module says enough by itself for the reducer to choose a tool.
func impliesCommand(name string, text []byte) bool {
	return thread.TripleOf(text) != "" || thread.HasReproducer(string(text)) || slices.Contains([]string{".bc", ".ttir", ".ttgir", ".llir"}, path.Ext(name))
}

// head returns the start of a file as UTF-8, from inside gzip if it is in that.
func head(content []byte) []byte {
	const enough = 256 << 10
	if unzipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		content, _ = io.ReadAll(io.LimitReader(unzipped, enough))
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content[:min(len(content), enough)]) // it replaces what is invalid
	return decoded
}

func isArchive(head []byte) bool {
	const tarMagicAt = 257
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head[min(len(head), tarMagicAt):], []byte("ustar"))
}
