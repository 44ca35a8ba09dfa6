package reported

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/crash"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// A crashSymptom is a compiler's output. It may be cut short, and is from another build than ours.
type crashSymptom struct {
	*crash.Failure
	// asserter is the line of a failed assertion, which names its function.
	asserter string
}

var (
	dumpStart = regexp.MustCompile(`(?m)^.*Program arguments:`)
	stackLine = regexp.MustCompile(`^(\s*#?\d+\.?\s|Stack dump|Segmentation fault|Aborted|Exception Code|Program terminated|\S+: (error|note): )`)
	dumpLine  = regexp.MustCompile(`Stack dump|PLEASE submit a bug|Program arguments:|Running pass ['"]|llvm::sys::PrintStackTrace`)
	// selection is the commonest message, which people copy in part, as into a title.
	selection = regexp.MustCompile(`(?:LLVM ERROR: |error in backend: )?[Cc]annot select\b(:? (?:\w+: )?\S+ = .*|:? intrinsic \S+|:? [a-zA-Z]\w*(?:::\w+)?(?:\s|$))?.*`)
	plainWord = regexp.MustCompile(`(?i)^:? (error|crash\w*|failure|fatal|in|on|for|when|with|at|the|an?|from|and|is|node|instruction)\s*$`)
	// ourSource is where a compiler's assertion lies, as opposed to a program's.
	ourSource     = regexp.MustCompile(`\b(llvm|clang|mlir|Fortran)(::|[/\\])|^\S*(llc|opt|clang)\S*: `)
	assertionLine = regexp.MustCompile(`.*(Assertion.* failed|UNREACHABLE executed).*`)
	tellingLine   = regexp.MustCompile(`(?m)^.*(LLVM ERROR|error in backend|Assertion.* failed|UNREACHABLE|Bad machine code|Running pass|Segmentation fault|SIGSEGV|Exception Code).*`)
	segfault      = regexp.MustCompile(`(?i)segmentation fault|SIGSEGV|0xC0000005|exit code 139|signal 11\b`)
	outerPass     = regexp.MustCompile(`Pass Manager|^(function|cgscc|module|loop|loop-mssa|devirt)$`)
	afterQuote    = regexp.MustCompile("(?m)`((?:LLVM ERROR|fatal error|error in backend): [^`\n]*)`.*")
	looseQuote    = regexp.MustCompile(`[Aa]ssertion (?:failure |failed:? )?["“` + "`" + `]([^"”` + "`" + `\n]{8,})["”` + "`" + `]`)
)

// runs splits a log that shows several crashes, each after its stack.
func runs(text string) (parts []string) {
	const most = 8
	start, at, inDump := 0, 0, false
	for line := range strings.Lines(text) {
		if inDump && !stackLine.MatchString(line) && tellingLine.MatchString(line) && !segfault.MatchString(line) && len(parts) < most {
			parts, start, inDump = append(parts, text[start:at]), at, false
		}
		inDump = inDump || dumpStart.MatchString(line)
		at += len(line)
	}
	return append(parts, text[start:])
}

func (r *Report) readCrashes(text string) {
	for _, run := range runs(afterQuote.ReplaceAllString(text, "\n$1")) {
		r.readCrash(run)
	}
}

func (r *Report) readCrash(log string) {
	quote := tellingLines(log)
	isDump, asserter := dumpLine.MatchString(log), assertionLine.FindString(log)
	if !isDump && (isRuntimeError(log) || asserter != "" && !ourSource.MatchString(asserter) && !strings.Contains(asserter, "UNREACHABLE")) {
		return
	}
	read := log
	if match := selection.FindStringSubmatch(log); match != nil && !strings.Contains(match[0], "G_") {
		read = strings.Replace(log, match[0], "\nLLVM ERROR: Cannot select"+plainWord.ReplaceAllString(match[1], "")+"\n", 1)
		quote = cmp.Or(quote, match[0])
	}
	if isDump {
		read += "\nStack dump:" // which may have been cut off
	}
	f := crash.Read(read, 0)
	if loose := looseQuote.FindStringSubmatch(log); loose != nil && f == nil {
		f, quote, asserter = &crash.Failure{Kind: failure.CompilerCrash, Message: "Assertion " + loose[1]}, loose[0], loose[0]
	}
	if f == nil || f.Kind != failure.CompilerCrash {
		return
	}
	if f.Signal == "" && segfault.MatchString(log) {
		f.Signal = "SIGSEGV"
	}
	if outerPass.MatchString(f.Pass) {
		f.Pass = ""
	}
	if strings.Contains(f.Message, "(unreachable in") { // whose message has a line of its own
		quote = f.Raw + "\n" + quote
	}
	s := crashSymptom{f, asserter}
	if names := s.named(); f.Message == "" && len(names) > 0 {
		quote += "\nin " + names[0]
	}
	r.add(s, cmp.Or(strings.TrimSpace(quote), "Stack dump"))
	r.OfCompiler, r.NeedsAssertions = true, r.NeedsAssertions || strings.HasPrefix(f.Message, "Assertion")
}

func tellingLines(log string) string {
	lines := tellingLine.FindAllString(log, 20)
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "Pass Manager") }), "\n")
}

// named returns the innermost frames that have names.
func (s crashSymptom) named() (names []string) {
	const deepest = 12
	for _, frame := range s.Frames {
		if frame.Name != "" && len(names) < deepest {
			names = append(names, frame.Name)
		}
	}
	return names
}

func (s crashSymptom) fits(seen Seen) bool {
	if failure.Kind(seen.Kind) != failure.CompilerCrash {
		// A later release may have made a diagnostic of a fatal error.
		return failure.Kind(seen.Kind) == failure.CompilerError && s.Message != "" && saysTheSame(s.Message, seen.Message)
	}
	pass := cmp.Or(seen.CrashedIn, seen.Pass)
	samePass, otherPass := s.Pass != "" && isPass(s.Pass, pass), s.Pass != "" && pass != "" && !isPass(s.Pass, pass)
	ours := slices.DeleteFunc(slices.Clone(seen.Frames), func(frame string) bool { return strings.Contains(frame, "+0x") })
	ours = ours[:min(len(ours), 3)]
	sameFrames := slices.ContainsFunc(ours, func(name string) bool {
		return slices.Contains(s.named(), name) || strings.Contains(s.asserter, name+"(")
	})
	otherFrames := len(ours) > 0 && len(s.named()) > 0 && !sameFrames
	samePlace := (samePass || sameFrames) && !otherPass

	switch {
	case s.Message != "" && seen.Message != "":
		return saysTheSame(s.Message, seen.Message)
	case s.Message != "": // where one build asserts, another goes on to a signal
		return s.asserter != "" && samePlace
	case seen.Message != "" && s.Signal != "" && s.Signal != "SIGABRT":
		return strings.HasPrefix(seen.Message, "Assertion") && samePlace
	}
	return !otherPass && (!otherFrames || samePass && len(ours) < 2)
}

var notInName = regexp.MustCompile(`pass$|[^a-z0-9]`)

// isPass lets "instcombine" be "InstCombinePass".
func isPass(a, b string) bool {
	return notInName.ReplaceAllString(strings.ToLower(a), "") == notInName.ReplaceAllString(strings.ToLower(b), "")
}

var (
	word = regexp.MustCompile(`[A-Za-z_][\w.]*\w|[A-Za-z]`)
	// filler stands for what differs from run to run, or joins the parts of our own messages.
	filler = regexp.MustCompile(`^(ADDRESS|N|SYMBOL|t\d+|ch|glue|failed|in|unreachable)$`)
)

func wordsOf(message string) []string {
	return slices.DeleteFunc(word.FindAllString(message, -1), filler.MatchString)
}

// saysTheSame allows either message to lack words of the other, as one that was cut short does.
func saysTheSame(a, b string) bool {
	shorter, longer := wordsOf(a), wordsOf(b)
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	return len(shorter) > 0 && !slices.ContainsFunc(shorter, func(w string) bool { return !slices.Contains(longer, w) })
}

// A diagnostic is an error after which the compiler ended in good order.
type diagnostic struct{ message string }

func (d diagnostic) fits(seen Seen) bool {
	kind := failure.Kind(seen.Kind)
	return (kind == failure.CompilerError || kind == failure.CompilerCrash) && saysTheSame(d.message, seen.Message)
}

var (
	quotedError = regexp.MustCompile("`([^`\n]*error: [^`\n]*)`.*")
	// compilersError has a place or a tool before it, unlike what a program prints.
	compilersError = regexp.MustCompile(`(?m)^[ \t]*((?:\S*:\d+:\d+|\S*(?:llc|opt|clang)\S*): (?:fatal )?error: .*|(?:fatal )?error: .*)`)
)

func (r *Report) readDiagnostic(text string) {
	line := compilersError.FindStringSubmatch(quotedError.ReplaceAllString(text, "\n$1"))
	if line == nil {
		return
	}
	if f := crash.Read(line[1], 0); f != nil && f.Message != "" {
		r.add(diagnostic{f.Message}, line[1])
		r.OfCompiler = true
	}
}
