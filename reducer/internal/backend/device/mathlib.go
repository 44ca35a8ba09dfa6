package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

var (
	libraryPrefix = regexp.MustCompile(`^__(nv|ocml|ockl)_`)

	// llc has no instruction for these, and on a GPU no C library to call.
	mathIntrinsic = regexp.MustCompile(`^llvm\.(a?sin|a?cos|a?tan|atan2|sinh|cosh|tanh|exp|exp2|exp10|log|log2|log10|pow)\.(?:v(\d+))?(f16|bf16|f32|f64)$`)
	// For AMD it expands these, as exactly as the library would.
	amdIntrinsic = regexp.MustCompile(`^llvm\.(exp|log)(2|10)?\.(v\d+)?f(16|32)$`)
	mathFunction = regexp.MustCompile(`^(a?sinh?|a?cosh?|a?tanh?|atan2|exp|exp2|exp10|expm1|log|log2|log10|log1p|logb|ilogb|pow|sqrt|cbrt|hypot|erfc?|[lt]gamma|` +
		`fmod|remainder|fdim|fmin|fmax|fma|fabs|floor|ceil|trunc|round|rint|nearbyint|copysign|nextafter|ldexp|scalbn)(f?)$`)
)

// MathLibrary returns the bitcode files of a vendor's device library, for a processor.
func MathLibrary(api driver.API, arch string, warpSize int) ([]string, error) {
	if api == driver.CUDA {
		places := append(toolkitFolders("nvvm/libdevice", "nvcc", "CUDA_PATH", "CUDA_HOME"), "/usr/local/cuda/nvvm/libdevice", "/usr/lib/nvidia-cuda-toolkit/libdevice")
		files := filesInFirst(places, "libdevice.10")
		if files == nil {
			return nil, errors.New("NVIDIA's libdevice.10.bc was not found; install the CUDA toolkit, and set CUDA_PATH to its folder")
		}
		return files, nil
	}
	distribution, _ := filepath.Glob("/usr/lib/*/amdgcn/bitcode")
	places := slices.Concat(toolkitFolders("amdgcn/bitcode", "hipcc", "ROCM_PATH"), []string{"/opt/rocm/amdgcn/bitcode"}, distribution)
	processor := "oclc_isa_version_" + strings.TrimPrefix(arch, "gfx")
	files := filesInFirst(places, "ocml", "ockl", processor, "oclc_abi_version_500",
		"oclc_wavefrontsize64_"+map[int]string{32: "off", 64: "on"}[warpSize],
		"oclc_daz_opt_off", "oclc_finite_only_off", "oclc_unsafe_math_off", "oclc_correctly_rounded_sqrt_on")
	if files == nil {
		return nil, errors.New("AMD's ocml.bc was not found; install rocm-device-libs, and set ROCM_PATH to ROCm's folder")
	}
	if folder := filepath.Dir(files[0]); !slices.Contains(files, filepath.Join(folder, processor+".bc")) {
		return nil, fmt.Errorf("the library in %s is too old for %s; set ROCM_PATH to a newer ROCm's folder", folder, arch)
	}
	return files, nil
}

// toolkitFolders returns a folder of each toolkit that a variable names, and of the one whose compiler is on PATH.
func toolkitFolders(folder, compiler string, variables ...string) (folders []string) {
	for _, variable := range variables {
		if root := os.Getenv(variable); root != "" {
			folders = append(folders, filepath.Join(root, folder))
		}
	}
	if path, err := exec.LookPath(compiler); err == nil {
		target, _ := filepath.EvalSymlinks(path)
		folders = append(folders, filepath.Join(cmp.Or(target, path), "..", "..", folder))
	}
	return folders
}

// filesInFirst looks in the first folder that has the first name. Releases differ in which of the others they have.
func filesInFirst(folders []string, names ...string) (files []string) {
	for _, folder := range folders {
		for _, name := range names {
			path := filepath.Join(folder, name+".bc")
			if _, err := os.Stat(path); err == nil {
				files = append(files, path)
			} else if files == nil {
				break
			}
		}
		if files != nil {
			break
		}
	}
	return files
}

// libraryCalls returns the functions that a module leaves to the device library.
func libraryCalls(m *ir.Module) (names []string) {
	for _, f := range m.Funcs {
		if apiOf(m) == driver.HIP && amdIntrinsic.MatchString(f.Name) {
			continue
		}
		if len(f.Blocks) == 0 && (libraryPrefix.MatchString(f.Name) || mathIntrinsic.MatchString(f.Name) || mathFunction.MatchString(f.Name)) {
			names = append(names, f.Name)
		}
	}
	return names
}

// link returns a module, which it spoils, with what it needs of a device library.
func (c *Compiler) link(ctx context.Context, m *ir.Module, library []string) (string, error) {
	files := map[string][]byte{"kernel.ll": []byte(withLibraryMath(m))}
	flags := []string{"-S", "--only-needed", "--internalize", "--suppress-warnings", "kernel.ll"}
	for _, path := range library {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		files[filepath.Base(path)], flags = data, append(flags, filepath.Base(path))
	}
	text, err := c.runOn(ctx, "llvm-link", "kernel.ll", files, flags)
	return string(text), err
}

// withLibraryMath prints a module in which LLVM's and C's mathematics call the vendor's.
func withLibraryMath(m *ir.Module) string {
	var renames []string
	var definitions strings.Builder
	declared, needed := map[string]bool{}, libraryCalls(m)
	for _, f := range slices.Clone(m.Funcs) {
		call, isMath := mathCallOf(f)
		if !isMath || !slices.Contains(needed, f.Name) {
			continue
		}
		wrapper, callee := "__gpu_reduce_"+strings.ReplaceAll(f.Name, ".", "_"), call.libraryName(apiOf(m))
		definitions.WriteString(call.define(f, wrapper, callee, m.Func(callee) == nil && !declared[callee]))
		declared[callee], renames = true, append(renames, "@"+f.Name+"(", "@"+wrapper+"(")
		m.Funcs = slices.DeleteFunc(m.Funcs, func(other *ir.Func) bool { return other == f })
	}
	return strings.NewReplacer(renames...).Replace(m.String()) + definitions.String()
}

// A mathCall is a function of the library, applied to a number or to each of a vector's.
type mathCall struct {
	name   string // such as "sin"
	double bool
	narrow string // the type of 16 bits that is computed as a float, or ""
	lanes  int    // or 0 for no vector
}

var digits = regexp.MustCompile(`(\d+)`)

func mathCallOf(f *ir.Func) (mathCall, bool) {
	if match := mathIntrinsic.FindStringSubmatch(f.Name); match != nil {
		return mathCall{match[1], match[3] == "f64", map[string]string{"f16": "half", "bf16": "bfloat"}[match[3]], numberIn(digits, match[2])}, true
	}
	if match := mathFunction.FindStringSubmatch(f.Name); match != nil {
		return mathCall{name: match[1], double: match[2] == ""}, true
	}
	return mathCall{}, false
}

func (c mathCall) libraryName(api driver.API) string {
	switch {
	case api == driver.HIP && c.double:
		return "__ocml_" + c.name + "_f64"
	case api == driver.HIP:
		return "__ocml_" + c.name + "_f32"
	case c.double:
		return "__nv_" + c.name
	}
	return "__nv_" + c.name + "f"
}

// define writes a function of the type of f.
func (c mathCall) define(f *ir.Func, name, callee string, declare bool) string {
	var body strings.Builder
	values := 0
	emit := func(format string, args ...any) string {
		values++
		fmt.Fprintf(&body, "  %%v%d = %s\n", values, fmt.Sprintf(format, args...))
		return fmt.Sprintf("%%v%d", values)
	}
	computed := func(t *ir.Type) string {
		switch {
		case c.narrow == "" && c.lanes == 0:
			return t.String()
		case c.double:
			return "double"
		}
		return "float"
	}
	var params, calleeParams []string
	for i, p := range f.Params {
		params, calleeParams = append(params, fmt.Sprintf("%v %%p%d", p.Type(), i)), append(calleeParams, computed(p.Type()))
	}
	result := "undef"
	for lane := range max(c.lanes, 1) {
		var args []string
		for i := range f.Params {
			arg := fmt.Sprintf("%%p%d", i)
			if c.lanes > 0 {
				arg = emit("extractelement %s, i32 %d", params[i], lane)
			}
			if c.narrow != "" {
				arg = emit("fpext %s %s to float", c.narrow, arg)
			}
			args = append(args, calleeParams[i]+" "+arg)
		}
		value := emit("call %s @%s(%s)", computed(f.Result), callee, strings.Join(args, ", "))
		if c.narrow != "" {
			value = emit("fptrunc float %s to %s", value, c.narrow)
		}
		if c.lanes > 0 {
			value = emit("insertelement %v %s, %s %s, i32 %d", f.Result, result, cmp.Or(c.narrow, computed(f.Result)), value, lane)
		}
		result = value
	}
	text := fmt.Sprintf("\ndefine internal %[1]v @%[2]s(%[3]s) {\n%[4]s  ret %[1]v %[5]s\n}\n", f.Result, name, strings.Join(params, ", "), &body, result)
	if declare {
		text += fmt.Sprintf("declare %s @%s(%s)\n", computed(f.Result), callee, strings.Join(calleeParams, ", "))
	}
	return text
}

// linked returns the text that llc is given. Lacks says why functions are left for llc, which can do a few.
func (c *Compiler) linked(ctx context.Context, l *launch.Launch, text string) (whole string, lacks, err error) {
	m, err := ir.Parse(text)
	if err != nil {
		return "", nil, err
	}
	calls := libraryCalls(m)
	if calls == nil {
		return text, nil, nil
	}
	target := l.Target()
	target.CPU = c.info.Arch
	library, err := MathLibrary(apiOf(m), c.info.Arch, target.WarpSize())
	if err == nil {
		whole, err = c.link(ctx, m, library)
		return whole, nil, err
	}
	needed := slices.IndexFunc(calls, func(name string) bool { return !mathIntrinsic.MatchString(name) })
	lacks = fmt.Errorf("the kernel calls %s, and %w", calls[max(needed, 0)], err)
	if needed >= 0 {
		return "", nil, lacks
	}
	return text, lacks, nil
}
