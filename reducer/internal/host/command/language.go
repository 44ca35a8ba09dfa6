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
