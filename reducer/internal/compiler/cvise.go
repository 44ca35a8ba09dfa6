package compiler

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// cviseTest is C-Vise's interestingness test. It only asks us, through a pair of
// named pipes, so its candidates get our signature, our caps and our cache.
const cviseTest = `#!/bin/sh
mkfifo verdict && exec 3<>verdict && pwd >%s && read -r answer <&3 && [ "$answer" = yes ]
`

// cvisePasses are those that need a parser. The others would repeat what textcut has done.
var cvisePasses = strings.Fields(`remove-namespace aggregate-to-scalar template-arg-to-int template-non-type-arg-to-int reduce-class-template-param
	remove-trivial-base-template class-template-to-class instantiate-template-param remove-base-class replace-derived-class replace-simple-typedef
	replace-dependent-typedef simple-inliner callexpr-to-value simplify-callexpr return-void simplify-if simplify-struct remove-unused-field
	empty-struct-to-int reduce-pointer-level reduce-array-size remove-unused-function remove-unused-var remove-unused-enum-member`)

// cvise has C-Vise make the cuts that take a knowledge of C++.
func (r *reduction) cvise(ctx context.Context) {
	err := r.runCVise(ctx)
	if _, missing := errors.AsType[*tool.MissingError](err); missing {
		r.Notef("C-Vise is not installed, so the source was cut only by lines and brackets. With `cvise` on PATH the result may be smaller.")
	} else if err != nil && ctx.Err() == nil {
		r.Notef("C-Vise did not run, so the source was cut only by lines and brackets: %s", prose.Quote(err.Error(), 300))
	}
}

func (r *reduction) runCVise(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "gpu-reduce-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	pipe, script := filepath.Join(dir, "requests"), filepath.Join(dir, "test.sh")
	if err := errors.Join(makePipe(pipe), os.WriteFile(script, fmt.Appendf(nil, cviseTest, command.Join([]string{pipe})), 0o700)); err != nil {
		return err
	}
	requests, err := os.OpenFile(pipe, os.O_RDWR, 0) // for writing too, or it would end with the first request
	if err != nil {
		return err
	}
	best := r.Best()
	name := "input.cpp" // clang_delta goes by the extension, and knows neither .hip nor .cu
	if path.Ext(best.Command.Input) == ".c" {
		name = "input.c"
	}
	var passes []string
	for _, pass := range cvisePasses {
		passes = append(passes, fmt.Sprintf(`{"pass": "clang", "arg": %q}`, pass))
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		for lines := bufio.NewScanner(requests); lines.Scan(); {
			r.answer(ctx, best.Command, lines.Text(), name)
		}
	}()
	result, err := r.Runner.Run(ctx, tool.Request{
		Argv:    []string{"cvise", "--n=1", "--tidy", "--skip-key-off", "--shaddap", "--pass-group-file=passes.json", script, name},
		Files:   map[string][]byte{name: []byte(best.Text), "passes.json": fmt.Appendf(nil, `{"first": [], "main": [%s], "last": []}`, strings.Join(passes, ", "))},
		Collect: []string{name}, Timeout: time.Hour, Output: 16 << 20,
	})
	_ = requests.Close()
	<-served
	if err != nil {
		return err
	} else if !result.OK() {
		return fmt.Errorf("exit status %d: %s", result.Exit, result.Stderr[max(len(result.Stderr)-200, 0):])
	}
	if text := string(result.Files[name]); len(text) < len(best.Text) {
		r.Try(ctx, variant.Variant{Command: best.Command, Text: text})
	}
	return nil
}

// answer judges the candidate in one of C-Vise's folders, which may be gone already.
func (r *reduction) answer(ctx context.Context, cmd *command.Command, dir, name string) {
	verdict := "no\n"
	if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil && r.Explore(ctx, variant.Variant{Command: cmd, Text: string(text)}) {
		verdict = "yes\n"
	}
	if pipe, err := os.OpenFile(filepath.Join(dir, "verdict"), os.O_RDWR, 0); err == nil {
		_, _ = pipe.WriteString(verdict)
		_ = pipe.Close()
	}
}
