package crash

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Frame is one call in a stack dump.
type Frame struct {
	Name   string // without parameters or template arguments; "" if the build has none
	Module string // the library's file name
	Offset string // into the module, which only llvm-symbolizer's dumps give

	// inPage is the part of the address that does not change from run to run.
	inPage uint64
	system bool // in the C library
}

func (f Frame) String() string {
	if f.Name == "" && f.Offset != "" {
		return f.Module + "+" + f.Offset
	}
	return cmp.Or(f.Name, f.Module)
}

var (
	symbolized = regexp.MustCompile(`^ *#(\d+) +0x([0-9a-f]+) ?(?:in )?(.*?) ?(?:\((\S+)\+(0x[0-9a-f]+)\)|(\S+:\d+(?::\d+)?))?(?: \(BuildId: \w+\))?$`)
	plain      = regexp.MustCompile(`^(\d+) +(\S+) +0x([0-9a-f]+)(?: (.*) \+ \d+)?$`)

	systemModule = regexp.MustCompile(`^(?:libc[.-]|libpthread|libsystem_|libstdc\+\+|libc\+\+|libgcc_s)`)
	systemSource = regexp.MustCompile(`sysdeps/|^\./(?:nptl|stdlib|assert|malloc|libio|signal)/|^(?:sigaction|loadmsgcat|assert)\.c:`)
	container    = regexp.MustCompile(`^(?:std::|llvm::(?:SymbolTableListTraits|i(?:p)?list\w*|(?:Small)?Dense(?:Map|Set)\w*|Small(?:Vector|PtrSet)\w*|StringMap\w*|(?:Map|Set)Vector)::)`)
	dying        = regexp.MustCompile(`^(?:llvm::(?:sys::(?:PrintStackTrace|RunSignalHandlers|CleanupOnSignal|Process::Exit)|report_\w+_error|` +
		`report\w+Error|llvm_unreachable_internal|CrashRecoveryContext::HandleExit)|\w*SignalHandler|triton_stacktrace_signal_handler|PrintStackTrace\w*|LLVMErrorHandler|` +
		`__restore_rt|_sigtramp|raise|gsignal|abort|__assert\w*|\w*pthread_kill\w*)$`)
)

// readFrames returns the first stack dump of a log, from below the signal handler.
func readFrames(log string) []Frame {
	var frames []Frame
	for line := range strings.Lines(log) {
		frame, number, ok := readFrame(strings.TrimRight(line, " \n"))
		if ok && number == "0" && frames != nil {
			break
		} else if ok {
			frames = append(frames, frame)
		}
	}
	const handlerDepth, overflowDepth = 8, 250 // LLVM prints up to 256 frames
	deep := len(frames) >= overflowDepth
	if i := slices.IndexFunc(frames, func(f Frame) bool { return f.system }); i >= 0 && i < handlerDepth {
		frames = frames[i:]
	}
	for len(frames) > 0 && (frames[0].system || dying.MatchString(frames[0].Name)) {
		frames = frames[1:]
	}
	if deep {
		return recursion(frames)
	}
	return frames
}

func readFrame(line string) (f Frame, number string, ok bool) {
	var address, name, source string
	if m := symbolized.FindStringSubmatch(line); m != nil {
		number, address, name, f.Module, f.Offset, source = m[1], m[2], m[3], m[4], m[5], m[6]
	} else if m := plain.FindStringSubmatch(line); m != nil {
		number, f.Module, address, name = m[1], m[2], m[3], m[4]
	} else {
		return f, "", false
	}
	const pageSize = 4096
	pc, _ := strconv.ParseUint(address, 16, 64)
	f.Name, f.inPage = shortName(name), pc%pageSize
	if f.Module != "" {
		f.Module = baseName(f.Module)
	}
	f.system = systemModule.MatchString(f.Module) || systemSource.MatchString(source)
	return f, number, true
}

// recursion returns the cycle of a stack that has overflowed, in a fixed order.
// Where in that cycle the stack ends is chance.
func recursion(frames []Frame) []Frame {
	const often = 4
	counts := map[Frame]int{}
	var cycle []Frame
	for _, f := range frames {
		if counts[f]++; counts[f] == often {
			cycle = append(cycle, f)
		}
	}
	if cycle == nil {
		return frames
	}
	slices.SortFunc(cycle, func(a, b Frame) int { return cmp.Or(cmp.Compare(a.inPage, b.inPage), cmp.Compare(a.Name, b.Name)) })
	return cycle
}

// shortName drops a function's result, template arguments and parameters.
func shortName(name string) string {
	var short strings.Builder
	depth := 0
	for _, r := range strings.ReplaceAll(name, "(anonymous namespace)::", "") {
		switch {
		case depth == 0 && r == '(':
			return short.String()
		case r == '<':
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0 && r == ' ':
			short.Reset()
		case depth == 0:
			short.WriteRune(r)
		}
	}
	return short.String()
}

var (
	passEntry   = regexp.MustCompile(`(\w+)::runOn(?:MachineFunction|Function|Module|Operation)$`)
	passManager = regexp.MustCompile(`PassManager|Adaptor|^MachineFunctionPass$`)
)

// PassOnStack returns the class of the pass that the frames are in, for a tool that does not say.
func (f *Failure) PassOnStack() string {
	for _, frame := range f.Frames {
		if class := passEntry.FindStringSubmatch(frame.Name); class != nil && !passManager.MatchString(class[1]) {
			return class[1]
		}
	}
	return ""
}
