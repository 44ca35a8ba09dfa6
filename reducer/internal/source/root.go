package source

import (
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
)

// A Root is the top folder of a project. Several goroutines may use it.
type Root struct {
	dir      string
	relative sync.Map // what Relative has found for each path, or ""
}

// NewRoot returns the root at a folder that exists.
func NewRoot(dir string) (*Root, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return &Root{dir: dir}, err
}

// Path returns where a file that a compiler has named can be read. A name is
// relative after -ffile-prefix-map, which projects set to their root.
func (r *Root) Path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(r.dir, file)
}

// Relative returns a file's path from the root, with slashes, if it is there.
func (r *Root) Relative(file string) (relative string, isInside bool) {
	known, isKnown := r.relative.Load(file)
	if !isKnown {
		known, _ = r.relative.LoadOrStore(file, r.find(file))
	}
	return known.(string), known != ""
}

func (r *Root) find(file string) string {
	resolved, err := filepath.EvalSymlinks(r.Path(file))
	if err != nil {
		return ""
	}
	relative, err := filepath.Rel(r.dir, resolved)
	if info, errStat := os.Stat(resolved); err != nil || errStat != nil || info.IsDir() || !filepath.IsLocal(relative) {
		return ""
	}
	return filepath.ToSlash(relative)
}

// fetchedFolder matches where pip, CMake, vcpkg and pixi put other people's code.
var fetchedFolder = regexp.MustCompile(`(^|/)(site-packages|_deps|vcpkg_installed|\.pixi)/`)

// Owns reports whether a file is the project's own, and no library's that lies in its folder.
func (r *Root) Owns(file string) bool {
	relative, isInside := r.Relative(file)
	return isInside && !gpu.IsToolkitFile(relative) && !fetchedFolder.MatchString(relative)
}
