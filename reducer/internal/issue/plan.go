package issue

import (
	"crypto/sha256"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/reported"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/typed"
)

// A tier is how directly the thread asks for an attempt. All toolchains are tried for one before the next.
type tier int

const (
	asked   tier = iota // its command stands under /reduce
	named               // its file does
	written             // the thread has both
	guessed             // the command is ours
)

// An attempt is one way to run one input.
type attempt struct {
	trial
	tier tier
	// borrowed is set if its command was written for another file.
	borrowed bool
	input    string            // as the thread calls it
	origin   [sha256.Size]byte // of the input's content, which tells two of one name apart
	// tool is the program that toolchains differ in, or "". version is the one that the command names, or 0.
	tool    string
	version int
}

// maxInputs bounds the plan for an archive of a whole project.
const maxInputs = 24

// plan lists the attempts, with those of newer posts first.
func (m *materials) plan() (attempts []attempt) {
	inputs := 0
	for _, p := range m.posts {
		for _, packed := range p.packed {
			a := attempt{trial: packed, tier: m.tierOf(p, packed.name), input: packed.name, origin: sha256.Sum256(packed.archive)}
			if packed.doubtful {
				a.tier = guessed
			}
			if len(packed.command) > 0 && !slices.ContainsFunc(packed.command, typed.Step.IsRun) {
				a.tool, a.version = packed.command[0].Calls[0].Name, packed.command[0].Calls[0].Version
			}
			attempts = append(attempts, a)
		}
		for _, in := range m.mentionedFirst(p.inputs) {
			inputs++
			if inputs <= maxInputs {
				attempts = append(attempts, m.attemptsOn(p, in)...)
			}
		}
	}
	return attempts
}

func (m *materials) mentionedFirst(inputs []input) []input {
	var mentioned, others []input
	for _, in := range inputs {
		isRead := func(s typed.Step) bool { return reads(s, in) }
		if slices.ContainsFunc(m.posts, func(p *post) bool { return slices.ContainsFunc(p.steps, isRead) }) {
			mentioned = append(mentioned, in)
		} else {
			others = append(others, in)
		}
	}
	return append(mentioned, others...)
}

// reads reports whether a step names an input.
func reads(s typed.Step, in input) bool {
	return slices.ContainsFunc(s.Calls[0].Inputs(), func(name string) bool {
		return name == in.attached || thread.BareName(name) == path.Base(in.path)
	})
}

func (m *materials) tierOf(p *post, fileNames ...string) tier {
	asker := m.posts[0]
	if asker.Asks && (p == asker || slices.ContainsFunc(fileNames, func(name string) bool { return names(asker.Prose, name) })) {
		return named
	}
	return written
}

// A source is a step, with where it was written.
type source struct {
	typed.Step
	later         []typed.Step
	asked, nearby bool
}

// sources returns the steps that could take an input: those under /reduce, its own, and those of the thread.
func (m *materials) sources(p *post, in input) (found []source) {
	add := func(steps []typed.Step, asked, nearby bool) {
		for _, dumped := range []bool{false, true} {
			for i, s := range steps {
				if s.Dumped == dumped && s.Reads(in.path) && (asked || !in.inCase) {
					found = append(found, source{s, steps[i+1:], asked, nearby})
				}
			}
		}
	}
	for _, other := range m.posts {
		add(other.steps, other.Asks, other == p)
	}
	var own typed.Reader
	own.RunLines(in.text)
	own.Transcript(leadingComments(in.text))
	add(own.Steps, false, true)
	return found
}

var commentLine = regexp.MustCompile(`(?m)^[ \t]*(?://+|;+|/?\*+|# |!)(.*?)(?:\*/)?$`)

// leadingComments may say how to build a file.
func leadingComments(text []byte) string {
	const header = 2 << 10
	var lines []string
	for _, match := range commentLine.FindAllSubmatch(text[:min(len(text), header)], -1) {
		if line := string(match[1]); !strings.Contains(line, "RUN:") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func (m *materials) attemptsOn(p *post, in input) (attempts []attempt) {
	base := attempt{tier: m.tierOf(p, in.path, in.attached), input: in.path, origin: sha256.Sum256(in.text)}
	files := m.beside(p)
	model := thread.ModelOf(in.path, in.text)
	sources := m.sources(p, in)
	for _, s := range sources {
		call := s.Calls[0]
		a := base
		a.version, a.borrowed = call.Version, !reads(s.Step, in) && (!s.nearby || !in.unnamed && len(call.Inputs()) > 0)
		if s.asked {
			a.tier = asked
		}
		run := newCompilerRun(in, files, s.Step)
		a.input = run.input
		programs := a.programs(program.Program{Model: model, Source: run.input, Files: run.files, Build: &call, Run: firstRun(s.later)})
		compiles := a.compiles(run, s)
		if m.report.OfProgram && !s.Dumped {
			attempts = append(attempts, programs...)
		}
		// A program's build shows a crash too, and that it builds says nothing.
		if len(programs) == 0 || m.report.OfCompiler && (m.report.Evidence == reported.Quoted || strings.Contains(call.Name, "clang")) {
			attempts = append(attempts, compiles...)
		}
	}
	if in.inCase {
		return attempts
	}
	if len(sources) > 0 {
		base.tier = guessed
		// Under one name, a guess that repeats the thread's own command is run only once.
		in.path = newCompilerRun(in, files, sources[0].Step).input
		in.unnamed = in.unnamed && in.path == base.input
		base.input = in.path
	}
	if model != thread.NoProgram && (m.report.OfProgram || len(sources) == 0) {
		attempts = append(attempts, base.uncommandedPrograms(p, in, files)...)
	}
	for _, step := range m.obviousCommands(in, sources) {
		a := base
		a.trial, a.tool, a.tier = newCompilerRun(in, files, step), step.Calls[0].Name, guessed
		attempts = append(attempts, a)
	}
	return attempts
}

// uncommandedPrograms builds a program in our own way.
func (a attempt) uncommandedPrograms(p *post, in input, files map[string][]byte) (attempts []attempt) {
	model, runs := thread.ModelOf(in.path, in.text), firstRun(p.steps)
	fileNames := []string{in.path}
	switch {
	case model == thread.OpenMP && mayBeC(in):
		fileNames = []string{strings.TrimSuffix(in.path, "pp"), in.path}
	case model == thread.Triton && in.unnamed && runs != nil && len(runs.Inputs()) > 0 && thread.FamilyOf(runs.Inputs()[0]) == thread.Python:
		fileNames = runs.Inputs()[:1]
	}
	for i, name := range fileNames {
		own := newCompilerRun(in, files).renamed(name)
		a.input = name
		if i > 0 {
			a.tier = guessed
		}
		attempts = append(attempts, a.programs(program.Program{Model: model, Source: name, Files: own.files, Build: p.mentionedBuild(), Run: runs})...)
	}
	return attempts
}

func firstRun(steps []typed.Step) *typed.Call {
	if i := slices.IndexFunc(steps, typed.Step.IsRun); i >= 0 {
		return &steps[i].Calls[0]
	}
	return nil
}

func (a attempt) programs(p program.Program) (attempts []attempt) {
	for _, recipe := range p.Recipes() {
		a.trial, a.tool = programRun{recipe}, recipe.Tool
		attempts = append(attempts, a)
	}
	return attempts
}

var (
	needsToolkit = regexp.MustCompile(`\.(cu|hip) |-x ?(cuda|hip) |--(offload|cuda-gpu)-arch|-fopenmp-targets=(amdgcn|nvptx)`)
	// noToolkit lets clang compile a kernel that includes none of CUDA's or ROCm's headers.
	noToolkit    = []string{"-c", "-nogpuinc", "-nogpulib"}
	cudaKeywords = []string{
		"-D__global__=__attribute__((global))", "-D__device__=__attribute__((device))",
		"-D__host__=__attribute__((host))", "-D__shared__=__attribute__((shared))",
	}
)

// compiles returns the attempts of a step as a compiler run: by itself, and with each later step that reads what it writes.
func (a attempt) compiles(run compilerRun, s source) (attempts []attempt) {
	call := s.Calls[0]
	a.trial, a.tool = run, call.Name
	attempts = append(attempts, a)

	line := strings.Join(call.Args, " ") + " " + run.input + " "
	if strings.HasPrefix(call.Name, "clang") && needsToolkit.MatchString(line) && !strings.Contains(line, "-cc1") && !strings.Contains(line, "inc ") {
		call.Args = slices.Concat(call.Args, noToolkit)
		if !strings.Contains(line, "-fopenmp") {
			call.Args = append(call.Args, cudaKeywords...)
		}
		bare, guess := run, a
		bare.steps = []typed.Step{{Calls: append([]typed.Call{call}, s.Calls[1:]...)}}
		guess.trial, guess.tier = bare, guessed
		attempts = append(attempts, guess)
	}
	for _, next := range s.later {
		output := run.steps[len(run.steps)-1].Output()
		if !next.IsRun() && slices.Contains(next.Calls[0].Inputs(), output) {
			run.steps = append(slices.Clone(run.steps), next)
			a.trial = run
			attempts = append(attempts, a)
		}
	}
	return attempts
}

func newCompilerRun(in input, beside map[string][]byte, steps ...typed.Step) compilerRun {
	run := compilerRun{input: in.path, files: maps.Clone(beside), steps: steps}
	run.files[in.path] = in.text
	if !in.unnamed || len(steps) == 0 {
		return run
	}
	// The command knows what a pasted file is called, and so whether "cpp" meant C, CUDA or HIP.
	for _, name := range steps[0].Calls[0].Inputs() {
		isText := path.Ext(name) != ".bc" && (path.Ext(name) == ".mir") == (path.Ext(in.path) == ".mir")
		if beside[name] == nil && thread.FamilyOf(name) == thread.FamilyOf(in.path) && isText {
			return run.renamed(name)
		}
	}
	return run
}
