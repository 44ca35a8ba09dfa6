// Package reduced reads the text in a reduced case, to show it. The archive
// comes from the sandbox, so it is read within limits and nothing in it is trusted.
package reduced

import (
	"archive/zip"
	"bytes"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxFileBytes  = 1 << 20
	maxTotalBytes = 8 << 20
)

// Case holds the text files of a reduced case, by name. Large ones are left out.
type Case map[string]string

// Read returns what it can of a zip.
func Read(archive []byte) Case {
	c := Case{}
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return c
	}
	room := uint64(maxTotalBytes)
	for _, entry := range reader.File {
		if entry.UncompressedSize64 > min(maxFileBytes, room) || path.Ext(entry.Name) == ".bin" {
			continue
		}
		room -= entry.UncompressedSize64 // to which the reader holds the entry
		if file, err := entry.Open(); err == nil {
			if text, err := io.ReadAll(file); err == nil && utf8.Valid(text) {
				c[entry.Name] = string(text)
			}
			_ = file.Close()
		}
	}
	return c
}

// Command returns the compiler's command, or "" for a launch alone.
func (c Case) Command() string { return strings.TrimSpace(c["command"]) }

// IsLaunch reports whether the case runs a kernel.
func (c Case) IsLaunch() bool { return c["launch.json"] != "" }

// Input returns the name of the file that was reduced, or "".
func (c Case) Input() string {
	if c.IsLaunch() {
		return "kernel.ll"
	}
	previous := ""
	for word := range strings.FieldsSeq(c.Command()) {
		if name := path.Clean(strings.Trim(word, "'")); c[name] != "" && !strings.HasPrefix(previous, "-include") {
			return name
		}
		previous = word
	}
	return ""
}

// Source returns the file that debug information calls name.
func (c Case) Source(name string) (string, bool) {
	best := Match(name, slices.Sorted(maps.Keys(c)))
	return c[best], best != ""
}

// Match returns the path that shares the longest ending with name, or "" if none or several do.
func Match(name string, paths []string) string {
	ending := strings.Split(path.Clean(strings.ReplaceAll(name, `\`, "/")), "/")
	for i := range ending {
		suffix := "/" + path.Join(ending[i:]...)
		found := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !strings.HasSuffix("/"+p, suffix) })
		if exact := slices.Index(found, suffix[1:]); exact >= 0 {
			return found[exact]
		} else if len(found) == 1 {
			return found[0]
		}
	}
	return ""
}

// LitTest returns the input of a compiler run, if the reducer has headed it
// with the RUN line that makes it a test for LLVM's lit. Otherwise it returns "".
func (c Case) LitTest() string {
	text := c[c.Input()]
	runsCompiler := !c.IsLaunch() && !strings.Contains(c.Command(), "&&")
	if runsCompiler && (strings.HasPrefix(text, "; RUN: ") || strings.HasPrefix(text, "// RUN: ")) {
		return text
	}
	return ""
}
