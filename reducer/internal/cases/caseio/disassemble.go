package caseio

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
)

// A disassembler is an installed llvm-dis.
type disassembler struct {
	path    string
	version int
}

// installRoots are where distributions keep an LLVM that is not on PATH.
var installRoots = []string{"/usr/lib/llvm-*/bin", "/usr/lib64/llvm*/bin", "/opt/rocm/llvm/bin", "/opt/homebrew/opt/llvm*/bin"}

var (
	versionInPath   = regexp.MustCompile(`(?:/llvm-dis-|/llvm[-@]?)(\d+)(?:/bin/llvm-dis)?$`)
	versionInBanner = regexp.MustCompile(`LLVM version (\d+)\.`)
)

// installedDisassemblers returns every llvm-dis, oldest first, and among equals those on PATH first.
func installedDisassemblers(ctx context.Context) []disassembler {
	var found []disassembler
	for _, dir := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), installRoots) {
		if !filepath.IsAbs(dir) { // the working directory may be the case
			continue
		}
		versioned, _ := filepath.Glob(filepath.Join(dir, "llvm-dis-[0-9]*"))
		plain, _ := filepath.Glob(filepath.Join(dir, "llvm-dis"))
		for _, path := range slices.Concat(versioned, plain) {
			if _, err := exec.LookPath(path); err != nil {
				continue
			}
			if version := toolVersion(ctx, path); version != 0 {
				found = append(found, disassembler{path, version})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b disassembler) int { return cmp.Compare(a.version, b.version) })
	return found
}

// toolVersion runs the tool only if its path does not tell.
func toolVersion(ctx context.Context, path string) int {
	target, _ := filepath.EvalSymlinks(path)
	if version := cmp.Or(majorVersion(versionInPath, path), majorVersion(versionInPath, target)); version != 0 {
		return version
	}
	banner, _ := exec.CommandContext(ctx, path, "--version").Output()
	return majorVersion(versionInBanner, string(banner))
}

// chooseDisassembler returns the oldest that can read a version's bitcode, as
// each newer one rewrites more of it. For an unknown version it is the newest.
func chooseDisassembler(installed []disassembler, version int) (disassembler, bool) {
	if version == 0 && len(installed) > 0 {
		version = installed[len(installed)-1].version
	}
	for _, tool := range installed {
		if tool.version >= version {
			return tool, true
		}
	}
	return disassembler{}, false
}

// disassemble returns bitcode as text.
func disassemble(ctx context.Context, name string, bitcode []byte) (string, error) {
	if os.Getenv("GPU_REDUCE_NO_TOOLS") == "1" {
		return "", &cases.ToolError{File: name, Message: "is bitcode, and a runner without a sandbox does not start llvm-dis; give the IR as text"}
	}
	version := bitcodeVersion(bitcode)
	tool, ok := chooseDisassembler(installedDisassemblers(ctx), version)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case !ok && version == 0:
		return "", &cases.ToolError{File: name, Message: "is bitcode, and no llvm-dis is installed; install LLVM (on Debian or Ubuntu: apt install llvm), or give the IR as text"}
	case !ok:
		return "", &cases.ToolError{File: name, Message: fmt.Sprintf("is bitcode of LLVM %[1]d, and no llvm-dis of that version or a newer one is installed; "+
			"install it (on Debian or Ubuntu: apt install llvm-%[1]d), put your toolchain's llvm-dis on PATH, or give the IR as text", version)}
	}
	text, complaint, err := tool.run(ctx, bitcode, tooLarge(name, maxModuleBytes))
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return "", faultf(name, "llvm-dis %d cannot read this bitcode (%s); copy it again, or give the IR as text, from the llvm-dis of the toolchain that wrote it",
			tool.version, cmp.Or(complaint, err.Error()))
	}
	if _, bad := errors.AsType[*cases.InputError](err); err != nil && !bad {
		return "", &cases.ToolError{File: name, Message: fmt.Sprintf("llvm-dis %d does not run (%v); install it again", tool.version, err)}
	}
	return text, err
}

// run returns the tool's output, and the first line of what it complained of.
func (d disassembler) run(ctx context.Context, bitcode []byte, overLimit error) (text, complaint string, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, d.path, "-o", "-", "-")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(bitcode), &stderr
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", "", err
	}
	if _, err = io.Copy(&stdout, meteredReader{pipe, &quota{maxModuleBytes, overLimit}}); err != nil {
		stop()
	}
	err = cmp.Or(err, cmd.Wait())
	complaint, _, _ = strings.Cut(stderr.String(), "\n")
	if _, reason, ok := strings.Cut(complaint, "error: "); ok {
		complaint = reason
	}
	return stdout.String(), complaint, err
}
