package intake

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/attachment"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

const (
	uploads = "https://github.com/user-attachments/files/1/"
	module  = "define void @f() {\n  ret void\n}\n"
)

func finder(t *testing.T, origin string) Finder {
	t.Helper()
	u, err := url.Parse(origin)
	if err != nil {
		t.Fatal(err)
	}
	return Finder{Issue: githubapp.Issue{Owner: "lab", Repo: "kernels"}, Origins: attachment.NewOrigins(u), Repository: oneFile{}}
}

type oneFile struct{ Repository }

func (oneFile) File(_ context.Context, _ githubapp.Issue, ref, path string, _ int64) ([]byte, error) {
	if ref == "bugs/7" && path == "test/a.ll" {
		return []byte(module), nil
	}
	return nil, githubapp.ErrNoFile
}

func TestWhichLinksAreFiles(t *testing.T) {
	const zip, older, own = uploads + "case.zip", "https://github.com/lab/kernels/files/2/case.tgz", "https://files.example/a/case.zip?v=2"
	const repo = "https://github.com/Lab/kernels"
	for text, want := range map[string]string{
		"[case.zip](" + zip + ")":       zip,
		`<a href="` + zip + `">it</a>`:  zip,
		"It is at " + zip + ".\r\nBye":  zip,
		"**" + zip + "**":               zip,
		"|" + zip + "#top|":             zip,
		"[old](" + older + ")":          older,
		"<" + own + ">":                 own,
		"<!-- such as\n" + zip + " -->": "",
		uploads + "screen.PNG":          "",

		repo + "/blob/main/case.zip":                                      "main/case.zip",
		repo + "/raw/refs/heads/main/a.ll":                                "main/a.ll",
		"https://raw.githubusercontent.com/lab/kernels/main/a.ll":         "main/a.ll",
		repo + "/releases/download/v1/big.tar.gz":                         "v1/big.tar.gz",
		repo + "/blob/main/a.ll#L3":                                       "",
		repo + "/blob/main/pass.cpp":                                      "",
		repo + "/blob/main/../../../other/private/contents/a.zip":         "",
		"https://github.com/lab/other/blob/main/case.zip":                 "",
		"https://llvm.files.example/z/Ab3":                                "https://files.example/api/shortlinkinfo/Ab3",
		"https://godbolt.org/z/Ab3":                                       "",
		"https://github.com/user-attachments/assets/0a1b-2c3d":            "",
		"http://github.com/user-attachments/files/1/case.zip":             "",
		"https://github.com.example/user-attachments/files/1/case.zip":    "",
		"https://github.com@other.example/user-attachments/files/1/a.zip": "",
		"https://user:password@files.example/case.zip":                    "",
		"https://files.example:8443/case.zip":                             "",
		"https://files.example/user-attachments/assets/0a1b-2c3d":         "",
	} {
		got := ""
		links, _ := finder(t, "https://Files.example:443").links(text)
		for _, l := range links {
			if got = l.path; got == "" {
				got = l.url
			}
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestLinksThatAreNotFollowed(t *testing.T) {
	for text, want := range map[string]Reason{
		"https://cuda.godbolt.org/z/Ab3":                       ExplorerNotAllowed,
		"https://godbolt.org/#g:!((source":                     NotAShortLink,
		"https://gist.github.com/ann/0a1b":                     OtherHost,
		"https://example.org/~ann/repro.tar.gz":                OtherHost,
		"https://github.com/lab/other/blob/main/bug.ll":        OtherHost,
		"https://github.com/lab/other/blob/main/bug.ll#L7":     "",
		"https://github.com/lab/other/blob/main/lib/Pass.cpp":  "",
		"https://github.com/llvm/llvm-project/issues/":         "",
		"https://github.com/user-attachments/assets/0a1b-2c3d": "",
	} {
		var got Reason
		if _, unread := (Finder{}).links(text); len(unread) > 0 {
			got = unread[0].Why
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

// describe lists the files and logs that the reducer would get, and the links that it would not.
func describe(t *testing.T, c Case, err error) string {
	t.Helper()
	if none, ok := errors.AsType[*NoCaseError](err); ok {
		return "none " + none.Uncommanded
	} else if err != nil {
		return err.Error()
	}
	posts, err := thread.Unpack(c.Content)
	if err != nil {
		t.Fatal(err)
	}
	var parts []string
	for _, p := range posts {
		for _, file := range p.Files {
			parts = append(parts, file.Name+"="+strings.TrimSpace(strings.ReplaceAll(string(file.Content), module, "IR")))
		}
		for _, log := range p.Logs {
			parts = append(parts, strings.TrimSpace(log))
		}
	}
	for _, unread := range c.Unread {
		parts = append(parts, fmt.Sprint(unread.Why, " ", unread.Name))
	}
	return strings.Join(parts, "; ")
}

func TestWhatIsTakenFromAThread(t *testing.T) {
	files := map[string]string{
		"/a.ll.txt": module, "/repro.txt": module, "/notes.txt": "hello", "/case.txt": "PK\x03\x04",
		"/api/shortlinkinfo/x": fmt.Sprintf(`{"sessions": [{"language": "llvm", "source": %q, "compilers": [{"id": "llctrunk", "options": "-O1"}, {"id": "opt1910"}]}]}`, module),
		"/api/shortlinkinfo/y": `{"sessions": [{"language": "c++", "source": "int x;", "compilers": [{"id": "g141"}]}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = w.Write([]byte(content))
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	const block = "'''llvm\n" + module + "'''\n"
	tooMany := "URL/launch.json"
	for i := range MaxFiles {
		tooMany += fmt.Sprintf(" URL/%d.bin", i)
	}
	for text, want := range map[string]string{
		block + "Run 'llc -O2 bug.ll'.":                     "input.ll=IR; llc -O2 bug.ll",
		"'''\n$ cat x.ll\n" + module + "$ llc x.ll\n'''":    "x.ll=IR; $ llc x.ll",
		"'''\nllc x.ll\n" + module + "'''":                  "input.ll=IR; llc x.ll",
		"b.ll:\n" + block + "'llc < b.ll'":                  "b.ll=IR; llc < b.ll",
		block + "NEXT llc -mcpu=gfx90a":                     "input.ll=IR",
		block + "'llc -O0' NEXT " + block:                   "input.ll=IR; llc -O0",
		"'''cpp\nint x;\n'''\n'clang++ -c k.hip'":           "input.cpp=int x;; clang++ -c k.hip",
		"'''cpp\nint x;\n'''\n'llc k.ll'":                   "none ",
		"'''\n$ llc x.ll\nStack dump:\n" + module + "'''\n": "none ",
		block + "opt is fine, llc crashes":                  "none input.ll",

		"URL/a.ll.txt":                   "none a.ll.txt",
		"URL/repro.txt 'llc -O0'":        "repro.txt=IR; llc -O0",
		"URL/case.txt NEXT URL/gone.zip": "case.txt=PK\x03\x04; failed gone.zip",
		"URL/gone.txt URL/notes.txt":     `cannot download "gone.txt": 404 Not Found`,
		"URL/z/x":                        "example-1.ll=IR; llc -O1 example-1.ll; opt -S example-1.ll",
		"URL/z/y":                        "none ",
		tooMany:                          ErrTooManyFiles.Error(),

		"https://github.com/lab/kernels/blob/bugs/7/test/a.ll 'llc -O0'": "a.ll=IR; llc -O0",
	} {
		f := finder(t, server.URL)
		posts := strings.Split(strings.NewReplacer("'", "`", "URL", server.URL, "\n", "\r\n").Replace(text), "NEXT ")
		found, err := f.Fetch(t.Context(), f.Survey(Text{Body: posts[0], Comments: posts[1:]}), true)
		if got := describe(t, found, err); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestOnlyKeepsThePiecesOfAKey(t *testing.T) {
	text := Text{Body: uploads + "case.zip", Comments: []string{uploads + "later.zip\n```llvm\n" + module + "```"}}
	s := Finder{}.Survey(text)
	if !s.Only(uploads+"case.zip") || len(s.posts[0].links) != 1 || len(s.posts[1].links)+len(s.posts[1].Files) != 0 {
		t.Errorf("left %+v and %+v", s.posts[0], s.posts[1])
	}
	if (Finder{}).Survey(text).Only(uploads + "removed.zip") {
		t.Error("a link that is gone was not missed")
	}
}

func FuzzSurvey(f *testing.F) {
	f.Add("a.ll:\n```llvm\n$ cat <<E > b.ll\n" + module + "E\n$ llc \\\n a.ll\n```\n<pre>" + module + "</pre>`llc a.ll`")
	f.Fuzz(func(t *testing.T, body string) {
		for _, p := range (Finder{}).Survey(Text{Body: body, Asking: body}).posts {
			for _, file := range p.Files {
				if file.Name == "" {
					t.Errorf("%q gives a file without a name", body)
				}
			}
		}
	})
}
