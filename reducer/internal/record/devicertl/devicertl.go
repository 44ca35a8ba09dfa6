// Package devicertl gives OpenMP's device runtime to a module that lacks one, as those of
// Debian's clang 22 and flang 22 do. It is built by the program's own version of clang.
package devicertl

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

//go:embed c
var sources embed.FS

// IsMissing reports whether a module starts target regions by a function that it does not have.
func IsMissing(m *ir.Module) bool {
	f := m.Func("__kmpc_target_init")
	return f != nil && len(f.Blocks) == 0 && len(m.Kernels()) > 0
}

// Link returns the bitcode of a module with what it needs of the runtime.
func Link(ctx context.Context, m *ir.Module, bitcode []byte) ([]byte, error) {
	files := map[string][]byte{}
	entries, _ := fs.ReadDir(sources, "c") // they are embedded
	for _, entry := range entries {
		files[entry.Name()], _ = sources.ReadFile("c/" + entry.Name())
	}
	target := gpu.TargetOf(m, m.Kernels()[0])
	flags := []string{"-mcpu=" + target.CPU}
	if target.Arch == gpu.NVPTX {
		flags = []string{"-march=" + cmp.Or(target.CPU, "sm_80")}
	}
	for feature := range strings.SplitSeq(target.Features, ",") {
		if strings.HasPrefix(feature, "+ptx") || strings.HasPrefix(feature, "+wavefrontsize") {
			flags = append(flags, "-Xclang", "-target-feature", "-Xclang", feature)
		}
	}
	flags = append(flags, strings.Fields("-std=gnu17 -w -O1 -nogpulib -ffreestanding -emit-llvm -c runtime.c -o - --target="+m.Triple)...)
	version := llvm.BitcodeVersion(bitcode)
	runtime, err := run(ctx, "clang", version, files, flags...)
	if err != nil {
		return nil, err
	}
	return run(ctx, "llvm-link", version, map[string][]byte{"program.bc": bitcode, "runtime.bc": runtime}, "--only-needed", "program.bc", "runtime.bc")
}

func run(ctx context.Context, name string, version int, files map[string][]byte, args ...string) ([]byte, error) {
	const purpose, largest = "the program has no OpenMP device runtime", 1 << 30
	paths := llvm.ForIR(name, version)
	if len(paths) == 0 {
		return nil, fmt.Errorf("%s, and adding one needs %s %d; install it (on Debian: apt install clang-%[3]d llvm-%[3]d)", purpose, name, version)
	}
	result, err := new(tool.Runner).Run(ctx, tool.Request{Argv: append(paths[:1], args...), Files: files, Output: largest})
	if err == nil && !result.OK() {
		err = fmt.Errorf("%s, and %s could not add one: %.500s", purpose, paths[0], result.Stderr)
	}
	if err != nil {
		return nil, err
	}
	return result.Stdout, nil
}
