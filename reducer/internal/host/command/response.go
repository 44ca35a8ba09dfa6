package command

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	responseWord  = regexp.MustCompile(`(?s)(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s\\"'])+`)
	responsePiece = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.`)
)

// ErrEndlessResponse is the error for a response file that leads back to itself.
var ErrEndlessResponse = errors.New("response files name each other without end")

// WithResponseFiles puts the words of each @FILE in its place, split as LLVM's tools and GCC do.
func (c *Command) WithResponseFiles(read func(name string) ([]byte, error)) (*Command, error) {
	const most = 100 // as one may name itself
	files, steps := 0, c.Steps()
	for n, step := range steps {
		args := slices.Clone(step.Args())
		for i := 0; i < len(args); {
			name, isFile := strings.CutPrefix(args[i], "@")
			if !isFile || name == "" {
				i++
				continue
			}
			files++
			if files > most {
				return nil, ErrEndlessResponse
			}
			text, err := read(name)
			if err != nil {
				return nil, err
			}
			args = slices.Replace(args, i, i+1, responseWords(string(text))...)
		}
		steps[n] = step.WithArgs(args...)
	}
	return Chain(steps...), nil
}

func responseWords(text string) []string {
	words := responseWord.FindAllString(text, -1)
	for i, word := range words {
		words[i] = responsePiece.ReplaceAllStringFunc(word, func(piece string) string {
			if piece[0] != '\\' {
				piece = piece[1 : len(piece)-1]
			}
			return escaped.ReplaceAllString(piece, "$1")
		})
	}
	return words
}
