package reducer

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/task"
)

// A Toolchain is a set of compilers that [Search] may try.
type Toolchain = issue.Toolchain

// A Finding is the end of a search.
type Finding struct {
	// Case fails as reported if AsReported is set. Otherwise it is the one that came closest, or nil.
	Case       *Case
	AsReported bool
	// Options are those of the search, with the toolchain that Case was run with.
	Options Options

	// Without AsReported, Markdown says what was tried, Report is that of the closest
	// case, and Causes are the errors that kept others from being judged.
	Markdown string
	Report   *Report
	Causes   []error
}

// Search tries the files and commands of an issue's thread, as the bot packs one, until a case fails
// as the issue reports. Toolchains come newest first. The errors are those of Load, if nothing could be tried.
func Search(ctx context.Context, packedThread []byte, opts Options, toolchains []Toolchain) (Finding, error) {
	t, err := thread.Unpack(packedThread)
	if err == nil && len(t) == 0 {
		err = errors.New("it has no post")
	}
	if err != nil {
		return Finding{}, &InputError{File: "the thread", Message: fmt.Sprintf("is not as the bot packs one: %v", err)}
	}
	if opts.Resolve == nil {
		opts.Resolve = llvm.Lookup
	}
	found, err := issue.Search(ctx, t, issue.Options{
		Toolchains: toolchains, Resolve: opts.Resolve, AnyFailure: opts.Property != "", WriteSDK: WriteSDK,
		AllowPrograms: opts.AllowPrograms || os.Getenv("GPU_REDUCE_UNTRUSTED") != "1",
		Load: func(ctx context.Context, path string) (*cases.Case, error) {
			c, err := Load(ctx, path)
			if err != nil {
				return nil, err
			}
			return c.c, nil
		},
		Replay: func(ctx context.Context, c *cases.Case, t Toolchain) task.Result {
			trying := opts
			trying.Resolve, trying.Checkpoint = t.Resolve, nil
			return trying.driver(nil).Replay(ctx, c)
		},
	})
	if err != nil {
		return Finding{}, err
	}
	opts.Resolve = found.Toolchain.Resolve
	finding := Finding{AsReported: found.AsReported, Options: opts, Markdown: found.Markdown, Report: found.Report, Causes: found.Causes}
	if found.Case != nil {
		finding.Case = &Case{found.Case}
	}
	return finding, nil
}
