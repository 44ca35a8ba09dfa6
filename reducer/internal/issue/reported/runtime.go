package reported

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// badAccesses are the kinds that a device, or the host, reports only as a bad address.
var badAccesses = []failure.Kind{
	failure.OutOfBounds, failure.NullPointer, failure.UseAfterFree, failure.UseAfterReturn, failure.HostPointer, failure.DevicePointer,
	failure.ReadOnly, failure.StackOverflow, failure.IndexWrap, failure.Poison, failure.DeviceFault, failure.ProgramCrash,
}

// runtimeErrors are what sanitizers, drivers and runtimes print. The first that a text has counts,
// as a specific message is followed by vaguer ones. With no kinds, any failure of a program can cause it.
var runtimeErrors = []struct {
	pattern *regexp.Regexp
	kinds   []failure.Kind
}{
	{regexp.MustCompile(`(?i)misaligned[ _]?address|is misaligned`), []failure.Kind{failure.Misaligned}},
	{regexp.MustCompile(`(?i)invalid __\w+__ (read|write|atomic)`), badAccesses},
	{regexp.MustCompile(`(?i)race reported between|potential \w+ hazard`), []failure.Kind{failure.DataRace, failure.StreamRace}},
	{regexp.MustCompile(`(?i)uninitialized __\w+__ memory read`), []failure.Kind{failure.Uninitialized}},
	{regexp.MustCompile(`(?i)barrier error detected`), []failure.Kind{failure.Divergence, failure.BadMask}},
	{regexp.MustCompile(`(?i)thread: \[.*Assertion .* failed|device-side assert|cudaErrorAssert`), []failure.Kind{failure.Assert, failure.Trap}},
	{regexp.MustCompile(`(?i)illegal[ _]?(memory access|address)|memory access fault|MEMORY_APERTURE_VIOLATION|CUDA error:? 700\b`), badAccesses},
	{regexp.MustCompile(`(?i)explicit extension not allowed|device mapping required by|host pointer .* does not have a matching`), []failure.Kind{failure.Mapping}},
	{regexp.MustCompile(`(?i)too many resources requested|invalid configuration argument|cudaErrorInvalidConfiguration|out of resource: shared memory`), []failure.Kind{failure.LaunchLimit}},
	{regexp.MustCompile(`(?i)launch timed out`), []failure.Kind{failure.Hang}},
	{regexp.MustCompile(`(?i)(cuda|hip)\w*.*(invalid argument|InvalidValue)`), []failure.Kind{failure.BadCopy, failure.InvalidFree, failure.DoubleFree, failure.UseAfterFree, failure.LaunchLimit}},
	{regexp.MustCompile(`(?i)unspecified launch failure|an illegal instruction was|HSA_STATUS_ERROR_EXCEPTION|omptarget (fatal )?error`), nil},
	{regexp.MustCompile(`Tensor-likes are not|Mismatched elements|AssertionError|\bmain\(.*Assertion .* failed|: main: Assertion`), nil},
}

func isRuntimeError(text string) bool {
	for _, known := range runtimeErrors {
		if known.pattern.MatchString(text) {
			return true
		}
	}
	return false
}

// A runSymptom is a failure of a running program.
type runSymptom struct {
	kinds []failure.Kind // nil for any
	// A sanitizer tells these too.
	access string
	frames string
}

var (
	sanitizedAccess = regexp.MustCompile(`Invalid __\w+__ (read|write)`)
	sanitizedFrame  = regexp.MustCompile(`(?m)^=+ +(?:at |Device Frame: ?).*[A-Za-z_]\w*[(<+].*`)
	sanitizerLines  = regexp.MustCompile(`^(.*)((?:\n=+ +(?:at|and|by|Address|Access) .*){0,3})`)
)

func (r *Report) readRuntime(text string) {
	for _, known := range runtimeErrors {
		at := known.pattern.FindStringIndex(text)
		if at == nil {
			continue
		}
		from := text[strings.LastIndexByte(text[:at[0]], '\n')+1:]
		s := runSymptom{kinds: known.kinds, frames: strings.Join(sanitizedFrame.FindAllString(text, 50), "\n")}
		for _, access := range sanitizedAccess.FindAllStringSubmatch(text, 50) {
			s.access += access[1] + " "
		}
		// What the program then prints must not widen what the sanitizer said.
		if !slices.ContainsFunc(r.symptoms, isSanitized) {
			r.add(s, sanitizerLines.FindString(from))
		}
		r.OfProgram = true
		return
	}
}

func isSanitized(s symptom) bool {
	run, isRun := s.(runSymptom)
	return isRun && (run.access != "" || run.frames != "")
}

func ofCompiler(kind failure.Kind) bool {
	return kind == failure.CompilerCrash || kind == failure.CompilerError || kind == failure.CompilerHang
}

func (s runSymptom) fits(seen Seen) bool {
	kind := failure.Kind(seen.Kind)
	names := func(function string) bool {
		function, _, _ = strings.Cut(function, "<")
		return function != "" && regexp.MustCompile(`\b`+regexp.QuoteMeta(function)+`\b`).MatchString(s.frames)
	}
	switch {
	case ofCompiler(kind), s.kinds != nil && !slices.Contains(s.kinds, kind):
		return false
	case s.access != "" && (seen.Access == "read" || seen.Access == "write") && !strings.Contains(s.access, seen.Access):
		return false
	}
	return s.frames == "" || seen.Kernel == "" || names(seen.Kernel) || names(seen.Function)
}
