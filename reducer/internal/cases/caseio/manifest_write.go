package caseio

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A fileSet is the contents of a folder, by clean relative names.
type fileSet map[string]*launch.Bytes

// A caseWriter lays a case out as files.
type caseWriter struct {
	files fileSet
	taken map[string]bool // in lower case, as a file system may ignore it; false for a folder
}

// layOut returns the files of an output folder.
func layOut(c *cases.Case, extra map[string][]byte) (fileSet, error) {
	w := &caseWriter{files: fileSet{}, taken: map[string]bool{}}
	for _, reserved := range slices.Concat([]string{manifestName, historyName, moduleName, ptxName, commandName, ledgerName}, reportNames) {
		w.claim(reserved)
	}
	for name, data := range extra {
		if clean, inside := cleanName(name); !inside || clean != name || slices.Contains([]string{manifestName, moduleName, ledgerName}, name) {
			return nil, fmt.Errorf("an output cannot hold an extra file named %q", name)
		}
		w.claim(name)
		w.files[name] = launch.BytesOf(data)
	}
	if c == nil {
		return w.files, nil
	}
	if c.Command != nil {
		if err := w.addCommand(c); err != nil || c.Launch == nil {
			return w.files, err
		}
	}
	if c.Launch != nil {
		text, err := formatManifest(w.describe(c))
		if err != nil {
			return nil, fmt.Errorf("writing %s: %w", manifestName, err)
		}
		w.files[manifestName] = launch.BytesOf(text)
	}
	if c.History != nil {
		return w.files, w.addHistory(c)
	}
	return w.files, nil
}

// claim takes a name for a file, unless it clashes with a file or folder.
func (w *caseWriter) claim(name string) bool {
	name = strings.ToLower(name)
	if _, clash := w.taken[name]; clash {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if w.taken[dir] {
			return false
		}
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		w.taken[dir] = false
	}
	w.taken[name] = true
	return true
}

var (
	unportable = regexp.MustCompile(`[^\w.+-]+|^[.-]+`)
	extension  = regexp.MustCompile(`\.\w{1,8}$`)
)

const longestStem = 100

func isUnportable(name string) bool {
	return len(name) > longestStem || isClutter(name) || unportable.MatchString(name)
}

// add stores a file under a free and portable name that is like the wanted one.
func (w *caseWriter) add(stem, ext string, data *launch.Bytes) string {
	stem = unportable.ReplaceAllString(stem, "_")
	stem = stem[:min(len(stem), longestStem)]
	name := stem + ext
	for n := 2; !w.claim(name); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, ext)
	}
	w.files[name] = data
	return name
}

// addModule keeps PTX as it was, for a device to run. A command reads IR.
func (w *caseWriter) addModule(c *cases.Case) string {
	name, text := ptxName, c.Launch.Module.LiftedFrom
	if text == "" || c.Command != nil || w.files[ptxName] != nil {
		name, text = moduleName, c.Launch.Module.String()
	}
	w.files[name] = launch.BytesOf([]byte(text))
	return name
}

func (w *caseWriter) describe(c *cases.Case) *manifest {
	l := c.Launch
	m := &manifest{
		Version: unsignedNumber(manifestVersion), Module: w.addModule(c), Kernel: l.Kernel,
		Grid: dimValue(l.Grid), Block: dimValue(l.Block), SharedBytes: unsignedNumber(l.SharedBytes),
		Cooperative: l.Cooperative, Textures: l.Textures, Sources: w.addSources(c),
		Strict: l.Strict, Schedule: l.Schedule, StackBytes: l.StackBytes, HeapBytes: l.HeapBytes, Tolerance: l.Tolerance, Triton: l.Triton,
	}
	if l.Cluster.Count() > 0 {
		m.Cluster = dimValue(l.Cluster)
	}
	for _, rule := range l.Ignore {
		m.Ignore = append(m.Ignore, rule.String())
	}
	if l.Bounds == launch.InferredBounds {
		m.Bounds = inferredBounds
	}
	for _, b := range l.Buffers {
		entry := bufferEntry{Name: b.Name, Size: unsignedNumber(b.Data.Size()), State: b.State}
		entry.contents, entry.Unwritten = w.addContents(b.Name, ".bin", b.Data.WithUnwrittenAs(0)), w.addUnwritten(b.Name, b.Data)
		if b.Address != 0 {
			entry.Address = hexNumber(b.Address)
		}
		if b.Expect != nil {
			entry.Expect = new(expectation(w.addContents(b.Name, ".expected.bin", b.Expect)))
		}
		m.Buffers = append(m.Buffers, entry)
	}
	for _, g := range l.Globals {
		entry := globalEntry{Name: g.Name, Size: unsignedNumber(g.Data.Size()), contents: w.addContents(g.Name, ".global.bin", g.Data)}
		if g.Address != 0 {
			entry.Address = hexNumber(g.Address)
		}
		m.Globals = append(m.Globals, entry)
	}
	for _, arg := range l.Args {
		m.Args = append(m.Args, describeArg(arg))
	}
	return m
}

// addSources stores each source under its own name where it can. It returns the
// "sources" of the manifest, which is nil if the names alone lead to the files.
func (w *caseWriter) addSources(c *cases.Case) map[string]string {
	sources := c.WithLaunch(c.Launch).Sources
	for _, file := range c.Launch.Module.SourceFiles() {
		if file.Text != "" && bytes.Equal(decodeText([]byte(file.Text)), sources[file.Name]) {
			delete(sources, file.Name)
		}
	}
	paths, renamed := map[string]string{}, false
	written := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		text := launch.BytesOf(sources[name])
		file, inside := cleanName(name)
		switch earlier, twice := written[file]; {
		case twice && bytes.Equal(earlier, sources[name]): // "k.cu" and "./k.cu"
		case inside && !slices.ContainsFunc(strings.Split(file, "/"), isUnportable) && w.claim(file):
			w.files[file], written[file] = text, sources[name]
		default:
			ext := extension.FindString(file)
			file, renamed = w.add(strings.TrimSuffix(path.Base(file), ext), ext, text), true
		}
		paths[name] = file
	}
	if !renamed {
		return nil
	}
	return paths
}

// addContents describes bytes as patches if those are easier to read or much
// smaller, and otherwise stores a file.
func (w *caseWriter) addContents(name, ext string, data *launch.Bytes) contents {
	const (
		patchOverhead = 32       // {"offset": 1234, "bytes": ""}
		readable      = 256      // fits a few lines
		longest       = 16 << 10 // beyond this, a file with holes is better
	)
	var used uint64 // counted first, as Patches is slow for dense gigabytes
	for i := range data.Pages() {
		if used += uint64(len(data.Page(i)) - bytes.Count(data.Page(i), []byte{0})); used > longest {
			return contents{File: w.add(name, ext, data)}
		}
	}
	var entries []patchEntry
	var length uint64
	for _, patch := range data.Patches() {
		// Whole words are easier to read than numbers that lack their zero bytes.
		const word = 4
		start := patch.Offset / word * word
		end := min((patch.Offset+uint64(len(patch.Bytes))+word-1)/word*word, data.Size())
		entries = append(entries, patchEntry{unsignedNumber(start), hex.EncodeToString(data.Read(start, end-start))})
		length += patchOverhead + 2*(end-start)
	}
	if length > max(readable, min(data.Size()/4, longest)) {
		return contents{File: w.add(name, ext, data)}
	}
	return contents{Patches: entries}
}

func dimValue(d launch.Dim) jsontext.Value { return fmt.Appendf(nil, "[%d,%d,%d]", d[0], d[1], d[2]) }

func describeArg(arg launch.Arg) argEntry {
	var value jsontext.Value
	entry := argEntry{Name: arg.Name, Tensor: arg.Tensor}
	switch arg.Kind {
	case launch.BufferArg:
		value, _ = jsontext.AppendQuote(nil, arg.Buffer) // marshalling the buffer reports a bad name
		if arg.Offset != 0 {
			entry.Offset = signedNumber(uint64(arg.Offset), 64)
		}
	case launch.BytesArg:
		value = fmt.Appendf(nil, `"%x"`, arg.Bytes)
	case launch.PointerArg:
		value = hexNumber(arg.Bits)
	case launch.F32Arg, launch.F64Arg:
		value = floatNumber(arg.Bits, arg.Kind.Bits())
	default:
		value = signedNumber(arg.Bits, arg.Kind.Bits())
	}
	entry.Value = map[string]jsontext.Value{string(arg.Kind): value}
	return entry
}

// formatManifest gives a line to each field, and to each buffer, global and argument.
func formatManifest[T manifest | historyFile](m *T) ([]byte, error) {
	text, err := json.Marshal(m, json.Deterministic(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
	if err != nil {
		return nil, err
	}
	var fields []string
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		fields = append(fields, fmt.Sprintf("  %q: %s", key, spreadObjects(value)))
	}
	return []byte("{\n" + strings.Join(fields, ",\n") + "\n}\n"), nil
}

// spreadObjects puts each member of a list of objects on a line of its own.
func spreadObjects(value jsontext.Value) string {
	var members []jsontext.Value
	if !bytes.HasPrefix(value, []byte("[{")) || json.Unmarshal(value, &members) != nil {
		return string(value)
	}
	lines := make([]string, len(members))
	for i, member := range members {
		lines[i] = "    " + string(member)
	}
	return "[\n" + strings.Join(lines, ",\n") + "\n  ]"
}
