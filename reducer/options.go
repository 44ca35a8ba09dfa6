package reducer

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/kernel"
)

// Keep says how much of a bug a reduction keeps.
type Keep string

// The values of Keep.
const (
	// KeepCause, the default, keeps how the failure derives from ids, arguments and input.
	KeepCause Keep = "cause"
	// KeepSite keeps only the failure, and gives the smallest case.
	KeepSite Keep = "site"
)

// Options adjust a replay or a reduction. The zero value is the default.
type Options struct {
	Keep Keep
	// Limits decide whether a kernel can be launched.
	Limits Limits
	// On is where a launch runs; empty means the emulator, or the script if there is a Command.
	On Backend
	// Command is the loader script of a launch, which fails by its exit status, or a
	// compiler that may miscompile it. For a compiler run, it takes the place of the
	// case's command, and with OnScript it too fails by its exit status.
	Command []string
	// Interesting makes Command a test as for llvm-reduce: it is given the input of a
	// compiler run, and ends with status 0 if that has what is to be kept.
	Interesting bool
	// Timeout bounds one outside run; 0 means a minute. A longer one counts as a hang.
	Timeout time.Duration
	// A floating-point result may differ from the expected one by
	// AbsoluteTolerance + RelativeTolerance * |expected|.
	AbsoluteTolerance, RelativeTolerance float64
	// Property, if set, is what to keep instead of a failure: "output=REGEX",
	// "limit=NAME", "uncoalesced[=FILE:LINE]" or "bank-conflict[=FILE:LINE]".
	Property string
	// Jobs is how many cores to use; 0 means all. It never changes the result.
	Jobs int
	// Progress, if set, is called now and then, from one goroutine at a time.
	Progress func(Progress)
	// Checkpoint, if set, is called after each step of the search. During that call,
	// save confirms the best case so far and returns it as a zip, for [Resume].
	Checkpoint func(save func() ([]byte, error))

	// Resolve sees the argv of every outside program that a case makes us run,
	// and returns the argv to run or the reason not to. It is called concurrently.
	// Variables that a command sets come as "env NAME=VALUE PROGRAM ...", a host
	// program as "sh -c SCRIPT"; "timeout N" and "prlimit --as=N" are already
	// taken off. The default looks on PATH and then in /usr/lib/llvm-N/bin.
	Resolve func(argv []string) ([]string, error)
	// AllowPrograms lets host programs, the only commands that are given to a
	// shell, run although GPU_REDUCE_UNTRUSTED=1 is in the environment.
	AllowPrograms bool
	// BuildReproducer builds the reproducer with the compiler on the PATH, and runs it on the emulator, and on the device if On names one.
	BuildReproducer bool
}

// A Backend is a place to run a launch.
type Backend string

// The back ends.
const (
	OnEmulator Backend = "emulator"
	// OnScript runs Options.Command in a folder that holds the case.
	OnScript Backend = "script"
	// OnCUDA and OnHIP run it on the first visible GPU of that vendor.
	OnCUDA Backend = "cuda"
	OnHIP  Backend = "hip"
	// OnOpenMP runs it through llvm-omp-kernel-replay, on a GPU of either.
	OnOpenMP Backend = "openmp"
)

var backends = []Backend{OnEmulator, OnCUDA, OnHIP, OnOpenMP, OnScript}

// Validate reports options that contradict each other or cannot be read.
func (o Options) Validate() error {
	if o.Keep != "" && o.Keep != KeepCause && o.Keep != KeepSite {
		return fmt.Errorf("cannot keep %q; keep cause or site", o.Keep)
	}
	if !(o.AbsoluteTolerance >= 0 && o.RelativeTolerance >= 0) {
		return errors.New("a tolerance must be a number that is not negative")
	}
	if o.On != "" && !slices.Contains(backends, o.On) {
		return fmt.Errorf("cannot run on %q; the choices are %v", o.On, backends)
	}
	if o.On == OnScript && len(o.Command) == 0 {
		return errors.New("--on script needs the script: add -- COMMAND")
	}
	if o.On != "" && o.On != OnScript && len(o.Command) > 0 {
		return fmt.Errorf("give --on %s or -- COMMAND, not both", o.On)
	}
	if o.Interesting && (len(o.Command) == 0 || o.On != "" || o.Property != "") {
		return errors.New("--test needs a script, and decides by itself; leave out --on and --property")
	}
	property, err := kernel.ParseProperty(o.Property)
	if err != nil || o.Property == "" {
		return err
	}
	if property.IsValue() && len(o.Command) == 0 && o.inEmulator() {
		return nil
	}
	if property.Output != nil && len(o.Command) == 0 && !strings.HasPrefix(o.Property, outputPrefix) { // the case may have a command
		return o.needsCommand()
	}
	if property.Output == nil && (len(o.Command) > 0 || !o.inEmulator()) {
		return fmt.Errorf("--property %s is measured in the emulator; leave out --on and -- COMMAND", o.Property)
	}
	return nil
}

const outputPrefix = "output="

func (o Options) needsCommand() error {
	return fmt.Errorf("--property %s is a pattern for a command's output, so it needs -- COMMAND; the other properties are value=BUFFER[INDEX], limit=NAME, uncoalesced and bank-conflict", o.Property)
}

// output returns the pattern that a command's output must match, or nil.
func (o Options) output() *regexp.Regexp {
	property, _ := kernel.ParseProperty(o.Property) // Validate has the error
	if property.IsValue() && len(o.Command) == 0 {
		return nil
	}
	return property.Output
}

// replayArguments returns what a replay of a reduced case must be told again.
func (o Options) replayArguments(reduced *cases.Case) (args []string) {
	if o.output() != nil {
		args = append(args, "--property", outputPrefix+strings.TrimPrefix(o.Property, outputPrefix))
	}
	if o.AbsoluteTolerance != 0 || o.RelativeTolerance != 0 {
		args = append(args, fmt.Sprint("--atol=", o.AbsoluteTolerance), fmt.Sprint("--rtol=", o.RelativeTolerance))
	}
	if o.Timeout != 0 && o.Timeout != tool.DefaultTimeout {
		args = append(args, "--timeout="+o.Timeout.String())
	}
	if !o.inEmulator() {
		args = append(args, "--on="+string(o.On))
	}
	switch {
	case o.Interesting:
		return append(args, "--test", o.Command[0])
	case o.On == OnScript, len(o.Command) > 0 && reduced.Command == nil, reduced.Launch != nil && o.output() != nil:
		return slices.Concat(args, []string{"--"}, o.Command)
	}
	return args
}

func (o Options) inEmulator() bool { return o.On == "" || o.On == OnEmulator }

func jobsOrAll(jobs int) int {
	if jobs > 0 {
		return jobs
	}
	return runtime.GOMAXPROCS(0)
}
