package device

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

var (
	smNumber   = regexp.MustCompile(`^sm_(\d+)`)
	ptxFeature = regexp.MustCompile(`\+ptx(\d+)`)
	ptxHeader  = regexp.MustCompile(`(?m)^\s*\.version\s+(\d+)\.(\d+)`)
)

// firstCodeObjectV6 is the first ROCm that loads that version, and with it generic targets.
var firstCodeObjectV6 = driver.Version{Major: 6, Minor: 3}

// checkTarget refuses a launch that a device could not load, through no fault of the kernel's.
func checkTarget(l *launch.Launch, api driver.API, info driver.Info) error {
	cpu := processorOf(l, info.Arch)
	switch {
	case apiOf(l.Module) != api:
		return fmt.Errorf("the module's target is %q, which %s does not run; NVPTX goes with --on cuda, and AMDGPU with --on hip", l.Module.Triple, api)
	case len(l.Textures) > 0 || l.NeedsVariableAddresses():
		return errors.New("textures and pointers to variables can be replayed only in the emulator")
	case api == driver.HIP && l.BlocksMeet():
		return errors.New("a cooperative launch for AMD can be replayed only in the emulator")
	case !Runs(info.Arch, cpu):
		return fmt.Errorf("the kernel was compiled for %s, which this GPU, an %s, does not run; compile it for that, or use another machine", cpu, info.Arch)
	case l.Cluster.Count() > 1 && !Runs(info.Arch, "sm_90"):
		return fmt.Errorf("the launch has clusters, which need sm_90, and this GPU is an %s; use another machine", info.Arch)
	case isGeneric(cpu) && info.Version.Before(firstCodeObjectV6):
		return fmt.Errorf("the kernel was compiled for %s, which needs ROCm %v, and this is %v; compile it for %s", cpu, firstCodeObjectV6, info.Version, info.Arch)
	}
	if header := ptxHeader.FindStringSubmatch(l.Module.LiftedFrom); header != nil && numberIn(ptxFeature, "+ptx"+header[1]+header[2]) > newestPTX(info.Version) {
		return fmt.Errorf("the kernel is PTX %s.%s, which this driver, of CUDA %v, is too old for; update it, or build with an older toolkit", header[1], header[2], info.Version)
	}
	return nil
}

// instructionsOf returns the inline assembly that a kernel can reach, and the intrinsics.
func instructionsOf(l *launch.Launch) (assembly, intrinsics []string) {
	used := l.Module.Reachable(l.Kernel)
	for in := range l.Module.Instrs() {
		if in.Op != ir.Call || !used[in.Block.Func.Name] {
			continue
		}
		if callee, isConstant := in.Operand(0).(*ir.Const); isConstant && callee.Kind == ir.AsmConst {
			text, _ := callee.Assembly()
			assembly = append(assembly, text)
		} else if strings.HasPrefix(in.Callee(), "llvm.") {
			intrinsics = append(intrinsics, in.Callee())
		}
	}
	return assembly, intrinsics
}

// processorOf is the kernel's target-cpu, with the suffix that its instructions need. Triton tells that only to its back end.
func processorOf(l *launch.Launch, arch string) string {
	cpu := l.Target().CPU
	if apiOf(l.Module) != driver.CUDA || cpu != smNumber.FindString(cpu) {
		return cpu
	}
	text := strings.Join(slices.Concat(instructionsOf(l)), "\n")
	switch {
	case strings.Contains(text, "wgmma."):
		return "sm_90a"
	case strings.Contains(text, "tcgen05.") && cpu == "" && !Runs(arch, "sm_100f"):
		return "sm_100a"
	case strings.Contains(text, "tcgen05."), strings.Contains(text, "setmaxnreg."):
		return cmp.Or(cpu, arch) + "a"
	}
	return cpu
}

func isGeneric(cpu string) bool { return strings.HasSuffix(cpu, "-generic") }

// genericTargets has the processors that each of AMD's generic targets stands for.
var genericTargets = map[string]*regexp.Regexp{
	"gfx9-generic": regexp.MustCompile(`^gfx90[02469c]$`), "gfx9-4-generic": regexp.MustCompile(`^gfx9[45].$`),
	"gfx10-1-generic": regexp.MustCompile(`^gfx101.$`), "gfx10-3-generic": regexp.MustCompile(`^gfx103.$`),
	"gfx11-generic": regexp.MustCompile(`^gfx11..$`), "gfx12-generic": regexp.MustCompile(`^gfx120.$`),
}

// Runs reports whether a GPU runs code that was compiled for cpu, which may be "".
func Runs(arch, cpu string) bool {
	has, needs := numberIn(smNumber, arch), numberIn(smNumber, cpu)
	switch {
	case cpu == "":
		return true
	case isGeneric(cpu): // of one that we do not know, the runtime is the judge
		return genericTargets[cpu] == nil || genericTargets[cpu].MatchString(arch)
	case needs == 0:
		return cpu == arch
	case strings.HasSuffix(cpu, "a"): // it may use what only that architecture has
		return has == needs
	case strings.HasSuffix(cpu, "f"): // or only that family
		return has >= needs && has/10 == needs/10
	}
	return has >= needs
}

// newestPTX returns the last version that a driver's compiler reads, such as 88 for 8.8.
func newestPTX(cuda driver.Version) int {
	switch {
	case cuda.Major == 12 && cuda.Minor >= 6: // which brought no version of its own
		return 79 + cuda.Minor
	case cuda.Major >= 12:
		return (cuda.Major-4)*10 + cuda.Minor
	}
	return 70 + cuda.Minor
}

// oldestPTX returns the first version that knows a processor. It is never less than
// 8.0, as llc would else assume one too old for shuffles, whatever the attributes say.
func oldestPTX(cpu string) int {
	first := cmp.Or(map[int]int{88: 90, 100: 86, 101: 86, 103: 88, 110: 90, 120: 87, 121: 88}[numberIn(smNumber, cpu)], 80)
	if strings.HasSuffix(cpu, "f") {
		return max(first, 88)
	}
	return first
}

// nvptxFlags has llc write PTX that both the processor and the driver take.
func nvptxFlags(l *launch.Launch, info driver.Info) []string {
	const portable = "sm_90" // which every llc from 16 on knows, and every later GPU runs
	cpu := processorOf(l, info.Arch)
	if cpu == "" && Runs(info.Arch, portable) {
		cpu = portable
	}
	cpu = cmp.Or(cpu, info.Arch)
	wanted := numberIn(ptxFeature, l.Target().Features)
	if assembly, _ := instructionsOf(l); wanted == 0 && assembly != nil { // whose needs llc does not know
		wanted = newestPTX(info.Version)
	}
	features := fmt.Sprint("-mattr=+ptx", oldestPTX(cpu))
	for version := oldestPTX(cpu) + 1; version <= min(wanted, newestPTX(info.Version)); version++ {
		features += fmt.Sprint(",+ptx", version) // llc takes the newest that it knows
	}
	return []string{"-mcpu=" + cpu, features}
}

// amdgpuFlags also returns the module, which for an older ROCm asks for code object V5. V6 adds only generic targets.
func amdgpuFlags(l *launch.Launch, text string, info driver.Info) ([]string, string) {
	const flag = `!"amdhsa_code_object_version", i32 `
	flags := []string{"-mcpu=" + cmp.Or(l.Target().CPU, info.Arch), "-filetype=obj", "-relocation-model=pic"}
	if !info.Version.Before(firstCodeObjectV6) {
		return flags, text
	}
	return append(flags, "--amdhsa-code-object-version=5"), strings.ReplaceAll(text, flag+"600", flag+"500")
}
