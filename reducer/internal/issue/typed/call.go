package typed

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// Placeholder stands for the input, as in a RUN line.
const Placeholder = "%s"

// A Call is one program with its arguments.
type Call struct {
	Name    string // without folder, version or ".exe"
	Version int    // the major one that its name or folder has, or 0
	Args    []string
	Env     []string // NAME=VALUE

	caps          []string // timeout and prlimit, with their arguments
	stdin, stdout string
	runsProgram   bool
}

var (
	versionedName   = regexp.MustCompile(`^(.+)-(\d\d?)(?:\.\d+)*$`)
	versionedFolder = regexp.MustCompile(`(?i)(?:llvm|clang)[-_/@]?(\d\d)\b`)
	pythonName      = regexp.MustCompile(`^(python[\d.]*|pytest)$`)
	variable        = regexp.MustCompile(`^[A-Za-z_]\w*=`)
)

func splitName(word string) (name string, version int) {
	name = strings.TrimSuffix(path.Base(word), ".exe")
	if match := versionedName.FindStringSubmatch(name); match != nil {
		name = match[1]
		version, _ = strconv.Atoi(match[2])
	} else if match := versionedFolder.FindStringSubmatch(word); match != nil {
		version, _ = strconv.Atoi(match[1])
	}
	return name, version
}

// newCall returns the zero Call for words that run neither a compiler nor the reporter's program,
// which is Python, one in the working folder, or one of those built.
func newCall(words, built []string) Call {
	var call Call
	wrapped := false
	for i, word := range words {
		name, version := splitName(word)
		switch {
		case thread.IsWrapper(name):
			wrapped = true
			if capped := words[i:]; (name == "timeout" || name == "prlimit") && command.Unwrap(capped).Tool > 0 {
				call.caps = append(call.caps, capped[:2]...)
			}
		case variable.MatchString(word):
			call.Env = append(call.Env, word)
		case thread.IsCompiler(name), pythonName.MatchString(name), strings.HasPrefix(word, "./"), slices.Contains(built, name):
			call.Name, call.Version, call.Args = strings.TrimPrefix(name, "amd"), version, words[i+1:]
			call.runsProgram = !thread.IsCompiler(name)
			return call
		case !wrapped:
			return Call{}
		}
	}
	return Call{}
}

var (
	takesValue = regexp.MustCompile(`^--?(o|x|I|D|U|L|p|passes|pass-pipeline|mcpu|march|mtriple|mattr|filetype|triple|target|arch|include|isystem|` +
		`run-pass|(start|stop)-(before|after)|main-file-name|MF|MT|dependency-file|dumpdir|Xclang|mllvm|split-dwarf-file|ccbin)$`)
	// ownMachine matches the flags that say where the reporter keeps a toolkit, and those that only a debug build knows.
	ownMachine = regexp.MustCompile(`^(--?(gcc-toolchain|gcc-install-dir|cuda-path|rocm-path|hip-path|rocm-device-lib-path|hip-device-lib-path|` +
		`libomptarget-[\w-]+-path|ptxas-path|fuse-ld|fcrash-diagnostics-dir)=|-Wl,-rpath|-L/|--?debug(-only=.*)?$)`)
)

// operands returns the indexes of the arguments that name inputs.
func (c Call) operands() (indexes []int) {
	var bare []int
	for i, arg := range c.Args {
		switch {
		case i > 0 && takesValue.MatchString(c.Args[i-1]):
		case arg == Placeholder || arg == "-" || !strings.HasPrefix(arg, "-") && thread.FamilyOf(thread.BareName(arg)) != thread.NoInput:
			indexes = append(indexes, i)
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "@"):
			bare = append(bare, i)
		}
	}
	// In "llc -O2 case.txt" the one word that is no flag must be the input.
	if indexes == nil && c.stdin == "" && len(bare) == 1 {
		return bare
	}
	return indexes
}

// Inputs returns the names of the files that the call reads, without their folders.
func (c Call) Inputs() (names []string) {
	if c.stdin != "" {
		names = append(names, path.Base(c.stdin))
	}
	for _, i := range c.operands() {
		if arg := c.Args[i]; arg != "-" && arg != Placeholder {
			names = append(names, path.Base(arg))
		}
	}
	return names
}

// Output returns the name of the file that the call writes, without its folder, or "".
func (c Call) Output() string {
	output := c.stdout
	if i := slices.Index(c.Args, "-o"); i >= 0 && i+1 < len(c.Args) && c.Args[i+1] != "-" {
		output = c.Args[i+1]
	}
	if inputs := c.Inputs(); output == "" && len(inputs) > 0 && slices.Contains(c.Args, "-emit-llvm") {
		output = strings.TrimSuffix(inputs[0], path.Ext(inputs[0])) + ".bc"
		if slices.Contains(c.Args, "-S") {
			output = strings.TrimSuffix(output, ".bc") + ".ll"
		}
	}
	if output == "" {
		return ""
	}
	return path.Base(output)
}

// Files says where the files that a command names are found here.
type Files struct {
	// Input is the file to try. It takes the place of the operand with its name, or else of the first that is not at hand.
	Input string
	// Others are the paths of the files beside it, by their names.
	Others map[string]string
}

// localArgs returns the arguments with the files of the case, and with outputs in the working folder.
func (c Call) localArgs(files Files) []string {
	args := slices.Clone(c.Args)
	operands := c.operands()
	if c.stdin != "" && files.Input != "" {
		operands = slices.DeleteFunc(operands, func(i int) bool { return args[i] != "-" })
	}
	if len(operands) == 0 && files.Input != "" {
		args, operands = append(args, Placeholder), []int{len(args)}
	}
	local := func(i int) string { return files.Others[thread.BareName(path.Base(args[i]))] }
	place := slices.IndexFunc(operands, func(i int) bool { return local(i) == files.Input })
	if place < 0 {
		place = max(0, slices.IndexFunc(operands, func(i int) bool { return local(i) == "" }))
	}
	for n, i := range operands {
		args[i] = cmp.Or(local(i), path.Base(args[i]))
		if n == place && files.Input != "" {
			args[i] = files.Input
		}
	}
	for i, arg := range args {
		if i > 0 && (args[i-1] == "-o" || args[i-1] == "--o") {
			args[i] = localOutput(arg)
		} else if output, joined := strings.CutPrefix(strings.TrimLeft(arg, "-"), "o="); joined {
			args[i] = "-o=" + localOutput(output)
		} else if strings.HasPrefix(arg, "-o/") {
			args[i] = "-o" + localOutput(arg[2:])
		} else if file := files.Others[path.Base(strings.TrimPrefix(arg, "@"))]; strings.HasPrefix(arg, "@") && file != "" {
			args[i] = "@" + file
		}
	}
	return withoutOwnFlags(args)
}

func withoutOwnFlags(args []string) (kept []string) {
	for i, arg := range args {
		passesOneOn := arg == "-mllvm" && i+1 < len(args) && ownMachine.MatchString(args[i+1])
		if !passesOneOn && !ownMachine.MatchString(arg) {
			kept = append(kept, arg)
		}
	}
	return kept
}

func localOutput(name string) string {
	if name == "/dev/null" || strings.EqualFold(name, "nul") {
		return "/dev/null"
	} else if name == "/dev/stdout" {
		return "-"
	}
	return path.Base(name)
}

// Words returns the call as it runs here, with the program spelled as given.
func (c Call) Words(program string, files Files) []string {
	return slices.Concat(c.caps, []string{program}, c.localArgs(files))
}

// A Step is a pipeline of compilers, or a run of the reporter's program.
type Step struct {
	Calls []Call
	// Dumped is set for the arguments in a stack dump.
	Dumped bool
}

// IsRun reports whether the step runs the reporter's program.
func (s Step) IsRun() bool { return s.Calls[0].runsProgram }

// Output returns the name of the file that the step writes, or "".
func (s Step) Output() string { return s.Calls[len(s.Calls)-1].Output() }

// Reads reports whether the step could take a file.
func (s Step) Reads(name string) bool {
	family, call := thread.FamilyOf(name), s.Calls[0]
	if inputs := call.Inputs(); len(inputs) > 0 && thread.FamilyOf(inputs[0]) == thread.IR && family != thread.IR {
		return false
	}
	return !s.IsRun() && thread.Reads(command.Join(append([]string{call.Name}, call.Args...)), family)
}

// Text returns the step as a line for a case's command file. spell gives the word for a tool.
// A step that feeds a later one keeps its redirection.
func (s Step) Text(spell func(tool string) string, files Files, feeds bool) string {
	var calls []string
	for _, call := range s.Calls {
		calls = append(calls, command.Join(call.Words(spell(call.Name), files)))
		files.Input = "" // the later ones read the pipe
	}
	text := strings.Join(calls, " | ")
	if last := s.Calls[len(s.Calls)-1]; feeds && last.stdout != "" {
		text += " > " + command.Join([]string{localOutput(last.stdout)})
	}
	return text
}
