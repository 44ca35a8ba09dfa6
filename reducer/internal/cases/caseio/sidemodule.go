package caseio

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// findModule returns the one .ll or .bc file that defines a kernel, or nil. If
// the case has preferred files, only the last of them is read.
func findModule(ctx context.Context, f *folder, kernel string, preferred []string, manifest string) (*ir.Module, error) {
	names := slices.DeleteFunc(f.files("."), func(name string) bool { return path.Ext(name) != ".ll" && path.Ext(name) != ".bc" })
	for _, own := range preferred {
		if f.has(own) {
			names = []string{own}
		}
	}
	var module *ir.Module
	var defining []string
	var unread []error
	for _, name := range names {
		if text, isBitcode := strings.CutSuffix(name, ".bc"); isBitcode && slices.Contains(names, text+".ll") {
			continue
		}
		var m *ir.Module
		data, err := f.document(ctx, name, maxModuleBytes)
		if err == nil {
			m, err = parseCheckedModule(ctx, name, data)
		}
		if err != nil {
			unread = append(unread, err)
		} else if k := m.Func(kernel); k != nil && len(k.Blocks) > 0 {
			module, defining = m, append(defining, name)
			continue
		}
		f.forget(name)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(defining) > 1:
		return nil, faultf(manifest, "several files define the kernel (%s); keep only the device IR of the recorded build", prose.List(defining))
	case module == nil && unread != nil:
		return nil, unread[0]
	}
	return module, nil
}
