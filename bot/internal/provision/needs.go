package provision

import (
	"archive/zip"
	"bytes"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/workflow"
	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

// A Part is something that the installer knows.
type Part string

// The parts.
const (
	Sandbox Part = "sandbox"
	CUDA    Part = "cuda"
	HIP     Part = "hip"
	Triton  Part = "triton"

	// These come in LLVM's versions.
	LLVM   Part = "llvm"
	MLIR   Part = "mlir"
	Flang  Part = "flang"
	OpenMP Part = "openmp"
)

func (p Part) isOfLLVM() bool { return slices.Contains([]Part{LLVM, MLIR, Flang, OpenMP}, p) }

var (
	partsByModel = map[thread.Model][]Part{thread.CUDA: {CUDA}, thread.HIP: {HIP}, thread.Triton: {Triton}, thread.OpenMP: {LLVM, OpenMP}}
	partsByTool  = map[string][]Part{"nvcc": {CUDA}, "ptxas": {CUDA}, "hipcc": {HIP}, "clang": {LLVM}, "llc": {LLVM}, "flang": {LLVM, Flang}}
	toolName     = regexp.MustCompile(`\b(` + strings.Join(slices.Collect(maps.Keys(partsByTool)), "|") + `)\b`)
)

// PartsFor guesses what a job will run from the kinds of its files, and the tools that its thread's logs name.
func PartsFor(job runners.Job) []Part {
	parts := []Part{Sandbox}
	for _, file := range job.Files {
		if job.Thread {
			parts = append(parts, partsForThread(file.Content)...)
		} else {
			parts = append(parts, partsForFile(file.Name, file.Content)...)
		}
	}
	if job.Commit != nil && !job.Rebuild { // the commit is the toolchain
		parts = slices.DeleteFunc(parts, Part.isOfLLVM)
	}
	return slices.Compact(slices.Sorted(slices.Values(parts)))
}

func partsForThread(packed []byte) (parts []Part) {
	posts, _ := thread.Unpack(packed) // the job says what is wrong with it
	for _, post := range posts {
		for _, file := range post.Files {
			parts = append(parts, partsForFile(file.Name, file.Content)...)
		}
		for _, log := range post.Logs {
			parts = append(parts, partsForCommands(log)...)
			if thread.HasReproducer(log) {
				parts = append(parts, LLVM, MLIR)
			}
		}
	}
	return parts
}

// PartsForProject returns the GPU compilers for the source files of a git checkout.
func PartsForProject(ctx context.Context, dir string) (parts []Part) {
	for pattern, part := range map[string]Part{"*.cu": CUDA, "*.hip": HIP} {
		if files, _ := workflow.Git(ctx, dir, "ls-files", pattern); files != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func partsForCommands(text string) (parts []Part) {
	for _, tool := range toolName.FindAllString(text, -1) {
		parts = append(parts, partsByTool[tool]...)
	}
	return parts
}

// partsForFile reads no more of an archive than its list of names: only the sandbox may open a stranger's.
func partsForFile(name string, content []byte) (parts []Part) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		if model := thread.ModelOf(thread.BareName(name), content); model != thread.NoProgram {
			return partsByModel[model]
		}
		return partsForName(thread.BareName(name))
	}
	isLaunch := slices.ContainsFunc(archive.File, func(f *zip.File) bool { return path.Base(f.Name) == "launch.json" })
	for _, entry := range archive.File {
		switch base := path.Base(entry.Name); {
		case base == "command", path.Ext(base) == ".bc":
			parts = append(parts, LLVM)
		case !isLaunch:
			parts = append(parts, partsForName(base)...)
		}
	}
	return parts
}

func partsForName(name string) []Part {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".bin":
		return nil
	case ".cu", ".ptx":
		return []Part{LLVM, CUDA}
	case ".f", ".f90", ".f95":
		return []Part{LLVM, Flang}
	case ".mlir":
		return []Part{LLVM, MLIR}
	case ".py", ".ttir", ".ttgir":
		return []Part{Triton}
	}
	return []Part{LLVM}
}
