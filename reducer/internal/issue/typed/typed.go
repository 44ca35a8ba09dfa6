// Package typed reads commands as people type and paste them, and takes out
// what holds only on their machine. It runs nothing.
package typed

import (
	"cmp"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

// maxSteps bounds what is read of one text, which may be the log of a whole build.
const maxSteps = 200

// A Reader collects the commands of one post. Variables last from one text to the next.
type Reader struct {
	Steps     []Step
	variables []string // NAME=VALUE
	exported  []string
	built     []string // the names of the programs that earlier steps have linked
}

var (
	// A line goes on after a backslash in a shell, a caret in cmd and a backtick in PowerShell.
	continuation = regexp.MustCompile("(?:[ \t]*\\\\|[ \t]+[\\^`])[ \t]*\n(?:> )?[ \t]*")
	openChain    = regexp.MustCompile(`(&&|\s\|)[ \t]*\n`)
	assignment   = regexp.MustCompile(`^(?:.{0,80}[$#%>❯] )?\s*((?:export +)?[A-Za-z_]\w*=(?:"[^"]*"|'[^']*'|\S*))\s*$`)
	usesVariable = regexp.MustCompile(`^(?:.{0,80}[$#%>❯] )?\s*("?\$\{?[A-Za-z_]\w*\}?"? .*)`)
	dumped       = regexp.MustCompile(`Program arguments:[ \t]*(.*)`)
	dumpedWord   = regexp.MustCompile(`"(?:\\.|[^"\\])*"|\S+`)

	typography  = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", " —", " --", " –", " -", "\u00a0", " ", "<source>", Placeholder)
	backslashes = regexp.MustCompile(`\\+`)
	onWindows   = regexp.MustCompile(`\.exe\b|\b[A-Za-z]:\\|(^|\s)\.\\\w`)
	// spacedFolder is the start of "C:\Program Files\LLVM\bin\llc.exe" where nobody quoted it.
	spacedFolder = regexp.MustCompile(`^(?:& )?"?[A-Za-z]:/[^:"]*?/([\w+-]+\.exe)"?`)
	// bareBrackets would be redirections or subshells, had the line been given to a shell as it stands.
	bareBrackets = regexp.MustCompile(`(^|\s)(--?(?:passes|p|pass-pipeline)=[^\s'"<(]*[<(][^\s'"]*)(\s|$)`)
)

// Transcript reads text in which commands may stand between prompts, output and remarks.
func (r *Reader) Transcript(text string) {
	text = openChain.ReplaceAllString(continuation.ReplaceAllString(text, " "), "$1 ")
	for line := range strings.Lines(typography.Replace(text)) {
		if len(r.Steps) >= maxSteps {
			return
		}
		if match := dumped.FindStringSubmatch(line); match != nil {
			r.dump(match[1])
		} else if command := cmp.Or(thread.Typed(line), r.typedRun(line)); command != "" {
			r.line(command)
		} else if match := assignment.FindStringSubmatch(line); match != nil {
			r.line(match[1])
		} else if match := usesVariable.FindStringSubmatch(line); match != nil {
			r.line(match[1])
		}
	}
}

// typedRun returns the command in a line that runs a built program by its bare name or a path, or "".
func (r *Reader) typedRun(line string) string {
	for _, name := range r.built {
		word := regexp.MustCompile(`(^|[\s$#%>])(?:[^\s$#%>]*[/\\])?` + regexp.QuoteMeta(name) + `(?:\.exe)?(\s|$)`)
		if command := thread.Typed(word.ReplaceAllString(line, "$1./program$2")); command != "" {
			return command
		}
	}
	return ""
}

// Script reads a shell script, with its branches and loops as if each ran once.
func (r *Reader) Script(text string) {
	if !r.shell(text) {
		r.Transcript(text)
	}
}

var litNames = strings.NewReplacer("%%", "%", "%clang_cc1", "clang -cc1", "%clangxx", "clang++", "%clang", "clang", "%flang_fc1", "flang -fc1", "%flang", "flang", "%t", "output")

// RunLines reads those of a lit test.
func (r *Reader) RunLines(text []byte) {
	for _, line := range thread.RunLines(text) {
		r.line(litNames.Replace(line))
	}
}

func withSlashes(line string) string {
	if !onWindows.MatchString(line) {
		return line
	}
	return spacedFolder.ReplaceAllString(backslashes.ReplaceAllString(line, "/"), "$1")
}

func (r *Reader) line(line string) {
	line = bareBrackets.ReplaceAllString(withSlashes(line), "$1'$2'$3")
	if !r.shell(line) { // such as for a remark in brackets after it
		command, _, _ := strings.Cut(line, " (")
		r.shell(command)
	}
}

// dump reads the arguments in a stack dump, which LLVM quotes only if they have spaces or quotes.
func (r *Reader) dump(line string) {
	words := dumpedWord.FindAllString(withSlashes(line), -1)
	for i, word := range words {
		if len(word) > 1 && word[0] == '"' {
			words[i] = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, "$").Replace(word[1 : len(word)-1])
		}
	}
	r.add([]Call{newCall(words, nil)}, true)
}

func (r *Reader) shell(text string) (parsed bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return false
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DeclClause:
			r.assign(node.Args, node.Variant.Value == "export")
		case *syntax.WordIter:
			r.variables = append(r.variables, node.Name.Value+"="+first(r.fields(node.Items...)))
		case *syntax.Stmt:
			calls := r.pipeline(node)
			r.add(calls, false)
			return calls == nil
		}
		return true
	})
	return true
}

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

// pipeline returns nil for a statement that is neither a call nor a pipe of calls.
func (r *Reader) pipeline(stmt *syntax.Stmt) []Call {
	switch command := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.Pipe || command.Op == syntax.PipeAll {
			return append(r.pipeline(command.X), r.pipeline(command.Y)...)
		}
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			r.assign(command.Assigns, false)
			return nil
		}
		call := newCall(r.fields(command.Args...), r.built)
		call.Env = slices.Concat(r.exported, r.values(command.Assigns), call.Env)
		for _, redirect := range stmt.Redirs {
			switch target := first(r.fields(redirect.Word)); {
			case redirect.Op == syntax.RdrIn:
				call.stdin = target
			case redirect.Op == syntax.RdrOut && redirect.N == nil:
				call.stdout = target
			}
		}
		return []Call{call}
	}
	return nil
}

func (r *Reader) assign(assignments []*syntax.Assign, exported bool) {
	values := r.values(assignments)
	r.variables = append(r.variables, values...)
	if exported {
		r.exported = append(r.exported, values...)
	}
}

func (r *Reader) values(assignments []*syntax.Assign) (values []string) {
	for _, a := range assignments {
		if a.Name != nil && a.Value != nil {
			value, _ := expand.Literal(r.expansion(), a.Value) // what cannot be expanded is empty
			values = append(values, a.Name.Value+"="+value)
		}
	}
	return values
}

func (r *Reader) fields(words ...*syntax.Word) []string {
	fields, _ := expand.Fields(r.expansion(), words...) // a command that cannot be expanded is none
	return fields
}

// expansion makes nothing of a substitution or an unknown variable, as these mostly name a folder.
func (r *Reader) expansion() *expand.Config {
	return &expand.Config{
		Env:       expand.ListEnviron(r.variables...),
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
}

// add keeps the compilers of a pipeline, or the program that it runs.
func (r *Reader) add(calls []Call, dumped bool) {
	if len(calls) > 1 && calls[0].Name == "cat" {
		calls[1].stdin, calls = first(calls[0].Args), calls[1:]
	}
	if len(calls) == 0 || len(r.Steps) >= maxSteps || slices.ContainsFunc(calls[0].Args, asksForText) {
		return
	}
	if calls[0].runsProgram {
		r.Steps = append(r.Steps, Step{Calls: calls[:1]})
		return
	}
	if end := slices.IndexFunc(calls, func(c Call) bool { return !thread.IsCompiler(c.Name) }); end >= 0 {
		calls = calls[:end]
	}
	if len(calls) == 0 {
		return
	}
	step := Step{Calls: calls, Dumped: dumped}
	r.Steps = append(r.Steps, step)
	const mostBuilt = 8
	name := strings.TrimSuffix(step.Output(), ".exe")
	if name != "" && name != "null" && (path.Ext(name) == "" || path.Ext(name) == ".out") && !thread.IsCompiler(name) && len(r.built) < mostBuilt {
		r.built = append(r.built, name)
	}
}

func asksForText(arg string) bool {
	return slices.Contains([]string{"--version", "-version", "-V", "--help", "-help"}, arg)
}
