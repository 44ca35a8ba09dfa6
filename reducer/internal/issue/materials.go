package issue

import (
	"bytes"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/reported"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/typed"
)

// maxLogBytes is how much is read of each end of a log.
const maxLogBytes = 256 << 10

// A post is one of the thread, with its attachments opened and its commands read.
type post struct {
	thread.Post
	// files are all that is not packed as a case, by their paths.
	files  map[string][]byte
	inputs []input
	packed []packedCase
	steps  []typed.Step
}

// An input is a file that a compiler could read.
type input struct {
	path     string
	text     []byte
	attached string // the name of the attachment that is or holds it, or ""
	unnamed  bool
	// inCase is set if it is part of a packed case, which says by itself what to run.
	inCase bool
}

// A packedCase is an archive to load as it is.
type packedCase struct {
	name    string
	archive []byte
	command []typed.Step // those of its command file
	// doubtful is set if nothing in it looks like a case.
	doubtful bool
}

// materials are all that a thread offers.
type materials struct {
	posts    []*post // the one that asks, and then from the newest back
	report   reported.Report
	versions []int
	// unreadable says why some attachments could not be opened.
	unreadable []error
}

func gather(ctx context.Context, t thread.Thread) materials {
	var m materials
	for _, p := range t {
		m.posts = append(m.posts, m.open(ctx, p))
	}
	// The issue says what the bug is. A comment does only if it asks, or if the issue shows less.
	m.report = reported.Read("", nil)
	for _, p := range askingFirst(m.posts) {
		r := reported.Read(p.Prose, p.Logs)
		if r.Evidence > m.report.Evidence && (r.Evidence == reported.Quoted || !p.Asks) {
			m.report = r
		}
		m.versions = append(m.versions, reported.Versions(p.Prose+"\n"+strings.Join(p.Logs, "\n"))...)
	}
	slices.Reverse(m.posts)
	m.posts = askingFirst(m.posts)
	return m
}

func askingFirst(posts []*post) []*post {
	asks := slices.IndexFunc(posts, func(p *post) bool { return p.Asks })
	if asks < 0 {
		return posts
	}
	return slices.Concat(posts[asks:asks+1], posts[:asks], posts[asks+1:])
}

var launchPart = regexp.MustCompile(`(?i)^launch\.json$|\.memory$`)

func (m *materials) open(ctx context.Context, from thread.Post) *post {
	p := &post{Post: from, files: map[string][]byte{}}
	var commands typed.Reader
	for _, log := range p.Logs {
		commands.Transcript(log)
	}
	commands.Transcript(strings.Join(thread.InProse(p.Prose), "\n"))

	isLaunch := slices.ContainsFunc(p.Files, func(f thread.File) bool { return launchPart.MatchString(thread.BareName(f.Name)) })
	loose := map[string][]byte{".attachments": nil}
	for _, file := range p.Files {
		loose[file.Name] = file.Content
		opened, err := caseio.OpenAttachment(ctx, file.Name, file.Content)
		if err != nil {
			m.unreadable = append(m.unreadable, err)
			continue
		}
		inputsBefore := len(p.inputs)
		for _, name := range slices.Sorted(maps.Keys(opened.Files)) {
			in := input{path: withoutTop(name, opened.Files), text: opened.Files[name], attached: file.Name, unnamed: file.Unnamed, inCase: opened.IsCase || isLaunch}
			p.take(in, &commands)
		}
		if opened.IsCase || opened.IsArchive && len(p.inputs) == inputsBefore {
			p.packed = append(p.packed, packedCase{file.Name, file.Content, commandOf(opened.Files), !opened.IsCase})
		}
	}
	if isLaunch {
		p.packed = append(p.packed, packedCase{name: "launch.json", archive: zipOf(loose)})
	}
	p.joinPieces()
	p.addReproducers()
	p.steps = commands.Steps
	return p
}

// withoutTop drops the folder that holds all of an archive, in which its commands are meant to run.
func withoutTop(name string, files map[string][]byte) string {
	top := path.Dir(name)
	for other := range files {
		for top != "." && !strings.HasPrefix(other, top+"/") {
			top = path.Dir(top)
		}
	}
	return strings.TrimPrefix(name, top+"/")
}

func commandOf(files map[string][]byte) []typed.Step {
	var commands typed.Reader
	for name, text := range files {
		if path.Base(name) == "command" {
			commands.Script(string(text))
		}
	}
	return commands.Steps
}

var (
	scriptName = regexp.MustCompile(`(?i)\.(sh|bash)$|^command$`)
	logName    = regexp.MustCompile(`(?i)\.(log|out|err|md|rst|bat|cmd|ps1)$|^[^.]*$`)
)

// take puts a file among the inputs, the commands or the logs.
func (p *post) take(in input, commands *typed.Reader) {
	if bare := thread.BareName(in.path); path.Ext(bare) != "" {
		in.path = bare
	}
	name := path.Base(thread.BareName(in.path))
	head := string(in.text[:min(len(in.text), maxLogBytes)])
	if path.Ext(name) == "" && !scriptName.MatchString(name) && !slices.ContainsFunc(strings.Split(head, "\n"), thread.IsOutput) {
		if extension := thread.Sniff(head); extension != "" {
			in.path = thread.BareName(in.path) + extension
		}
	}
	if !in.inCase {
		p.files[in.path] = in.text
	}
	switch {
	case thread.FamilyOf(in.path) != thread.NoInput:
		p.inputs = append(p.inputs, in)
	case in.inCase || bytes.IndexByte(in.text, 0) >= 0:
	case scriptName.MatchString(name):
		commands.Script(string(in.text))
	case logName.MatchString(name):
		log := head + "\n" + string(in.text[max(len(head), len(in.text)-maxLogBytes):])
		p.Logs = append(p.Logs, log)
		commands.Transcript(log)
	}
}

// joinPieces adds the whole of a program that was pasted in several blocks, with prose between them.
func (p *post) joinPieces() {
	for _, family := range []thread.Family{thread.Source, thread.Python} {
		pieces := slices.DeleteFunc(slices.Clone(p.inputs), func(in input) bool { return !in.unnamed || thread.FamilyOf(in.path) != family })
		if len(pieces) < 2 {
			continue
		}
		whole := input{path: "joined" + path.Ext(pieces[0].path), unnamed: true}
		for _, piece := range pieces {
			whole.text = append(whole.text, piece.text...)
		}
		p.inputs = append(p.inputs, whole)
	}
}

// addReproducers makes an input of the module that MLIR prints into a log when a pass fails.
func (p *post) addReproducers() {
	for _, log := range p.Logs {
		if reproducer := command.FindMLIRReproducer(log); reproducer != nil {
			p.inputs = append(p.inputs, input{path: command.ReproducerName, text: []byte(reproducer.Text)})
		}
	}
}

// beside returns the files that a run of an input may need: those of its post, and then the thread's.
func (m *materials) beside(own *post) map[string][]byte {
	files := map[string][]byte{}
	for _, p := range slices.Backward(append([]*post{own}, m.posts...)) {
		maps.Copy(files, p.files)
	}
	return files
}

// names reports whether a text mentions a file.
func names(text, file string) bool {
	return file != "" && regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(path.Base(file))+`($|[^\w/-])`).MatchString(text)
}
