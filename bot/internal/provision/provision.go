// Package provision gives a workflow's fresh machine what a job needs, once there is a job.
package provision

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
)

// Installer calls a program as "PROGRAM PART", or with a part of LLVM as "PROGRAM PART VERSION".
// That prints the folder of what it has installed, unless that is under /usr.
type Installer struct {
	// Program is "" if nothing may be installed.
	Program string
	// Toolchains are those of LLVM that a bisection tries, as llvm-N. The last is the default.
	Toolchains []string

	// Folders are those that the program has printed.
	Folders []string
	tried   []request
}

type request struct {
	part    Part
	version string
}

var toolchainName = regexp.MustCompile(`^llvm-([1-9]\d)$`)

// CanInstall reports whether a label names a toolchain that the installer can be asked for.
func CanInstall(label string) bool { return toolchainName.MatchString(label) }

// Install tries each part once. Those of LLVM are of the named toolchain, or with "" of the default one.
func (i *Installer) Install(ctx context.Context, toolchain string, parts ...Part) (err error) {
	if toolchain == "" && len(i.Toolchains) > 0 {
		toolchain = i.Toolchains[len(i.Toolchains)-1]
	}
	for _, part := range parts {
		switch {
		case !part.isOfLLVM():
			err = errors.Join(err, i.install(ctx, request{part: part}))
		case CanInstall(toolchain):
			err = errors.Join(err, i.install(ctx, request{part, strings.TrimPrefix(toolchain, "llvm-")}))
		}
	}
	return err
}

func (i *Installer) install(ctx context.Context, r request) error {
	if i.Program == "" || slices.Contains(i.tried, r) {
		return nil
	}
	i.tried = append(i.tried, r)
	args := strings.Fields(string(r.part) + " " + r.version)
	folder, err := workflow.Output(ctx, "", append([]string{i.Program}, args...)...)
	if err != nil {
		return fmt.Errorf("%s could not be installed (%w); the step's log says why", strings.Join(args, " "), err)
	}
	if folder != "" && !slices.Contains(i.Folders, folder) {
		i.Folders = append(i.Folders, folder)
	}
	return nil
}

// Path returns a value of PATH that finds what has been installed, unless the machine has its own.
func (i *Installer) Path(path string) string {
	for _, folder := range i.Folders {
		path += ":" + folder + "/bin"
	}
	return path
}
