package manual

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

type page struct{ links, anchors []string }

// GitHub makes an anchor of a heading by dropping these, and putting hyphens for spaces.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func read(t *testing.T, path string) (p page) {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor has no errors
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			title := notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(title, " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md")) // the pattern is valid
	readme := filepath.Join(testenv.Root(), "README.md")
	pages := map[string]page{readme: read(t, readme)}
	for _, path := range paths {
		pages[path] = read(t, path)
		if link := "docs/" + filepath.Base(path); !slices.Contains(pages[readme].links, link) {
			t.Errorf("README.md has no link to %s", link)
		}
	}
	for path, p := range pages {
		for _, link := range p.links {
			address, err := url.Parse(link)
			if err != nil {
				t.Fatal(err)
			}
			if address.IsAbs() {
				continue
			}
			target := path
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(path), address.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %s leads to no file", filepath.Base(path), link)
			} else if address.Fragment != "" && !slices.Contains(pages[target].anchors, address.Fragment) {
				t.Errorf("%s: %s leads to no heading", filepath.Base(path), link)
			}
		}
	}
}
