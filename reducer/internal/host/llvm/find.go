// Package llvm finds the installed versions of LLVM's tools, and disassembles bitcode.
//
// There is one search, installed: the folder in GPU_REDUCE_LLVM, then PATH, then
// the folders where distributions keep an LLVM. ForIR, Disassemblers and Lookup
// each choose among the versions for their own job.
package llvm

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// FolderVariable names the bin folder of the LLVM that the user prefers.
const FolderVariable = "GPU_REDUCE_LLVM"

// installRoots are where distributions keep an LLVM that is not on PATH.
var installRoots = []string{"/usr/lib/llvm-*/bin", "/usr/lib64/llvm*/bin", "/opt/rocm/llvm/bin", "/opt/homebrew/opt/llvm*/bin"}

var (
	versionSuffix = regexp.MustCompile(`-(\d+)$`)
	versionFolder = regexp.MustCompile(`/llvm[-@]?(\d+)/bin/[^/]+$`)
)

// A Tool is an installed program of LLVM.
type Tool struct {
	Path    string
	Version int // the major one, or 0 if unknown
}

// installed returns every program that is called name or name-N, in the order of the search.
func installed(name string) []Tool {
	return toolsIn(slices.Concat([]string{os.Getenv(FolderVariable)}, filepath.SplitList(os.Getenv("PATH")), installRoots), name)
}

func toolsIn(folders []string, name string) []Tool {
	var tools []Tool
	for _, folder := range folders {
		if !filepath.IsAbs(folder) { // the working directory may be the case
			continue
		}
		plain, _ := filepath.Glob(filepath.Join(folder, name))
		versioned, _ := filepath.Glob(filepath.Join(folder, name+"-[0-9]*"))
		for _, path := range slices.Concat(plain, versioned) {
			if _, err := exec.LookPath(path); err == nil {
				target, _ := filepath.EvalSymlinks(path)
				tools = append(tools, Tool{path, cmp.Or(versionInPath(path), versionInPath(target))})
			}
		}
	}
	return tools
}

func versionInPath(path string) int {
	return cmp.Or(majorVersion(versionSuffix, path), majorVersion(versionFolder, path))
}

// majorVersion returns the number in a pattern's first group, or 0.
func majorVersion(pattern *regexp.Regexp, text string) int {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	version, _ := strconv.Atoi(match[1]) // 0 if absurdly long
	return version
}

// ForIR returns the paths of a tool that may read the IR of a producer's version,
// the best first: the producer's own, the one on PATH, those of unknown version
// such as ROCm's, then the newest. The one in FolderVariable excludes all others.
func ForIR(name string, producer int) []string {
	const oldest = 15
	if folder := os.Getenv(FolderVariable); folder != "" {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return []string{path}
		}
	}
	onPath, _ := exec.LookPath(name)
	rank := func(t Tool) int {
		switch {
		case filepath.Base(t.Path) == name+"-"+strconv.Itoa(producer):
			return 0
		case producer != 0 && t.Version == producer:
			return 1
		case t.Path == onPath:
			return 2
		case t.Version == 0:
			return 3
		}
		return 4
	}
	tools := installed(name)
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Or(rank(a)-rank(b), b.Version-a.Version) })
	var paths, targets []string
	for _, t := range tools {
		target, _ := filepath.EvalSymlinks(t.Path)
		tooOld := t.Version != 0 && t.Version < max(producer, oldest)
		if !tooOld && !slices.Contains(targets, target) {
			paths, targets = append(paths, t.Path), append(targets, target)
		}
	}
	return paths
}

// Lookup is tool.Lookup for the command of a case, whose program may be an LLVM
// that is not on PATH. An absolute path that does not exist here, as in somebody
// else's crash reproducer, is looked up by its name and version.
func Lookup(argv []string) ([]string, error) {
	argv = slices.Clone(argv)
	i := command.Unwrap(argv).Tool
	if _, err := exec.LookPath(argv[i]); err != nil {
		argv[i] = cmp.Or(substitute(argv[i]), argv[i])
	}
	return tool.Lookup(argv)
}

// substitute returns this machine's copy of a program, or "".
func substitute(program string) string {
	base := filepath.Base(program)
	if base != program && !filepath.IsAbs(program) {
		return ""
	}
	name, version := versionSuffix.ReplaceAllString(base, ""), versionInPath(program)
	if version != 0 {
		base = name + "-" + strconv.Itoa(version)
	}
	if path, err := exec.LookPath(base); err == nil {
		return path
	}
	var newest Tool
	for _, t := range toolsIn(installRoots, name) {
		fits := filepath.Base(t.Path) == name && (version == 0 || t.Version == version)
		if fits && (newest.Path == "" || t.Version > newest.Version) {
			newest = t
		}
	}
	return newest.Path
}
