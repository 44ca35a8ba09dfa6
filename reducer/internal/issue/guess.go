package issue

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/reported"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/typed"
)

var (
	processors = map[string]*regexp.Regexp{"nvptx": regexp.MustCompile(`\bsm_\d+a?\b`), "amdgcn": regexp.MustCompile(`\bgfx\d\w+`)}
	// usualProcessors stand in where none is named, as the defaults are so old that they lack many operations.
	usualProcessors = map[string]string{"nvptx": "sm_80", "amdgcn": "gfx90a"}
	usualTriples    = map[string]string{"nvptx": "nvptx64-nvidia-cuda", "amdgcn": "amdgcn-amd-amdhsa"}
	backEnds        = map[string]*regexp.Regexp{"nvptx": regexp.MustCompile(`(?i)nvptx`), "amdgcn": regexp.MustCompile(`(?i)amdgcn|amdgpu`)}

	flagsInProse = regexp.MustCompile("`(--?[A-Za-z][^`\n]*)`")
	dumpedPass   = regexp.MustCompile(`Running pass "([\w-]+)`)
	saysOpt      = regexp.MustCompile(`\bopt($|[^\w/])|-passes=`)
	saysLLC      = regexp.MustCompile(`(?i)\bllc\b|back ?end|codegen`)
)

// obviousCommands returns what anyone would try on IR. Beside a command of the
// thread's, they are tried only if a wrong guess would be told from the reported failure.
func (m *materials) obviousCommands(in input, written []source) []typed.Step {
	text := m.text()
	var flags []string
	for _, match := range flagsInProse.FindAllStringSubmatch(text, 3) {
		flags = append(flags, match[1])
	}
	wanted := func(tool string, said, saidOther *regexp.Regexp) bool {
		if m.report.Evidence == reported.Quoted {
			return true
		}
		if len(written) == 0 {
			return said.MatchString(text) || !saidOther.MatchString(text)
		}
		return names(text, tool) && !slices.ContainsFunc(written, func(s source) bool { return s.Calls[0].Name == tool })
	}
	var lines []string
	switch family := thread.FamilyOf(in.path); {
	case family == thread.MLIR && len(written) == 0 && len(flags) > 0:
		lines = []string{"mlir-opt " + strings.Join(flags, " ")}
	case family == thread.IR:
		if target, known := targetOf(in.text, text); known && wanted("llc", saysLLC, saysOpt) {
			lines = append(lines, withEach("llc "+target, flags, "-O2", "-O0")...)
		}
		if pass := dumpedPass.FindAllStringSubmatch(text, -1); pass != nil {
			lines = append(lines, "opt -disable-output -passes="+pass[len(pass)-1][1])
		}
		if wanted("opt", saysOpt, saysLLC) {
			lines = append(lines, withEach("opt -disable-output", flags, "-O2", "-O3")...)
		}
	}
	var commands typed.Reader
	commands.Transcript(strings.Join(lines, "\n"))
	return append(m.impliedCommands(in), commands.Steps...)
}

func (m *materials) text() string {
	var text strings.Builder
	for _, p := range m.posts {
		text.WriteString(p.Prose + "\n" + strings.Join(p.Logs, "\n") + "\n")
	}
	return text.String()
}

// impliedCommands returns the one that a reproducer of MLIR's, a stage of Triton's or a script calls for by itself.
func (m *materials) impliedCommands(in input) []typed.Step {
	implied := command.Implied(string(in.text), in.path)
	isHelper := thread.FamilyOf(in.path) == thread.Python && thread.ModelOf(in.path, in.text) == thread.NoProgram
	if implied == nil || isHelper || !m.report.OfCompiler {
		return nil
	}
	return []typed.Step{{Calls: []typed.Call{{Name: implied.Words[0], Args: implied.Words[1:]}}}}
}

var buildFlag = regexp.MustCompile("(?:^|[\\s`])(-D\\w+(?:=[\\w.]*\\w)?|-std=[\\w+]+|-fopenmp-targets=[\\w-]+|-rdc=true|--?expt-[\\w-]+|--?extended-lambda)")

// mentionedBuild has the flags that a post gives for a program without naming a compiler.
func (p *post) mentionedBuild() *typed.Call {
	var build typed.Call
	for _, match := range buildFlag.FindAllStringSubmatch(p.Prose, 10) {
		build.Args = append(build.Args, match[1])
	}
	return &build
}

var onlyCxx = regexp.MustCompile(`::|#\s*include\s*<\w+>|\b(template|class|namespace|new|nullptr|auto|constexpr)\b`)

// mayBeC reports whether a block that was pasted with no name or language could be C, which is not always valid C++.
func mayBeC(in input) bool {
	return in.unnamed && path.Ext(in.path) == ".cpp" && !onlyCxx.Match(in.text)
}

// withEach returns a command with the flags that the thread mentions, and with each level.
func withEach(command string, mentioned []string, levels ...string) (lines []string) {
	mentioned = slices.DeleteFunc(slices.Clone(mentioned), func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return strings.Contains(command, name+"=")
	})
	if len(mentioned) > 1 {
		lines = append(lines, command+" "+strings.Join(mentioned, " "))
	}
	for _, flag := range slices.Concat(mentioned, levels) {
		lines = append(lines, command+" "+flag)
	}
	return lines
}

// targetOf returns llc's flags for a module. The thread may say what the module does not.
func targetOf(module []byte, text string) (flags string, known bool) {
	triple := thread.TripleOf(module)
	for _, backEnd := range []string{"nvptx", "amdgcn"} {
		processor := processors[backEnd].FindString(text)
		if triple == "" && (processor != "" || backEnds[backEnd].MatchString(text)) {
			triple, flags = usualTriples[backEnd], "-mtriple="+usualTriples[backEnd]+" "
		}
		if strings.HasPrefix(triple, backEnd) {
			return flags + "-mcpu=" + cmp.Or(processor, string(processors[backEnd].Find(module)), usualProcessors[backEnd]), true
		}
	}
	return flags, triple != ""
}
