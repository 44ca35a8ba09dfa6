// Package toolchain holds the compilers that an operator offers, and decides
// which of a stranger's commands may run with them.
package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/runners/internal/job"
)

// A Toolchain is a folder of programs.
type Toolchain struct {
	Name string `json:"name"`
	Bin  string `json:"bin"` // absolute, and free of links
}

// A Set is in the order of the versions that end the names. Names without one,
// such as "main", count as newest. The last toolchain is the default.
type Set []Toolchain

// New checks the operator's folders, given by name. With none, it takes those of Debian's LLVM packages.
func New(folders map[string]string) (Set, error) {
	if len(folders) == 0 {
		folders = map[string]string{}
		installed, _ := filepath.Glob("/usr/lib/llvm-[0-9]*/bin/llc")
		for _, llc := range installed {
			bin := filepath.Dir(llc)
			folders[filepath.Base(filepath.Dir(bin))] = bin
		}
	}
	var set Set
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		if err := job.CheckLabel(name); err != nil {
			return nil, fmt.Errorf("--toolchain: %w", err)
		}
		bin, err := Folder(folders[name])
		if err != nil {
			return nil, fmt.Errorf("--toolchain %s must name a toolchain's bin folder: %w", name, err)
		}
		set = append(set, Toolchain{name, bin})
	}
	slices.SortStableFunc(set, func(a, b Toolchain) int { return slices.Compare(a.version(), b.version()) })
	return set, nil
}

// Folder returns the real path of a folder.
func Folder(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", cmp.Or(err, fmt.Errorf("%s is not a folder", path))
	}
	return path, nil
}

var versionSuffix = regexp.MustCompile(`-(\d{1,4}(?:\.\d{1,4})*)$`)

// newest stands for the version of a toolchain whose name has none.
const newest = 1 << 30

// Major returns the first number of the version in the toolchain's name, or 0.
func (t Toolchain) Major() int {
	if major := t.version()[0]; major != newest {
		return major
	}
	return 0
}

func (t Toolchain) version() []int {
	suffix := versionSuffix.FindStringSubmatch(t.Name)
	if suffix == nil {
		return []int{newest}
	}
	var numbers []int
	for part := range strings.SplitSeq(suffix[1], ".") {
		number, _ := strconv.Atoi(part)
		numbers = append(numbers, number)
	}
	return numbers
}

// Names lists the toolchains in order.
func (s Set) Names() []string {
	var names []string
	for _, t := range s {
		names = append(names, t.Name)
	}
	return names
}

// Named returns the toolchain of that name.
func (s Set) Named(name string) (Toolchain, bool) {
	if i := slices.IndexFunc(s, func(t Toolchain) bool { return t.Name == name }); i >= 0 {
		return s[i], true
	}
	return Toolchain{}, false
}

// Folders returns what a sandbox must show of the toolchain. That is not the
// whole prefix, which might be somebody's home.
func (t Toolchain) Folders() []string {
	folders := []string{t.Bin}
	for _, name := range []string{"lib", "lib64", "libexec", "include", "share", "amdgcn", "nvvm", "targets"} {
		folders = append(folders, filepath.Join(filepath.Dir(t.Bin), name))
	}
	return folders
}
