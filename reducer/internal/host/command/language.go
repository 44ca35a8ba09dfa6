package command

import (
	"path"
	"regexp"
	"strings"
)

// A Language is what a file's name says that it holds.
type Language uint8

// The languages.
const (
	Unknown Language = iota
	IR               // as text or bitcode
	MLIR
	C // and C++, CUDA, HIP, OpenCL and HLSL
	Fortran
	Python
	MIR // LLVM's machine IR
	PTX
)

// LanguageOf goes by a file's extension.
func LanguageOf(name string) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".ll", ".bc", ".llir":
		return IR
	case ".mlir", ".ttir", ".ttgir":
		return MLIR
	case ".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".hip", ".cl", ".clcpp", ".hlsl", ".i", ".ii", ".cui", ".hipi", ".m", ".mm":
		return C
	case ".f", ".f90", ".f95", ".f03", ".f08":
		return Fortran
	case ".py":
		return Python
	case ".mir":
		return MIR
	case ".ptx":
		return PTX
	}
	return Unknown
}

var importLine = regexp.MustCompile(`(?m)^[ \t]*(?:from +([\w.]+) +)?import +([\w., ]*)`)

// PythonImports returns the files that a script's imports may mean, relative to its folder.
func PythonImports(script string) (files []string) {
	for _, line := range importLine.FindAllStringSubmatch(script, -1) {
		for name := range strings.SplitSeq(line[2], ",") {
			name, _, _ = strings.Cut(strings.TrimSpace(name), " ")
			folder := ""
			for part := range strings.SplitSeq(line[1]+"."+name, ".") {
				if part != "" {
					folder = path.Join(folder, part)
					files = append(files, folder+".py", folder+"/__init__.py")
				}
			}
		}
	}
	return files
}

var compilerName = regexp.MustCompile(`^(?:opt|llc|clang(?:\+\+)?|clang-\w+-wrapper|flang(?:-new)?|nvcc|hipcc|ptxas|lld|ld\.lld|llvm-(?:as|dis|link|lto2|extract|mc|spirv)|\w+-(?:opt|translate))$`)

// IsCompiler reports whether a run's program is known by its name to compile, and not to run, its input.
func (c *Command) IsCompiler() bool { return compilerName.MatchString(c.Name()) }

// IsClang reports whether a run's program is clang's driver, with or without the prefix of a target.
func (c *Command) IsClang() bool {
	return strings.HasSuffix(c.Name(), "clang") || strings.HasSuffix(c.Name(), "clang++")
}
