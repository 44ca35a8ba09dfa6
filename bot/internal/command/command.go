// Package command reads the /reduce line of a comment.
package command

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/markdown"
	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

const word = "/reduce"

// Verb is what a command asks for.
type Verb string

// The verbs. Reduce is not written out.
const (
	Reduce Verb = ""
	Cancel Verb = "cancel"
	Help   Verb = "help"
	Bisect Verb = "bisect"
	Verify Verb = "verify"
)

var (
	verbs = []string{string(Cancel), string(Help), string(Bisect), string(Verify)}
	// synonyms must not pass for chatter, or they would start a reduction.
	synonyms = map[string]Verb{
		"stop": Cancel, "abort": Cancel, "kill": Cancel, "?": Help, "usage": Help, "status": Help, "check": Verify, "test": Verify,
	}
)

// A Command is one /reduce line.
type Command struct {
	Verb    Verb
	Options Options
	Commit  string // after verify: the start of a commit id
	Issues  []int  // after verify: the issues whose cases to replay
	// Mistake is set if the line cannot be carried out. The rest is then incomplete.
	Mistake *Mistake
}

// A Mistake is the first fault of a line.
type Mistake struct {
	Problem string // in our words only
	Meant   string // the nearest valid line; it holds the writer's text
}

// Find returns the first command in a comment, or nil. One in a quote, a list,
// code or an HTML comment is only mentioned.
func Find(comment string) *Command {
	if !strings.Contains(comment, "/") {
		return nil
	}
	for _, line := range markdown.Parse(comment).ProseLines() {
		if !strings.HasPrefix(line, "/") {
			continue
		}
		words := split(line)
		if first := strings.ToLower(words[0]); first == word || isSlip(first) {
			p := parser{rest: words[1:], meant: []string{word}}
			if first != word {
				p.fault("the command is spelled reduce")
			}
			return p.parse()
		}
	}
	return nil
}

// isSlip is strict, since other bots have commands too, and paths begin with a slash.
func isSlip(first string) bool {
	_, edits := Nearest(first, []string{word})
	swapped := edits == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(first))), slices.Sorted(slices.Values([]byte(word))))
	return (edits == 1 || swapped) && !strings.Contains(first[1:], "/")
}

var (
	// Phones and word processors curl quotes and join dashes.
	typography = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "—", "--", "–", "--", "\u00a0", " ")
	link       = regexp.MustCompile(`!?\[[^\]]*\]\([^)]*\)|<?https?://\S+|<!--.*?(-->|$)`)
	token      = regexp.MustCompile("(?:\"[^\"]*\"|'[^']*'|`[^`]*`|\\S)+")
	commitID   = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
	issueRef   = regexp.MustCompile(`^#[1-9]\d{0,8}$`)
)

// split leaves out links, which are inputs and not arguments.
func split(line string) []string {
	return token.FindAllString(link.ReplaceAllString(typography.Replace(line), " "), -1)
}

func unquote(value string) string {
	if len(value) >= 2 && value[0] == value[len(value)-1] && strings.ContainsRune("\"'`", rune(value[0])) {
		return value[1 : len(value)-1]
	}
	return value
}

type parser struct {
	command Command
	rest    []string
	meant   []string
	problem string
}

func (p *parser) fault(problem string) { p.problem = cmp.Or(p.problem, problem) }

func (p *parser) take() (next string) {
	if len(p.rest) > 0 {
		next, p.rest = p.rest[0], p.rest[1:]
	}
	return next
}

func (p *parser) parse() *Command {
	p.verb()
	// Once a sentence has begun, "keep" is a word like any other.
	for inSentence := false; len(p.rest) > 0 && !p.atCompiler(); {
		next := p.take()
		if next == "--" { // a dash in a sentence
			break
		}
		inSentence = !p.operand(next) && !p.option(next, inSentence) || inSentence
	}
	if p.problem != "" {
		p.command.Mistake = &Mistake{p.problem, strings.Join(p.meant, " ")}
	}
	return &p.command
}

// atCompiler reports whether the rest of the line is a compiler's command, whose flags are not ours.
func (p *parser) atCompiler() bool {
	const enough = 4
	rest := strings.Trim(strings.Join(p.rest[:min(len(p.rest), enough)], " "), "`")
	first, _, _ := strings.Cut(rest, " ")
	return first != "" && !strings.Contains(first, "=") && thread.Typed(rest) == rest
}

func (p *parser) verb() {
	if len(p.rest) == 0 {
		return
	}
	written := strings.ToLower(strings.Trim(p.rest[0], "-.,!"))
	verb, edits := Nearest(written, verbs)
	if synonym, ok := synonyms[written]; ok {
		verb, edits = string(synonym), 1
	}
	if !isNear(written, verb, edits) {
		return
	}
	if edits > 0 {
		p.fault("there is no such subcommand")
	}
	p.take()
	p.command.Verb, p.meant = Verb(verb), append(p.meant, verb)
}

// isNear keeps "here" from being taken for "help".
func isNear(written, valid string, edits int) bool {
	sameLetters := slices.Equal(slices.Sorted(slices.Values([]byte(written))), slices.Sorted(slices.Values([]byte(valid))))
	return edits <= 1 || edits == 2 && (len(valid) > 4 || sameLetters)
}

// operand reads what may follow verify.
func (p *parser) operand(next string) bool {
	next = strings.ToLower(unquote(strings.TrimRight(next, ".,")))
	switch {
	case p.command.Verb != Verify:
		return false
	case commitID.MatchString(next):
		p.command.Commit = next
	case issueRef.MatchString(next):
		number, _ := strconv.Atoi(next[1:])
		p.command.Issues = append(p.command.Issues, number)
	default:
		return false
	}
	p.meant = append(p.meant, next)
	return true
}

// option reads "keep=site", "--keep=site", "--keep site" or "keep site".
func (p *parser) option(next string, inSentence bool) bool {
	written, value, hasValue := strings.Cut(next, "=")
	dashed := strings.HasPrefix(written, "-") && strings.Trim(written, "-") != ""
	written = strings.ToLower(strings.TrimRight(strings.TrimLeft(written, "-"), ":"))
	name, edits := Nearest(written, OptionNames)
	if !dashed && !hasValue && (inSentence || !isNear(written, name, edits)) {
		return false
	}
	if edits > 0 {
		p.fault("the options are " + strings.Join(OptionNames, ", "))
	}
	if !hasValue {
		if value = p.take(); value == "=" {
			value = p.take()
		}
	}
	if !isNear(written, name, edits) {
		return true
	}
	if value = unquote(value); name != "property" {
		value = strings.TrimRight(value, ",.")
	}
	if err := p.command.Options.Set(name, value); err != nil {
		p.fault(err.Error())
		value = repair(name, value)
	}
	if !p.command.Verb.takes(name) {
		p.fault(string(p.command.Verb) + " does not take " + name)
		return true
	}
	if strings.Contains(value, " ") {
		value = `"` + value + `"`
	}
	p.meant = append(p.meant, name+"="+value)
	return true
}

func (v Verb) takes(option string) bool {
	return v == Reduce || option == "budget" && (v == Bisect || v == Verify)
}
