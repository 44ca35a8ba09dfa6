// Package caseio turns every form of input into one Case, and a Case into a
// folder or a zip. docs/cases.md describes the forms and their limits.
//
// Input is untrusted. Every file is reached through a folder (folder.go), which
// confines names to the case and remembers what was read; that list is what
// Pack writes.
package caseio

import (
	"context"
	"os"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// Load reads the case at path: a folder, the JSON file inside one, or an
// archive. The module has passed Check and the launch Validate. The error is
// an *InputError, a *ToolError or the context's. Words, if any, are the command
// for a case without a launch, which may then be a bare input file.
func Load(ctx context.Context, path string, words ...string) (*cases.Case, error) {
	return Choice{Words: words}.Load(ctx, path)
}

// ReadModule reads one file of IR, as text or bitcode, gzipped or not. It does
// not run the module's Check.
func ReadModule(ctx context.Context, path string) (*ir.Module, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	data, err := readAll(ctx, path, file, maxModuleBytes)
	if err != nil {
		return nil, err
	}
	return parseModule(ctx, path, data)
}

// ReadText reads a small file that a user has written.
func ReadText(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	data, err := readAll(ctx, path, file, maxManifestBytes)
	return string(decodeText(data)), err
}
