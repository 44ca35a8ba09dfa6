package thread

import (
	"path"
	"regexp"
	"strings"
)

// A Family is a set of languages that the same tools read.
type Family int

// The families.
const (
	NoInput Family = iota
	IR
	MLIR
	Source // C, C++, CUDA, HIP, OpenCL, HLSL or Fortran
	Python
)

// FamilyOf goes by a file's extension.
func FamilyOf(name string) Family {
	switch strings.ToLower(path.Ext(name)) {
	case ".ll", ".bc", ".mir", ".llir":
		return IR
	case ".mlir", ".ttir", ".ttgir":
		return MLIR
	case ".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".cl", ".clcpp", ".hlsl", ".i", ".ii", ".cui", ".hipi", ".m", ".mm", ".f", ".f90", ".f95":
		return Source
	case ".py":
		return Python
	}
	return NoInput
}

var wrapping = regexp.MustCompile(`(?i)(\.(txt|gz|xz|zst|zip))+$`)

// BareName is the name that a file had before it was renamed or compressed to get past GitHub's list of types.
func BareName(name string) string { return wrapping.ReplaceAllString(name, "") }

var (
	hipSource = regexp.MustCompile(`hip/hip_runtime|\bhip(Malloc|Launch|DeviceSynchronize)`)

	// languages are tried in order, as MIR holds IR, and Python may hold CUDA.
	languages = []struct {
		extension string
		pattern   *regexp.Regexp
	}{
		{".bc", regexp.MustCompile(`\ABC\x{FFFD}`)},
		{".mir", regexp.MustCompile(`(?ms)^name: +\S.*^body: +\|`)},
		{".py", regexp.MustCompile(`(?m)^(@triton\.jit|import .*\b(triton|torch)\b|from triton\b)`)},
		{".ll", regexp.MustCompile(`(?m)^[ \t]*(define\b.*@.*\(.*\{|@[\w.$"-]+ = .*\b(global|constant) )`)},
		{".ttgir", regexp.MustCompile(`(?ms)^[ \t]*module attributes \{[^\n]*"(ttg|triton_gpu)\..*^[ \t]*tt\.func `)},
		{".ttir", regexp.MustCompile(`(?m)^[ \t]*tt\.func `)},
		{".mlir", regexp.MustCompile(`(?m)^[ \t]*(module\b.*\{|"builtin\.module"|(func|gpu|llvm|spirv)\.(func|module) )`)},
		{".hip", hipSource},
		{".cu", regexp.MustCompile(`(?m)^[^=\n]*\b__(global|device)__\s+\w`)},
		{".f90", regexp.MustCompile(`(?ims)^[ \t]*(program|subroutine|module) \w+.*^[ \t]*end\b`)},
		{".cpp", regexp.MustCompile(`(?m)^(#[ \t]*(include[ \t]*[<"]|pragma omp)|(template|struct|class|namespace)\b.*[{>;][ \t]*$|\w[\w \t*&:<>,]*[ *&]\w+\([^;\n]*\)\s*\{)`)},
	}
	output = regexp.MustCompile(`^[ \t*]*(Stack dump|PLEASE submit a bug|LLVM ERROR:|Traceback \(most recent|={9} \w|\d\.[ \t]+Program arguments:|#\d+ +0x[0-9a-f]+ |` +
		`\*\*\* Bad machine code|UNREACHABLE executed|Segmentation fault|Memory access fault|(\S+: )+(fatal )?error: |\S+: .*Assertion .* failed)`)
)

// Sniff returns the extension that fits a text, or "" if it is no input.
func Sniff(text string) string {
	for _, language := range languages {
		if language.pattern.MatchString(text) {
			return language.extension
		}
	}
	return ""
}

// IsOutput reports whether a line is one that a failing tool prints. What follows it may quote code, and is no input.
func IsOutput(line string) bool { return output.MatchString(line) && !isComment(line) }

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "//") || strings.HasPrefix(line, ";")
}

// A Model is how a program uses the GPU.
type Model string

// The models.
const (
	NoProgram Model = ""
	CUDA      Model = "CUDA"
	HIP       Model = "HIP"
	OpenMP    Model = "OpenMP"
	Triton    Model = "Triton"
)

var (
	mainFunction = regexp.MustCompile(`\b(int|auto)\s+main\s*\(`)
	cudaSource   = regexp.MustCompile(`__global__|<<<|\bcudaMalloc`)
	targetRegion = regexp.MustCompile(`#\s*pragma\s+omp\s+target`)
	// A snippet often lacks its imports, and is a program if it launches its kernel.
	usesTriton = regexp.MustCompile(`(?m)^\s*(import .*\btriton\b|from triton\b)|^@triton\.jit(?s:.*)\w\[.+\]\(`)
)

// ModelOf tells a whole program, which can be run with no command, from other source.
func ModelOf(name string, text []byte) Model {
	switch family := FamilyOf(name); {
	case family == Python && usesTriton.Match(text):
		return Triton
	case family != Source || !mainFunction.Match(text):
		return NoProgram
	case hipSource.Match(text):
		return HIP
	case cudaSource.Match(text):
		return CUDA
	case targetRegion.Match(text):
		return OpenMP
	}
	return NoProgram
}

var triple = regexp.MustCompile(`(?m)^[ \t]*target triple = "([^"]+)"`)

// HasReproducer reports whether a file or a log holds what MLIR prints for a pass that fails: a module, with its pipeline.
func HasReproducer(text string) bool { return strings.Contains(text, "mlir_reproducer: {") }

// TripleOf returns the target that IR names, or "".
func TripleOf(text []byte) string {
	if match := triple.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
