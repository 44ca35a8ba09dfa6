package crash

import (
	"path"
	"regexp"
	"strings"
)

const (
	outOfMemory = "out of memory"
	// heapComplaint is what glibc says on finding its heap damaged.
	heapComplaint = `(?:\w*(?:free|alloc|munmap_chunk|malloc_consolidate))\(\): .*|double free .*|corrupted .*|Fatal glibc error: malloc.*`
	// brokenModulePrefix starts the message of the IR verifier.
	brokenModulePrefix = "Broken module: "
)

var (
	colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

	glibcAssertion = regexp.MustCompile("(?m)^(?:\\S+: )?(\\S+):\\d+: .*: Assertion [`'‘](.*)['’] failed")
	otherAssertion = regexp.MustCompile(`(?m)^Assertion failed: (.*?), (?:function \S+, )?file (.*), line \d+`)
	unreachable    = regexp.MustCompile(`(?m)^(?:(.*)\n)?UNREACHABLE executed(?: at (.*):\d+)?!`)
	badMachineCode = regexp.MustCompile(`\*\*\* Bad machine code: (.*) \*\*\*(?:\n- (?:function|basic block):.*)*(?:\n- instruction: (.*))?`)
	machineOpcode  = regexp.MustCompile(`\b[A-Z][A-Za-z0-9]*[A-Z0-9_]\w*`)
	brokenModule   = regexp.MustCompile(`Broken (?:function|module) found|input module is broken|does not verify as correct`)
	verifierLine   = regexp.MustCompile(`(?m)^(?:\S+: \S+: )?([A-Za-z].*)\n[ \t]*(?:[%!@]|ptr |label |\S+ [%@]|  )`)
	fatalError     = regexp.MustCompile(`(?m)(?:LLVM ERROR|error in backend): (.*)`)
	runtimeError   = regexp.MustCompile(`(?m)^(?:SUMMARY: (\w+Sanitizer: [\w-]+)|(terminate called .*|` + heapComplaint + `))`)
	heapError      = regexp.MustCompile(`(?m)^(?:` + heapComplaint + `)|: (?:sysmalloc|_int_\w+): Assertion`)
	// Under -verify-machineinstrs, the verifier heads its dump with the pass that ran before it.
	machineBanner = regexp.MustCompile(`(?m)^# After (.*)\n# Machine code for`)
)

// readFatal sets the message of a crash, and returns the text that may name its place.
func (f *Failure) readFatal(log string) (evidence string) {
	if m := glibcAssertion.FindStringSubmatch(log); m != nil {
		f.assertion(m[2], m[1])
	} else if m := otherAssertion.FindStringSubmatch(log); m != nil {
		f.assertion(m[1], m[2])
	} else if m := unreachable.FindStringSubmatch(log); m != nil {
		f.Raw, f.vague = m[1], m[1] == ""
		f.Message = strings.TrimSpace(normalise(m[1]) + " (unreachable in " + baseName(m[2]) + ")")
	} else if m := badMachineCode.FindStringSubmatch(log); m != nil {
		f.Raw, evidence = "Bad machine code: "+m[1], m[2]
		if opcode := machineOpcode.FindString(m[2]); opcode != "" {
			f.Raw += " " + opcode
		}
		f.Message = f.Raw
		if banner := machineBanner.FindStringSubmatch(log); banner != nil {
			f.BrokenBy = banner[1]
		}
	} else if m := verifierLine.FindStringSubmatch(withoutChatter(log)); m != nil && brokenModule.MatchString(log) {
		f.Raw, f.Message = m[1], brokenModulePrefix+normalise(m[1])
	} else if m := fatalError.FindStringSubmatch(log); m != nil {
		f.Raw, f.Message, evidence = m[1], normalise(m[1]), m[1]
	} else if m := runtimeError.FindStringSubmatch(log); m != nil {
		f.Raw, f.Message, f.vague = m[1]+m[2], normalise(m[1]+m[2]), true
	}
	return evidence
}

func (f *Failure) assertion(condition, file string) {
	f.Raw = "Assertion " + condition + " failed in " + baseName(file)
	// One in a header, such as that of cast<>, fails for any number of callers.
	f.Message, f.vague = f.Raw, path.Ext(file) == ".h" || path.Ext(file) == ""
}

func baseName(file string) string { return path.Base(strings.ReplaceAll(file, `\`, "/")) }

var chatter = regexp.MustCompile(`(?m)^(?:BISECT: |.*\b(?:warning|remark|note): ).*\n`)

func withoutChatter(log string) string { return chatter.ReplaceAllString(log, "") }

type diagnostic struct{ line, text string }

var (
	errorLine = regexp.MustCompile(`(?m)^(?:\S.*?: )?(?:fatal )?error: (.*)`)
	// What is left of "llc: error: llc: a.ll:3:1: error: text", or of a back end's "a.cu:4:60: in function f void (): text".
	errorPrefix = regexp.MustCompile(`^(?:.*: error: |\S+:\d+:\d+: (?:in function \S+ .*?\): )?)`)
	driverNoise = regexp.MustCompile(`command failed|unable to execute command|^error in backend|^Failures have been detected while processing|^A signal was caught`)
	// Triton's front end raises its errors, with the source between the name and the reason.
	tritonError = regexp.MustCompile(`(?m)^triton\.compiler\.errors\.\w+: `)
)

// NVIDIA's tools print "ptxas a.ptx, line 11; error   : text".
var nvidiaError = regexp.MustCompile(`(?m)^(?:ptxas|nvlink) (?:(\S+), line (\d+); )?(?:error|fatal) *: (.*)`)

func firstDiagnostic(log string) *diagnostic {
	if m := nvidiaError.FindStringSubmatch(log); m != nil {
		return &diagnostic{m[1] + ":" + m[2] + ":0", m[3]}
	}
	for _, m := range errorLine.FindAllStringSubmatch(log, 20) {
		if !driverNoise.MatchString(m[1]) {
			return &diagnostic{m[0], errorPrefix.ReplaceAllString(m[1], "")}
		}
	}
	if tritonError.MatchString(log) {
		return &diagnostic{text: Gist(log)}
	}
	return nil
}

// Gist returns the line of a log that says most: the first, or the last of a Python traceback.
func Gist(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	if strings.Contains(log, "Traceback (most recent call last):") {
		return lines[len(lines)-1]
	}
	return lines[0]
}

var misuse = regexp.MustCompile(`(?mi)^.*(?:unknown (?:command line )?argument|unknown (?:\w+ )?pass|for the -+\S+ option|no such file|file not found|` +
	`unable to get target|error while loading shared libraries|unsupported option|cannot find (?:ROCm|CUDA|libdevice|HIP)|command not found|unknown option|too many positional arguments|is not defined for option|Triton cannot parse|No module named).*`)

// Misuse returns the line in which a tool says that the command or the machine
// is at fault, rather than the input. It returns "" if there is none.
func Misuse(log string) string { return misuse.FindString(withoutChatter(log)) }

var (
	selectionNode = regexp.MustCompile(`^Cannot select: (?:0x[0-9a-f]+|t\d+): (\S+ = [\w:]+)(<.*>)?`)
	memoryTrait   = regexp.MustCompile(`\b(?:load|store|unordered|monotonic|acquire|release|acq_rel|seq_cst)\b`)
	genericInstr  = regexp.MustCompile(`^(unable to \w+ instruction|cannot select): (?:[^=]*?(\([^()]*\)) = )?.*?\b(G_\w+)(?:.*?( intrinsic\(@[\w.]+\)))?`)
)

// incidentals are the parts of a message that differ between two inputs with one bug.
var incidentals = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(` \(in function: .*\)| in function '?[^\s']+'?| at line \d+`), ""},
	{regexp.MustCompile(`\S+:\d+:\d+:?`), ""},     // places
	{regexp.MustCompile(`(^|[\s'"])/\S*/`), "$1"}, // folders
	{regexp.MustCompile(`\b0x[0-9a-fA-F]+\b`), "ADDRESS"},
	{regexp.MustCompile(`[%@](llvm\.)`), "$1"},             // an intrinsic's name is no value name
	{regexp.MustCompile(`[%@](?:[\w.$-]+|"[^"]*")`), "%_"}, // values
	{regexp.MustCompile(`\b_Z\w+`), "SYMBOL"},
	{regexp.MustCompile(`\s+`), " "},
}

// counts are numbers by themselves, and not the widths in types.
var counts = regexp.MustCompile(`(^|[\s(#=!])\d+\b`)

// normalise returns what two messages of one bug have in common.
func normalise(message string) string { return counts.ReplaceAllString(abridge(message), "${1}N") }

// abridge leaves the numbers, which a reader wants and a cut may change.
func abridge(message string) string {
	if m := selectionNode.FindStringSubmatch(message); m != nil {
		if traits := memoryTrait.FindAllString(m[2], -1); traits != nil {
			m[1] += "<" + strings.Join(traits, " ") + ">"
		}
		return "Cannot select: " + m[1]
	}
	if m := genericInstr.FindStringSubmatch(message); m != nil {
		return m[1] + ": " + m[3] + m[2] + m[4]
	}
	for _, incidental := range incidentals {
		message = incidental.pattern.ReplaceAllString(message, incidental.with)
	}
	return strings.TrimSpace(message)
}

// Wording returns the message for a reader, with the numbers that it had.
func (f *Failure) Wording() string {
	return strings.Replace(f.Message, normalise(f.Raw), abridge(f.Raw), 1)
}

// IsBrokenModule reports whether the failure is a complaint of the IR verifier.
func (f *Failure) IsBrokenModule() bool { return strings.HasPrefix(f.Message, brokenModulePrefix) }
