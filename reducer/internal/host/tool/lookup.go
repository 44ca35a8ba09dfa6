package tool

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// A MissingError says that a program is not installed.
type MissingError struct{ Name string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s is not installed; install it and put it on PATH, or give its full path in the command", e.Name)
}

var (
	versionedName = regexp.MustCompile(`^(.+)-(\d+)$`)
	debianFolder  = regexp.MustCompile(`/llvm-(\d+)/bin/[^/]+$`)
)

// Lookup is the default for Runner.Resolve. It looks for the program on PATH,
// and then in Debian's /usr/lib/llvm-N/bin. A path that does not exist here, as
// in somebody else's crash reproducer, is looked up by its name and version.
func Lookup(argv []string) ([]string, error) {
	argv = slices.Clone(argv)
	for _, i := range slices.Compact([]int{0, command.Unwrap(argv).Tool}) {
		path := find(argv[i])
		if path == "" {
			return nil, &MissingError{argv[i]}
		}
		argv[i] = path
	}
	return argv, nil
}

func find(name string) string {
	if strings.Contains(name, "/") {
		if path, err := filepath.Abs(name); err == nil && isExecutable(path) {
			return path
		} else if !filepath.IsAbs(name) {
			return ""
		}
		version := debianVersion(name)
		if name = filepath.Base(name); version != 0 && !versionedName.MatchString(name) {
			name += "-" + strconv.Itoa(version)
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	version := "*"
	if parts := versionedName.FindStringSubmatch(name); parts != nil {
		name, version = parts[1], parts[2]
	}
	folders, _ := filepath.Glob("/usr/lib/llvm-" + version + "/bin")
	var paths []string
	for _, folder := range folders {
		if path := filepath.Join(folder, name); isExecutable(path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return slices.MaxFunc(paths, func(a, b string) int { return cmp.Compare(debianVersion(a), debianVersion(b)) })
}

func debianVersion(path string) int {
	parts := debianFolder.FindStringSubmatch(path)
	if parts == nil {
		return 0
	}
	version, _ := strconv.Atoi(parts[1]) // 0 if absurdly long
	return version
}
