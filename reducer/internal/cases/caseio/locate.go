package caseio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

const (
	manifestName = "launch.json"
	commandName  = "command"

	whatACaseIs = "a case is a folder or archive with a launch.json, with the files of an LLVM or Mneme recording, " +
		"with a file named \"command\" and its input, or with clang's crash reproducer"
	noPrologue = "a Mneme recording needs its DeviceState.prologue.*.mneme, its JSON file and its bitcode, under the names that Mneme gave them"
)

// A location is a case that has been found, and not yet read.
type location struct {
	*folder
	manifest string   // the file that leads to the others
	packedAs string   // the name under which a search would find the manifest; set by load
	kernel   string   // set by load as soon as it knows, even if it fails later
	words    []string // the command that the user typed, if any
	unread   []string // RUN lines that were left out
}

// A source is a path that the user gave, and the cases in it.
type source struct {
	storage storage
	given   string
	label   string // for messages
	found   []candidate
}

// search finds the cases at a path. There is at least one.
func search(ctx context.Context, given string, hasCommand bool) (*source, error) {
	s, manifest, err := openStorage(ctx, given, hasCommand)
	if err != nil {
		return nil, err
	}
	src := &source{storage: s, given: given, label: given}
	if a, ok := s.(*archive); ok {
		src.label = a.name
	}
	if manifest != "" {
		if src.found = mnemeLaunchesOf(manifest, newFolder(s, ".").files(".")); src.found == nil {
			src.found = []candidate{{name: manifest}}
		}
	} else if src.found, err = findCases(s, src.label); err != nil {
		s.close()
		return nil, err
	}
	return src, nil
}

func (src *source) ambiguous() error {
	var names []string
	for _, c := range src.found {
		names = append(names, c.name)
	}
	return faultf(src.label, "holds %d cases (%s); give the JSON file or script of one, or archive that one with `gpu-reduce pack`", len(names), prose.List(names))
}

// open returns the location of a case. Its storage may be a new one.
func (src *source) open(c candidate) (at *location, err error) {
	if c.refusal != "" {
		return nil, faultf(c.name, "%s", c.refusal)
	}
	s, dir := src.storage, path.Dir(c.name)
	if _, ok := s.(disk); ok && dir != "." { // links must stay inside the case, not only inside its wrapping
		if s, err = openDisk(filepath.Join(src.given, dir)); err != nil {
			return nil, err
		}
		dir = "."
	}
	return &location{folder: newFolder(s, dir), manifest: path.Base(c.name)}, nil
}

// openStorage opens a folder or archive. Any other file is taken for the
// manifest of the folder that it lies in.
func openStorage(ctx context.Context, given string, hasCommand bool) (s storage, manifest string, err error) {
	info, err := os.Stat(given)
	switch {
	case err != nil:
		return nil, "", unreadable(given, err)
	case info.IsDir():
		s, err = openDisk(given)
		return s, "", err
	case !info.Mode().IsRegular():
		return nil, "", faultf(given, "is neither a file nor a folder; save the case to a file first")
	}
	file, err := os.Open(given)
	if err != nil {
		return nil, "", unreadable(given, err)
	}
	defer func() { _ = file.Close() }()

	a := newArchive(filepath.Base(given))
	switch err := a.unpack(ctx, io.NewSectionReader(file, 0, info.Size())); {
	case err == nil:
		if a, err = a.unwrap(ctx); err == nil {
			a, err = a.asCase(ctx)
		}
		return a, "", err
	case !errors.Is(err, errNotArchive):
		return nil, "", err
	case leadsToCommand(filepath.Base(given)), mnemePrologue.MatchString(filepath.Base(given)):
		return openBeside(given)
	case !startsLikeJSON(file) && !strings.HasSuffix(given, ".json"):
		return openOther(ctx, given, io.NewSectionReader(file, 0, info.Size()), hasCommand)
	}
	if given, err = filepath.EvalSymlinks(given); err != nil {
		return nil, "", unreadable(a.name, err)
	}
	s, err = openDisk(filepath.Dir(given))
	return s, filepath.Base(given), err
}

func startsLikeJSON(file io.ReaderAt) bool {
	const enough = 64 << 10
	r, _, err := decompress(io.NewSectionReader(file, 0, enough))
	if err != nil {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(r, sniffBytes))
	return bytes.HasPrefix(bytes.TrimSpace(decodeText(head)), []byte("{"))
}

func notACase(name string) error {
	switch path.Ext(strings.TrimSuffix(name, ".gz")) {
	case ".ll", ".bc":
		return faultf(name, "IR alone does not say what fails; add the compiler's command after --, or a RUN line, or put it in a folder with a launch.json")
	case ".ptx":
		return faultf(name, "PTX alone does not say what fails; add the command of ptxas after --, or put it in a folder with a launch.json that names it as its module")
	case ".mneme":
		return faultf(name, noPrologue)
	}
	if command.LanguageOf(name) != command.Unknown {
		return faultf(name, "source alone does not say what fails; add the compiler's command after --, or a RUN line")
	}
	return faultf(name, "is neither JSON nor a zip or tar archive; "+whatACaseIs)
}

// A candidate is the file by which a case was recognised.
type candidate struct {
	name    string
	refusal string // why it cannot be loaded, or ""
}

// findCases returns the cases in a storage. It does not look
// inside a case, so that an earlier output there does not count as a second.
func findCases(s storage, label string) ([]candidate, error) {
	var found []candidate
	queue := []string{"."}
	for i := 0; i < min(len(queue), maxEntries); i++ {
		dir := queue[i]
		files, folders, err := s.list(dir)
		if err != nil && dir == "." {
			return nil, unreadable(label, err)
		}
		here := recognise(files)
		for _, c := range here {
			found = append(found, candidate{path.Join(dir, c.name), c.refusal})
		}
		for _, name := range folders {
			if len(here) == 0 && !strings.HasPrefix(name, ".") && strings.Count(dir, "/")+1 < maxNesting {
				queue = append(queue, path.Join(dir, name))
			}
		}
	}
	if len(found) == 0 {
		return nil, faultf(label, "holds no case; "+whatACaseIs)
	}
	return found, nil
}

// recognise returns the cases in one folder. It goes by the sorted names of the
// files, and so opens none that belongs to somebody else.
func recognise(files []string) []candidate {
	has := func(name string) bool {
		_, found := slices.BinarySearch(files, name)
		return found
	}
	switch {
	case has(commandName):
		return []candidate{{name: commandName}}
	case has(manifestName):
		return []candidate{{name: manifestName}}
	case has(historyName):
		return []candidate{{name: historyName}}
	}
	var recordings, reproducers []candidate
	var other candidate
	for _, name := range files {
		ext := path.Ext(name)
		stem := strings.TrimSuffix(name, ext)
		switch {
		case ext == ".json" && (has(stem+memoryExt) || has(stem+recordInputExt) || has(stem+imageExt) || strings.HasPrefix(stem, openMPKernelPrefix)),
			mnemePrologue.MatchString(name):
			recordings = append(recordings, candidate{name: name})
		case ext == ".mneme":
			other = candidate{name, noPrologue}
		case ext == memoryExt, ext == recordInputExt:
			other = cmp.Or(other, candidate{name, "the recording's " + stem + ".json is missing; add it under that name"})
		case ext == ".sh" && slices.ContainsFunc([]string{".c", ".cpp", ".cu", ".hip", ".cl", ".clcpp", ".m", ".mm"}, func(source string) bool { return has(stem + source) }):
			reproducers = append(reproducers, candidate{name: name})
		}
	}
	if recordings == nil && other.name != "" {
		return []candidate{other}
	}
	if recordings == nil {
		return reproducers
	}
	return recordings
}

// load reads the case, whose kind the keys of its manifest tell.
func (at *location) load(ctx context.Context) (*cases.Case, error) {
	if leadsToCommand(at.manifest) || len(at.words) > 0 && at.isBareInput(ctx) {
		return at.loadCommand(ctx)
	}
	if mnemePrologue.MatchString(at.manifest) {
		return at.loadMneme(ctx)
	}
	if at.manifest == historyName && !at.has(manifestName) {
		at.packedAs = historyName
		c := &cases.Case{}
		return c, at.readHistory(ctx, c)
	}
	if at.manifest == historyName {
		at.manifest = manifestName
	}
	doc, err := at.parsed(ctx, at.manifest)
	if err != nil {
		return nil, err
	}
	switch {
	case doc.has("StaticHash"), doc.has("instances"):
		return nil, faultf(at.manifest, noPrologue)
	case doc.has("ArgPtrs"), doc.has("NumArgs"):
		return at.loadRecording(ctx, doc)
	}
	at.packedAs = manifestName
	c, err := loadManifest(ctx, at.folder, doc)
	if err == nil && at.manifest == manifestName && at.has(historyName) {
		err = at.readHistory(ctx, c)
	}
	return c, err
}

// isBareInput reports whether the manifest is a file that only the typed command gives a meaning.
func (at *location) isBareInput(ctx context.Context) bool {
	if path.Ext(at.manifest) == ".json" || mnemePrologue.MatchString(at.manifest) {
		return false
	}
	data, err := at.bytes(ctx, at.manifest, maxModuleBytes)
	return err == nil && !startsLikeJSON(data.Section(0, data.Size()))
}

func (f *folder) parsed(ctx context.Context, name string) (*document, error) {
	data, err := f.document(ctx, name, maxManifestBytes)
	if err != nil {
		return nil, err
	}
	return parseDocument(name, data)
}
