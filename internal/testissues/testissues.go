// Package testissues has issues for tests, each with how it should end.
//
// Those in testdata/public follow the layout of the public bug report that they name, as far as a
// search engine's excerpt showed it, around inputs and words of our own. Those in testdata/variants try one habit each.
// How each should end is model-labelled.
//
// An issue is a txtar file. Its head has the fields of [Issue]. Of its files, issue.md is the
// body, comment.md a later comment and asks.md one with /reduce. The others are attachments, which
// {{NAME}} links; NAME.zip/FILE lies in an archive. {{<NAME}} is the text of testdata/inputs/NAME.
package testissues

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"embed"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
)

//go:embed testdata
var files embed.FS

// An End is what becomes of an issue.
type End string

// The ends.
const (
	Reduced    End = "reduced"
	NotReduced End = "not-reduced"
	NoCase     End = "no-case"
)

// An Issue is one thread.
type Issue struct {
	Name, Title string
	Ends        End
	Says        []string // in the bot's comment
	Needs       string   // a program besides LLVM's, or ""

	posts       map[string]string
	attachments map[string][]byte
}

// Posts returns the body, a later comment and the one that asks; the last two may be empty. upload returns a file's link.
func (i Issue) Posts(upload func(name string, content []byte) string) (body, comment, asks string) {
	var links []string
	for name, content := range i.attachments {
		links = append(links, "{{"+name+"}}", upload(name, content))
	}
	link := strings.NewReplacer(links...).Replace
	return link(i.posts["issue.md"]), link(i.posts["comment.md"]), link(i.posts["asks.md"])
}

var (
	inclusion = regexp.MustCompile(`\{\{<([\w.-]+)\}\}\n`)
	inArchive = regexp.MustCompile(`^(.*\.(?:zip|tar\.gz))/(.*)`)
)

// Load returns the issues of a folder of testdata.
func Load(t testing.TB, folder string) (issues []Issue) {
	t.Helper()
	names, _ := fs.Glob(files, "testdata/"+folder+"/*.txtar")
	for _, name := range names {
		text := inclusion.ReplaceAllFunc(read(t, name), func(match []byte) []byte {
			return read(t, "testdata/inputs/"+string(inclusion.FindSubmatch(match)[1]))
		})
		issue := parse(t, txtar.Parse(text))
		issue.Name = strings.TrimSuffix(path.Base(name), ".txtar")
		issues = append(issues, issue)
	}
	if len(issues) == 0 {
		t.Fatalf("there are no issues in %s", folder)
	}
	return issues
}

func read(t testing.TB, name string) []byte {
	content, err := files.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func parse(t testing.TB, archive *txtar.Archive) Issue {
	issue := Issue{posts: map[string]string{}, attachments: map[string][]byte{}}
	for line := range strings.Lines(string(archive.Comment)) {
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "title":
			issue.Title = value
		case "ends":
			issue.Ends = End(value)
		case "says":
			issue.Says = append(issue.Says, value)
		case "needs":
			issue.Needs = value
		}
	}
	archives := map[string]fstest.MapFS{}
	for _, file := range archive.Files {
		switch parts := inArchive.FindStringSubmatch(file.Name); {
		case parts != nil:
			if archives[parts[1]] == nil {
				archives[parts[1]] = fstest.MapFS{}
			}
			archives[parts[1]][parts[2]] = &fstest.MapFile{Data: file.Data}
		case path.Ext(file.Name) == ".md":
			issue.posts[file.Name] = strings.ReplaceAll(string(file.Data), "\n", "\r\n") // as a browser sends it
		case path.Ext(file.Name) == ".gz":
			issue.attachments[file.Name] = gzipped(t, file.Data)
		default:
			issue.attachments[file.Name] = file.Data
		}
	}
	for name, contents := range archives {
		issue.attachments[name] = pack(t, name, contents)
	}
	return issue
}

func pack(t testing.TB, name string, contents fs.FS) []byte {
	var packed bytes.Buffer
	isZip := path.Ext(name) == ".zip"
	var archive interface {
		AddFS(fs.FS) error
		Close() error
	} = tar.NewWriter(&packed)
	if isZip {
		archive = zip.NewWriter(&packed)
	}
	if err := errors.Join(archive.AddFS(contents), archive.Close()); err != nil {
		t.Fatal(err)
	}
	if isZip {
		return packed.Bytes()
	}
	return gzipped(t, packed.Bytes())
}

func gzipped(t testing.TB, content []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(content)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return compressed.Bytes()
}
