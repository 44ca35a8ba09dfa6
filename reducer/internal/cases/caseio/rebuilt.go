package caseio

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// WithKernelFrom returns the same launch of the kernel as one of the modules in a folder defines it.
func WithKernelFrom(ctx context.Context, c *cases.Case, dir string) (*cases.Case, error) {
	if c.Launch == nil {
		return nil, faultf(commandName, "is not a kernel launch, so there is no kernel to replace")
	}
	l := *c.Launch
	var found []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !slices.Contains([]command.Language{command.IR, command.PTX}, command.LanguageOf(name)) {
			return err
		}
		m, err := moduleDefining(ctx, dir, name, l.Kernel)
		if m != nil {
			l.Module, found = m, append(found, name)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, unreadable("the rebuilt modules", err)
	case len(found) == 0:
		return nil, faultf(l.Kernel, "is defined by none of the rebuilt modules; if its name or parameters have changed, record it again")
	case len(found) > 1:
		return nil, faultf(l.Kernel, "is defined by several of the rebuilt modules (%s); build only one", prose.List(found))
	}
	// A fix may have removed a variable.
	l.Globals = slices.DeleteFunc(slices.Clone(l.Globals), func(g launch.Global) bool {
		_, err := launch.FindVariable(l.Module, g.Name)
		return err != nil
	})
	if err := l.Validate(); err != nil {
		return nil, faultf(found[0], "no longer fits the launch (%v); record it again", err)
	}
	return &cases.Case{Launch: &l, Command: c.Command}, nil // the case's sources are the old ones
}

// moduleDefining returns nil for a module that does not define the kernel.
func moduleDefining(ctx context.Context, dir, name, kernel string) (*ir.Module, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := readAll(ctx, name, file, maxModuleBytes)
	if err != nil || path.Ext(name) != ".bc" && !bytes.Contains(data, []byte(kernel)) {
		return nil, err
	}
	m, err := parseCheckedModule(ctx, name, data)
	if err != nil {
		return nil, err
	}
	if f := m.Func(kernel); f == nil || len(f.Blocks) == 0 {
		return nil, nil
	}
	return m, nil
}
