package thread

import (
	"regexp"
	"strings"
)

const (
	compilers = `llc|opt|clang|clang\+\+|flang|flang-new|amdclang|amdclang\+\+|hipcc|nvcc|nvc|nvc\+\+|gcc|g\+\+|` +
		`\w+-opt|mlir-translate|llvm-(?:as|dis|link|extract|mc|spirv)`
	// wrappers stand before a program, and change nothing about how it fails.
	wrappers = `env|time|timeout|prlimit|sudo|nice|ccache|not|gdb|lldb|valgrind|xcrun|docker|podman|apptainer|singularity|srun|mpirun|compute-sanitizer|cuda-memcheck|cuda-gdb|rocgdb`

	folder  = `(?:"[^"]*[/\\]|[A-Za-z]:\\[^:]*\\|\$\([^)]*\)\S*/|[^\s=]*[/\\])?`
	suffix  = `(?:-\d+(?:\.\d+)*)?(?:\.exe)?`
	toolRun = folder + `(?:` + compilers + `)` + suffix + `"?[ \t]+(?:[-<@%"'$]|\S*[./\\]\w|\w+[ \t]+-\w)`
	// Without its flags or file, a tool's name is a word like any other.
	otherRun = `\.[/\\][\w./\\-]+(?:\s|$)|` + folder + `(?:python[\d.]*|pytest)[ \t]+\S*(?:\.py|-\w)|cat[ \t].*\|[ \t]*` + toolRun
	lead     = `(?:(?:cd|export|source|mkdir) [^;&]*(?:&&|;)[ \t]*|for \w+ in [^;]*; *do +|[A-Za-z_]\w*=(?:"[^"]*"|'[^']*'|\S*)[ \t]+|& )*(?:` + folder + `(?:` + wrappers + `)[ \t]+(?:\S+[ \t]+){0,10}?)?`

	longestPrompt = 200
)

var (
	commandStart = regexp.MustCompile(`^` + lead + `(?:` + toolRun + `|` + otherRun + `)`)
	compilerName = regexp.MustCompile(`^(?:` + compilers + `)$`)
	wrapperName  = regexp.MustCompile(`^(?:` + wrappers + `)$`)
	// promptEnd also matches what logs and people put before a command, such as "[3/9]" and "Command:".
	promptEnd = regexp.MustCompile(`^[ \t]+|➜[ \t]+\S+[ \t]+|[$#%>❯➜✗λ»›!][ \t]*|[^\x00-\x7f][ \t]+|[:\])+*.-][ \t]+|^/reduce[ \t]+`)
	// inSentence has the flags and files after a tool's name, up to the next plain word.
	inSentence = regexp.MustCompile(`(?:^|[\s("'])(\S*\b(?:` + compilers + `)` + suffix + `(?:[ \t]+(?:-[\w-]\S*|<|[\w./~-]+\.[A-Za-z]\w*\b|/dev/null))+)`)
)

// Typed returns the command in a line, without its prompt, or "" if it has none.
func Typed(line string) string {
	line = strings.TrimRight(line, " \t\r\n")
	starts := []int{0}
	for _, prompt := range promptEnd.FindAllStringIndex(line[:min(len(line), longestPrompt)], -1) {
		starts = append(starts, prompt[1])
	}
	for _, start := range starts {
		// Its start tells a command, and a stack dump's can have any length.
		if commandStart.MatchString(line[start:min(len(line), start+2*longestPrompt)]) {
			return line[start:]
		}
	}
	return ""
}

// InProse returns the commands in running text: on lines of their own, or inside a sentence.
func InProse(prose string) (commands []string) {
	for line := range strings.Lines(prose) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "Program arguments:") {
			commands = append(commands, line)
			continue
		}
		if typed := Typed(line); typed != "" && !strings.Contains(line, "`") && !sentenceWord.MatchString(typed) {
			commands = append(commands, typed)
			continue
		}
		for _, match := range inSentence.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, "…"), -1) {
			commands = append(commands, strings.TrimRight(match[1], `.,;:)"'`))
		}
	}
	return commands
}

var (
	codeSpan     = regexp.MustCompile("`[^`]*`")
	sentenceWord = regexp.MustCompile(` (?:and|with|in|when|on|the|it|is|crashes|fails|gives)\b[^-=]|[.,:]$`)
)

// IsCompiler reports whether a name, without folder or version, is that of a compiler.
func IsCompiler(name string) bool { return compilerName.MatchString(name) }

// IsWrapper does the same for programs such as time and gdb, which run the one that follows.
func IsWrapper(name string) bool { return wrapperName.MatchString(name) }

var compilerWord = regexp.MustCompile(`\b(` + compilers + `)` + suffix + `"?[ \t]`)

// Reads reports whether the compiler in a command takes files of a family.
func Reads(command string, family Family) bool {
	match := compilerWord.FindStringSubmatch(command + " ")
	if match == nil {
		return false
	}
	switch name := match[1]; {
	case strings.HasSuffix(name, "-opt") || strings.HasPrefix(name, "mlir-"):
		return family == MLIR
	case name == "llc" || name == "opt" || strings.HasPrefix(name, "llvm-"):
		return family == IR
	case family == IR:
		return strings.Contains(name, "clang") && !sourceOperand.MatchString(command)
	}
	return family == Source && !irOperand.MatchString(command)
}

var (
	sourceOperand = regexp.MustCompile(`(?i)\.(c|cc|cpp|cxx|cu|hip|cl|i|ii)"?(\s|$)`)
	irOperand     = regexp.MustCompile(`-x ?ir\b`)
)
