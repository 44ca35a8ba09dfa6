package issue

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strconv"
)

// A Toolchain is a set of compilers that a search may try.
type Toolchain struct {
	Name string
	// Version is the major one of its LLVM, or 0 if that is not known.
	Version int
	// Resolve is like Options.Resolve, and takes every compiler from this toolchain.
	Resolve func(argv []string) ([]string, error)
}

// path returns the program that stands for a tool, or "".
func (t Toolchain) path(tool string) string {
	argv, err := t.Resolve([]string{tool})
	if err != nil {
		return ""
	}
	return argv[0]
}

// spell returns the word that a shell needs for this toolchain's tool, so that the reduced case runs the same one.
func (t Toolchain) spell(tool string) string {
	wanted, err := os.Stat(t.path(tool))
	if err != nil {
		return tool
	}
	for _, word := range []string{tool + "-" + strconv.Itoa(t.Version), tool} {
		found, _ := exec.LookPath(word)
		if info, err := os.Stat(found); err == nil && os.SameFile(info, wanted) {
			return word
		}
	}
	return tool
}

// toolchainsFor returns those that differ in an attempt's tool: first the versions that are named, then the newest.
func (s *search) toolchainsFor(a attempt) (chosen []Toolchain) {
	versions := append([]int{a.version}, s.versions...)
	preference := func(t Toolchain) int {
		if i := slices.Index(versions, t.Version); i >= 0 && t.Version != 0 {
			return i
		}
		return len(versions)
	}
	ordered := slices.Clone(s.Toolchains)
	slices.SortStableFunc(ordered, func(a, b Toolchain) int { return cmp.Compare(preference(a), preference(b)) })
	seen := map[string]bool{"": true}
	for _, t := range ordered {
		if a.tool != "" && !seen[t.path(a.tool)] {
			seen[t.path(a.tool)] = true
			chosen = append(chosen, t)
		}
	}
	if chosen == nil { // its Resolve will say why, if the tool is needed
		return []Toolchain{{Resolve: s.Resolve}}
	}
	if chosen[0].path(a.tool) == a.tool { // no toolchain has it, and it comes from PATH
		chosen[0].Name = ""
	}
	return chosen
}

// A lack is a version of LLVM that the thread names and that cannot be had here, or else zero.
type lack struct {
	version int
	cause   error
}

func (s *search) lackOf(attempts []attempt) lack {
	var versions []int
	for _, a := range attempts {
		if a.tool != "" {
			versions = slices.Concat(versions, []int{a.version}, s.versions)
		}
	}
	version := cmp.Or(versions...)
	if version == 0 || slices.ContainsFunc(s.Toolchains, func(t Toolchain) bool { return t.Version == version }) {
		return lack{}
	}
	// This succeeds where the user has chosen one toolchain for every version.
	_, err := s.Resolve([]string{"llc-" + strconv.Itoa(version)})
	if err == nil {
		return lack{}
	}
	return lack{version, err}
}
