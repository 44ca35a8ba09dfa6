package llvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
)

// Disassemble wraps these errors when the bitcode is at fault, and not this machine.
var (
	ErrUnreadable = errors.New("cannot read this bitcode")
	ErrTooLarge   = errors.New("disassembles to more than the limit")
)

var versionInBanner = regexp.MustCompile(`LLVM version (\d+)\.`)

// Disassemblers returns the llvm-dis that Disassemble uses for each version, oldest first.
func Disassemblers(ctx context.Context) []Tool {
	var tools []Tool
	for _, t := range installed("llvm-dis") {
		if t.Version == 0 {
			if banner, err := new(tool.Runner).Run(ctx, tool.Request{Argv: []string{t.Path, "--version"}}); err == nil {
				t.Version = majorVersion(versionInBanner, string(banner.Stdout))
			}
		}
		if t.Version != 0 {
			tools = append(tools, t)
		}
	}
	slices.SortStableFunc(tools, func(a, b Tool) int { return a.Version - b.Version })
	return slices.CompactFunc(tools, func(a, b Tool) bool { return a.Version == b.Version })
}

// chooseDisassembler returns the oldest that can read a version's bitcode, as
// each newer one rewrites more of it. For an unknown version it is the newest.
func chooseDisassembler(tools []Tool, version int) (Tool, error) {
	if version == 0 && len(tools) == 0 {
		return Tool{}, errors.New("is bitcode, and no llvm-dis is installed; install LLVM (on Debian or Ubuntu: apt install llvm), or give the IR as text")
	}
	if version == 0 {
		return tools[len(tools)-1], nil
	}
	for _, t := range tools {
		if t.Version >= version {
			return t, nil
		}
	}
	return Tool{}, fmt.Errorf("is bitcode of LLVM %[1]d, and no llvm-dis of that version or a newer one is installed; "+
		"install it (on Debian or Ubuntu: apt install llvm-%[1]d), put your toolchain's llvm-dis on PATH, or give the IR as text", version)
}

// Disassemble returns bitcode as text of at most limit bytes. An error reads on from the file's name.
func Disassemble(ctx context.Context, bitcode []byte, limit int) (string, error) {
	if os.Getenv("GPU_REDUCE_NO_TOOLS") == "1" {
		return "", errors.New("is bitcode, and a runner without a sandbox does not start llvm-dis; give the IR as text")
	}
	dis, err := chooseDisassembler(Disassemblers(ctx), BitcodeVersion(bitcode))
	if err != nil {
		return "", err
	}
	// The search chose this program and the case gave no flag, so no policy on a case's commands applies.
	result, err := new(tool.Runner).Run(ctx, tool.Request{Argv: []string{dis.Path, "-o", "-", "-"}, Stdin: bitcode, Output: limit, Timeout: 10 * time.Minute})
	switch {
	case err != nil:
		return "", fmt.Errorf("llvm-dis %d does not run (%w); install it again", dis.Version, err)
	case result.Truncated:
		return "", ErrTooLarge
	case result.OK():
		return string(result.Stdout), nil
	}
	complaint, _, _ := strings.Cut(string(result.Stderr), "\n")
	if result.Exceeded != tool.None {
		complaint = "it takes too much time or memory"
	} else if _, reason, ok := strings.Cut(complaint, "error: "); ok {
		complaint = reason
	}
	return "", fmt.Errorf("llvm-dis %d %w (%s); copy it again, or give the IR as text, from the llvm-dis of the toolchain that wrote it",
		dis.Version, ErrUnreadable, cmp.Or(complaint, fmt.Sprint("exit status ", result.Exit)))
}
