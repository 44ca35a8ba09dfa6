package compiler

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/textcut"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

// reduceText reduces source, MLIR, and IR that we cannot read.
func (r *reduction) reduceText(ctx context.Context) {
	language := command.LanguageOf(r.Best().Command.Input)
	switch {
	case strings.ContainsRune(r.Best().Text, 0):
		r.Notef("The input is not text, so only the command was reduced.")
		r.reduceCommand(ctx)
		return
	case language == command.IR:
		r.Notef("The failure needs the IR as it was written, so it was cut by lines and brackets.")
	case language == command.C:
		r.makeSelfContained(ctx)
	}
	r.byText = true
	r.toleratesWandering(ctx)
	r.reduceCommand(ctx) // first, since fewer flags are often quicker and need less of the input
	all := slices.Concat(textcut.Statements(), textcut.Expressions(), textcut.Qualifiers())
	r.cutText(ctx, textcut.Statements(), all)
	if language == command.C {
		r.cvise(ctx)
	}
	for before := ""; before != r.Best().Text; { // a cut that was refused may hold by now
		before = r.Best().Text
		r.cutText(ctx, all)
	}
	r.reduceCommand(ctx)
}

// cutText repeats each set of passes in turn.
func (r *reduction) cutText(ctx context.Context, rounds ...[]textcut.Pass) {
	best := r.Best()
	stage := r.NewTextStage(textcut.New(best.Text, command.LanguageOf(best.Command.Input)), func(c *textcut.Candidate) (variant.Variant, bool) {
		return variant.Variant{Command: best.Command, Text: c.Text}, true
	})
	for _, passes := range rounds {
		stage.Repeat(ctx, passes...)
	}
}

// cutHeaders cuts preprocessed source by its main file first. Each header is one line
// of that until then, and those that have to stay are opened a level at a time.
func (r *reduction) cutHeaders(ctx context.Context, preprocessed string) {
	cmd := r.Best().Command
	main, headers := textcut.FoldHeaders(preprocessed)
	unfolded := func(c *textcut.Candidate) (variant.Variant, bool) {
		return variant.Variant{Command: cmd, Text: headers.Unfold(c.Text)}, true
	}
	stage := &variant.Stage[*textcut.Candidate]{Session: r.Session, Best: textcut.New(main, command.C), Variant: unfolded}
	if whole, _ := unfolded(stage.Best); !r.Try(ctx, whole) {
		return
	}
	stage.Once(ctx, textcut.Statements()...)
	for ctx.Err() == nil {
		opened := headers.Open(stage.Best.Text)
		if opened == stage.Best.Text {
			return
		}
		stage.Best = textcut.New(opened, command.C)
		stage.Once(ctx, textcut.Headers())
	}
}

var localInclude = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">].*$`)

// makeSelfContained puts the case's headers into the input, where they can be cut
// too. A crash reproducer has them there already, inside conditionals to resolve.
func (r *reduction) makeSelfContained(ctx context.Context) {
	v := r.Best()
	if slices.Contains(v.Command.Args(), "-cc1") && strings.Contains(v.Text, "-frewrite-includes") {
		if text, ok := r.output(ctx, variant.Variant{Command: withAction(v.Command, "-E"), Text: v.Text}); ok {
			r.cutHeaders(ctx, text)
		}
		return
	}
	if textcut.HasLineMarkers(v.Text) {
		r.cutHeaders(ctx, v.Text)
		return
	}
	included := map[string]bool{r.Case.InputName(): true}
	var expand func(text string) string
	expand = func(text string) string {
		return localInclude.ReplaceAllStringFunc(text, func(line string) string {
			header := r.header(localInclude.FindStringSubmatch(line)[1])
			if header == "" {
				return line
			} else if included[header] {
				return ""
			}
			included[header] = true
			return expand(strings.ReplaceAll(string(r.Case.Files[header]), "#pragma once", ""))
		})
	}
	if text := expand(v.Text); text != v.Text {
		r.Try(ctx, variant.Variant{Command: v.Command, Text: text})
	}
}

// header returns the file of the case that an #include names, or "".
func (r *reduction) header(name string) string {
	tail := strings.TrimLeft(path.Clean(name), "./")
	for _, file := range slices.Sorted(maps.Keys(r.Case.Files)) {
		if file == tail || strings.HasSuffix(file, "/"+tail) {
			return file
		}
	}
	return ""
}
