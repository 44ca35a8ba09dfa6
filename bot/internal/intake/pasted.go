package intake

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/markdown"
	"github.com/gpu-reduce/gpu-reduce/internal/thread"
)

var extensions = map[string]string{
	"llvm": ".ll", "ll": ".ll", "mlir": ".mlir", "c": ".c", "cpp": ".cpp", "c++": ".cpp", "cxx": ".cpp", "cc": ".cpp", "python": ".py",
	"cuda": ".cu", "cu": ".cu", "hip": ".hip", "opencl": ".cl", "openclc": ".cl", "cl": ".cl", "hlsl": ".hlsl", "fortran": ".f90",
}

// readPost parts a post's text into prose, pasted files and logs. Only the issue's own quotes count, as a comment's repeat others.
func readPost(body string, isIssue bool) thread.Post {
	document := markdown.Parse(body)
	p := thread.Post{Prose: document.Prose(isIssue)}
	blocks := document.Code()
	if code := unfenced.FindString(document.Prose(false)); code != "" && thread.Sniff(code) != "" {
		p.Prose = strings.Replace(p.Prose, code, "", 1)
		blocks = slices.DeleteFunc(blocks, func(b markdown.Code) bool { return strings.Contains(code, firstLine(b.Text)) && b.Language == "" })
		blocks = append(blocks, markdown.Code{Text: code + "\n"})
	}
	for _, block := range blocks {
		if !strings.Contains(block.Text, "\n") { // a span, whose other uses the prose has
			if thread.Typed(block.Text) != "" {
				p.Logs = append(p.Logs, block.Text)
			}
			continue
		}
		files, log := split(block)
		p.Files = append(p.Files, files...)
		if strings.TrimSpace(log) != "" {
			p.Logs = append(p.Logs, log)
		}
	}
	return p
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}

var (
	// unfenced matches IR or a program that was pasted as if it were prose.
	unfenced = regexp.MustCompile(`(?ms)^(?:; ModuleID|; RUN:|source_filename =|target (?:triple|datalayout) =|[%@][\w.]+ = |define |#include ?[<"]|__global__ )` +
		`.*^(?:\}|declare |attributes #|![\w.]+ = )[^\n]*`)

	shows     = regexp.MustCompile(`^(?:\S.{0,120}?[$#%>❯] ?|[$#%>❯] ?|➜ .*? )?(?:cat|type) +([\w./\\~-]+)\s*$`)
	heredoc   = regexp.MustCompile(`\bcat +(?:> *([\w./~-]+) +<<-? *['"]?(\w+)['"]?|<<-? *['"]?(\w+)['"]? +> *([\w./~-]+))`)
	prompted  = regexp.MustCompile(`^(?:[$❯➜] |(?:\(\S+\) )?\[?[\w.-]+@[\w.-]+[: ].*[$#%] )`)
	remark    = regexp.MustCompile(`^\s*(//|;|/?\*|!)|[;{,]\s*$`)
	fileName  = regexp.MustCompile(`(?i)[\w./-]*\w\.(ll|mir|mlir|c|cc|cpp|cxx|cu|hip|cl|f90|py|h|hpp|cuh)\b`)
	titleLine = regexp.MustCompile(`^(?://+|#|;+|/\*) *(?i:file(?:name)?: *)?([\w./-]+) *(?:\*/)?$`)
)

// A piece is a run of lines in a block.
type piece struct {
	name      string // that the command before it gave it
	text      string
	isCommand bool
	isOutput  bool // it follows a compiler's command, or a line that only a failing tool prints
}

// split parts a block, which may be a terminal's whole transcript, into the files in it and all else.
func split(block markdown.Code) (files []thread.File, log string) {
	pieces := cutAtCommands(block.Text)
	for i, p := range pieces {
		file, isFile := p.asFile(block, i == 0)
		// IR after a command is its output, unless the block is just that command and its input.
		if isFile && p.isOutput && (len(files) > 0 || slices.ContainsFunc(strings.Split(block.Text, "\n"), thread.IsOutput)) {
			isFile = false
		}
		if isFile {
			files = append(files, file)
		} else {
			log += p.text
		}
	}
	return files, log
}

func cutAtCommands(text string) []piece {
	pieces := []piece{{}}
	var terminator string // of the here-document that is open
	continued := false
	for line := range strings.Lines(text) {
		last := &pieces[len(pieces)-1]
		bare := strings.TrimSpace(line)
		switch shown, document := shows.FindStringSubmatch(bare), heredoc.FindStringSubmatch(bare); {
		case terminator != "" && strings.TrimPrefix(bare, "> ") == terminator:
			pieces, terminator = append(pieces, piece{isOutput: true}), ""
		case terminator != "":
			last.text += strings.TrimPrefix(line, "> ")
		case continued:
			pieces[len(pieces)-2].text += line
			continued = goesOn(bare)
		case document != nil:
			pieces, terminator = append(pieces, piece{name: document[1] + document[4]}), document[2]+document[3]
		case shown != nil:
			pieces = append(pieces, piece{name: shown[1]})
		case last.endsAt(line):
			pieces = append(pieces, piece{text: line, isCommand: true}, piece{isOutput: true})
			continued = goesOn(bare)
		default:
			last.text += line
		}
	}
	return pieces
}

func goesOn(line string) bool { return strings.HasSuffix(line, `\`) || strings.HasSuffix(line, " ^") }

// endsAt reports whether a line is a command or a tool's complaint, and no remark inside source.
func (p *piece) endsAt(line string) bool {
	if !prompted.MatchString(line) && !thread.IsOutput(line) && (thread.Typed(line) == "" || remark.MatchString(line)) {
		return false
	}
	inComment := strings.LastIndex(p.text, "/*") > strings.LastIndex(p.text, "*/") || strings.Count(p.text, `"""`)%2 == 1
	isRemark := !p.isOutput && (strings.HasPrefix(strings.TrimSpace(line), "#") && strings.Contains(line, "python") || strings.Contains(line, "RUN:"))
	return !inComment && !isRemark
}

func (p piece) asFile(block markdown.Code, isFirst bool) (file thread.File, isFile bool) {
	if p.isCommand {
		return file, false
	}
	file = thread.File{Name: path.Base(strings.ReplaceAll(p.name, `\`, "/")), Content: []byte(p.text)}
	if p.name != "" {
		return file, true
	}
	extension, declared := thread.Sniff(p.text), extensions[block.Language]
	looksLikeC := thread.FamilyOf(declared) == thread.Source && strings.ContainsAny(p.text, ";}") && isFirst
	if looksLikeC && (extension == "" || extension == ".cpp") {
		extension = declared
	}
	named := fileName.FindAllString(block.Caption, 2)
	if title := titleLine.FindStringSubmatch(firstLine(p.text)); title != nil {
		named = fileName.FindAllString(title[1], 1)
	}
	if len(named) == 1 && isFirst && fitsName(named[0], extension, declared, p.text) {
		file.Name = path.Base(named[0])
		return file, true
	}
	file.Name, file.Unnamed = "input"+extension, true
	return file, extension != ""
}

var header = regexp.MustCompile(`(?i)\.(h|hpp|cuh)$`)

// fitsName keeps a caption such as "Compiling a.cu gives:" from naming what follows.
func fitsName(name, sniffed, declared, text string) bool {
	family := thread.FamilyOf(cmp.Or(sniffed, declared))
	if header.MatchString(name) {
		return family == thread.Source && !strings.Contains(text, " main(")
	}
	return family == thread.FamilyOf(name) && (sniffed != "" || family == thread.Python && strings.Contains(text, "def "))
}
