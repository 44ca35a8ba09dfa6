package intake

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/internal/testissues"
	"github.com/gpu-reduce/gpu-reduce/reducer"
)

// llvm takes each tool from one of Debian's LLVMs, if that has it.
func llvm(t *testing.T, version int) reducer.Toolchain {
	suffix := fmt.Sprint("-", version)
	testenv.Tool(t, "clang"+suffix)
	llc, err := filepath.EvalSymlinks(testenv.Tool(t, "llc"+suffix))
	if err != nil {
		t.Fatal(err)
	}
	return reducer.Toolchain{Name: "llvm" + suffix, Version: version, Resolve: func(argv []string) ([]string, error) {
		program, err := exec.LookPath(filepath.Join(filepath.Dir(llc), strings.TrimSuffix(path.Base(argv[0]), suffix)))
		if err != nil {
			program, err = exec.LookPath(argv[0])
		}
		return slices.Concat([]string{program}, argv[1:]), err
	}}
}

// TestSearchFindsWhatIsReported takes each issue from its Markdown to a verdict, with real compilers.
func TestSearchFindsWhatIsReported(t *testing.T) {
	toolchains := []reducer.Toolchain{llvm(t, 22), llvm(t, 19)}
	for _, issue := range testissues.Load(t, "variants") {
		t.Run(issue.Name, func(t *testing.T) {
			t.Parallel()
			ends, says := search(t, issue, toolchains)
			t.Log(says)
			if ends != issue.Ends {
				t.Errorf("it ends as %s, want %s", ends, issue.Ends)
			}
			for _, want := range issue.Says {
				if !strings.Contains(says, want) {
					t.Errorf("%q is missing", want)
				}
			}
		})
	}
}

func search(t *testing.T, issue testissues.Issue, toolchains []reducer.Toolchain) (ends testissues.End, says string) {
	files := http.NewServeMux()
	server := httptest.NewServer(files)
	defer server.Close()
	body, later, asks := issue.Posts(func(name string, content []byte) string {
		files.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) })
		return fmt.Sprintf("[%s](%s/%s)", name, server.URL, name)
	})
	f := finder(t, server.URL)
	c, err := f.Fetch(t.Context(), f.Survey(Text{Title: issue.Title, Body: body, Comments: []string{later}, Asking: asks}), true)
	if _, none := errors.AsType[*NoCaseError](err); none {
		return testissues.NoCase, ""
	} else if err != nil {
		t.Fatal(err)
	}
	found, err := reducer.Search(t.Context(), c.Content, reducer.Options{}, toolchains)
	if err != nil {
		t.Fatal(err)
	}
	if !found.AsReported {
		return testissues.NotReduced, found.Markdown
	}
	return testissues.Reduced, reducer.Replay(t.Context(), found.Case, found.Options).Text("")
}
