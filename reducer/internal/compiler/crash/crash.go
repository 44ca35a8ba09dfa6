// Package crash reads how a compiler failed from what it printed. It knows
// LLVM's tools, clang, MLIR's tools and whatever prints like them.
package crash

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A Failure is one failed run of a compiler.
type Failure struct {
	Kind failure.Kind
	// Message has no addresses, value names, counts or paths. It is empty for a bare signal.
	Message string
	Signal  string // "SIGSEGV", or ""
	Pass    string // that was running, without its parameters
	Frames  []Frame
	// Violation is the error that MLIR prints before it asserts that a type or an attribute is valid.
	Violation string

	// The rest helps to find the cause, and is no part of the identity.
	Raw      string // the message as it was printed
	Function string // the symbol that was being compiled
	Places   []ir.Location
	// BrokenBy is the pass after which the machine verifier complained.
	BrokenBy string
	// Corrupts is set if the allocator found its heap damaged, or crashed on it.
	Corrupts bool
	// AfterErrors is set for a crash that follows diagnostics, as on invalid input.
	AfterErrors bool

	vague bool // the message alone would fit many bugs
}

var (
	runningPass    = regexp.MustCompile(`(?m)^\d+\.\s+Running pass (?:'(.*?)'|"(.*?)") on (?:function ['"]@?(.*)['"])?`)
	inFunction     = regexp.MustCompile(`(?m)(?:^In function: |\(in function: |\bin function '?|^- function: +|(?:Generating code for|LLVM IR generation of) declaration ')([^\s')]+)`)
	failedMLIRPass = regexp.MustCompile("Pipeline failed while executing .*`([\\w:]+)` on ")
	place          = regexp.MustCompile(`([\w./+-]+\.\w+):(\d+):(\d+)`)
	dumpEntry      = regexp.MustCompile(`(?m)^[1-9]\d*\.\s+\S+:\d+:\d+.*`)
	behindParser   = regexp.MustCompile(`Generating code for|LLVM IR generation of|instantiating `)
	inAllocator    = regexp.MustCompile(`(?m)^ *#?\d+ .*\b(?:__libc_(?:malloc|calloc|realloc|free)|_int_(?:malloc|free)|malloc_consolidate|unlink_chunk|cfree|libc\.so\S* +0x\w+ (?:malloc|free))\b`)
	dumpStart      = regexp.MustCompile(`PLEASE submit a bug report|Stack dump`)
	// The clang driver reports the end of a child, or of its own -cc1.
	childEnd = regexp.MustCompile(`unable to execute command: ([A-Z][a-z]+(?: [a-z]+)*)|failed with exit code (1[3-5]\d)`)
)

var signals = map[int]string{4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}

var signalsByText = map[string]int{
	"Illegal instruction": 4, "Trace": 5, "Aborted": 6, "Abort trap": 6, "Bus error": 7, "Floating point exception": 8, "Segmentation fault": 11,
}

// SignalOf names the fault that an exit status stands for, or returns "".
func SignalOf(exit int) string { return signals[exit-128] }

// Read returns the failure that a log shows, or nil if it shows none. Exit is the
// status as a shell gives it, or 0 if it is not known.
func Read(log string, exit int) *Failure {
	log = colours.ReplaceAllString(strings.ReplaceAll(log, "\r\n", "\n"), "")
	f := &Failure{Kind: failure.CompilerCrash, Signal: SignalOf(exit), Frames: readFrames(log)}
	if end := childEnd.FindStringSubmatch(log); end != nil && f.Signal == "" {
		status, _ := strconv.Atoi(end[2])
		f.Signal = cmp.Or(SignalOf(status), signals[signalsByText[end[1]]])
	}
	before := log
	dump := dumpStart.FindStringIndex(log)
	if dump != nil {
		before = log[:dump[0]]
	}
	diagnostic := firstDiagnostic(before)
	evidence := f.readFatal(before)
	switch {
	case diagnostic != nil && strings.Contains(f.Message, "verifyInvariants"):
		f.Violation = abridge(diagnostic.text)
	case f.Message != "" || f.Signal != "" || dump != nil:
		f.AfterErrors = diagnostic != nil
	case diagnostic != nil:
		f.Kind, f.Raw, f.Message, evidence = failure.CompilerError, diagnostic.text, normalise(diagnostic.text), diagnostic.line
	case !failedMLIRPass.MatchString(log): // whose manager recovers from a signal, and does not name it
		return nil
	}
	if f.Message == "" { // a back end prints the node that it gives up on, with no line end
		evidence = before[strings.LastIndexByte(before, '\n')+1:]
		f.Raw = strings.TrimSpace(evidence)
	}
	f.Corrupts = heapError.MatchString(before) || f.isFault() && inAllocator.MatchString(log)
	f.readWhereabouts(log, evidence)
	return f
}

// isFault reports whether the failure is a bad access, with no message.
func (f *Failure) isFault() bool {
	return f.Kind == failure.CompilerCrash && f.Message == "" && (f.Signal == "SIGSEGV" || f.Signal == "SIGBUS")
}

// sharesCorruption reports whether two failures may be symptoms of one overrun
// in one pass. Which of them a run shows depends on the layout of the heap.
func (f *Failure) sharesCorruption(other *Failure) bool {
	return other != nil && f.Pass == other.Pass && (f.AfterErrors || !other.AfterErrors) &&
		(f.Corrupts && (other.Corrupts || other.isFault() && f.Pass != "") || other.Corrupts && f.isFault() && f.Pass != "")
}

// placeInDump returns the entry of clang's stack dump that says where it was. The
// first is where the parser is, which is behind the function that is being compiled.
func placeInDump(log string) string {
	entries := dumpEntry.FindAllString(log, -1)
	for _, entry := range slices.Backward(entries) {
		if behindParser.MatchString(entry) {
			return entry
		}
	}
	return dumpEntry.FindString(log)
}

func (f *Failure) readWhereabouts(log, evidence string) {
	for _, pass := range runningPass.FindAllStringSubmatch(log, -1) {
		name, _, _ := strings.Cut(pass[2], "<")
		f.Pass, f.Function = cmp.Or(pass[1], name), cmp.Or(strings.Trim(pass[3], `"`), f.Function)
	}
	if pass := failedMLIRPass.FindStringSubmatch(log); pass != nil {
		f.Pass = pass[1]
	}
	if named := inFunction.FindStringSubmatch(log); named != nil && f.Function == "" {
		f.Function = named[1]
	}
	for _, at := range place.FindAllStringSubmatch(evidence+"\n"+placeInDump(log), 8) {
		line, _ := strconv.Atoi(at[2])
		column, _ := strconv.Atoi(at[3])
		if line != 0 && path.Ext(at[1]) != ".ll" {
			f.Places = append(f.Places, ir.Location{File: at[1], Line: line, Column: column})
		}
	}
}

// Stopped returns the failure of a compiler that was aborted at a cap.
func Stopped(log, message string) *Failure {
	if heapError.MatchString(log) { // the signal handler has waited for the allocator's lock
		return Read(log, 0)
	}
	f := &Failure{Kind: failure.CompilerHang, Message: message, Raw: message, Frames: readFrames(log)}
	f.readWhereabouts(log, "")
	return f
}

// InSameFunction reports whether two failures are in one function, as far as they say.
// A cut may change a function's parameters, or give it its name from the source.
func (f *Failure) InSameFunction(other *Failure) bool {
	return f.Function == "" || other.Function == "" || gpu.PlainName(f.Function) == gpu.PlainName(other.Function)
}

// Identity returns the frames that tell this failure from others: none if the
// message does. A frame without a name is an exact place, and so is the last.
func (f *Failure) Identity() []Frame {
	if f.Message != "" && !f.vague || f.Corrupts {
		return nil
	}
	return topOf(f.ownFrames())
}

// ownFrames leaves out the containers in which a bad access ends. They were handed the bad pointer,
// and how far a freed one gets into them depends on what its memory happens to hold.
func (f *Failure) ownFrames() []Frame {
	own := slices.IndexFunc(f.Frames, func(fr Frame) bool { return !container.MatchString(fr.Name) })
	if own < 0 || !f.isFault() {
		return f.Frames
	}
	return f.Frames[own:]
}

func topOf(stack []Frame) []Frame {
	const most = 3
	frames := stack[:min(len(stack), most)]
	if i := slices.IndexFunc(frames, func(fr Frame) bool { return fr.Name == "" }); i >= 0 {
		return frames[:i+1]
	}
	return frames
}

// Signature is equal for two reports of one bug, whichever tool reached it.
func (f *Failure) Signature() string {
	if f.Corrupts {
		return strings.TrimSuffix(string(f.Kind)+": memory corruption in "+f.Pass, " in ")
	}
	return f.signatureWith(f.Identity())
}

func (f *Failure) signatureWith(identity []Frame) string {
	signature := string(f.Kind) + ": " + cmp.Or(f.Message, f.Signal, "fatal signal")
	var frames []string
	for _, frame := range identity {
		frames = append(frames, frame.String())
	}
	switch {
	case len(frames) > 0:
		return signature + " in " + strings.Join(frames, " < ")
	case f.Pass != "" && (f.Kind == failure.CompilerHang || f.Message == "" || f.Violation != "" || f.Message == outOfMemory):
		return signature + " in " + f.Pass
	}
	return signature
}

// FormerSignature is that of one symptom, which a server may hold for a corruption
// of memory or a bad access in a container. It is "" for any other failure.
func (f *Failure) FormerSignature() string {
	if !f.Corrupts && len(f.ownFrames()) == len(f.Frames) {
		return ""
	}
	if f.Message != "" && !f.vague {
		return f.signatureWith(nil)
	}
	return f.signatureWith(topOf(f.Frames))
}

// Like reports whether two failures agree in all but their frames.
func (f *Failure) Like(other *Failure) bool {
	agree := func(a, b string) bool {
		return a == b || f.Kind != failure.CompilerHang && f.Message != "" && (a == "" || b == "")
	}
	return f.sharesCorruption(other) || other != nil && f.Kind == other.Kind && f.Message == other.Message && normalise(f.Violation) == normalise(other.Violation) && agree(f.Pass, other.Pass) &&
		(f.Message != "" || f.Signal == other.Signal) && (f.AfterErrors || !other.AfterErrors)
}

// Same reports whether another run of the same build shows this failure.
func (f *Failure) Same(other *Failure) bool {
	return f.sharesCorruption(other) || f.Like(other) && f.hasFramesOf(other)
}

func (f *Failure) hasFramesOf(other *Failure) bool {
	ours, theirs := f.Identity(), other.ownFrames()
	if len(theirs) < len(ours) {
		return false
	}
	inContainer := len(f.ownFrames()) < len(f.Frames) || len(theirs) < len(other.Frames)
	for i, frame := range ours {
		// One has the address of an access, and the other that of a call.
		sameFunction := i == 0 && inContainer && frame.Name != "" && frame.Name == theirs[0].Name
		if !sameFunction && frame.inPage != theirs[i].inPage {
			return false
		}
	}
	return true
}
