package keeper

import (
	"cmp"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// ownFrame returns the index of the innermost frame that is the project's own, or -1.
func (k *Keeper) ownFrame(stack []ir.Location, paths Paths) int {
	return slices.IndexFunc(stack, func(at ir.Location) bool { return k.IsOfTests() && at.Line != 0 && k.Root.Owns(paths.Of(at).File) })
}

// siteOf returns where a party to a finding is, with its file's whole path. In a project,
// that is the nearest line of its own: in the kernel or, failing that, on the host.
func (k *Keeper) siteOf(f *Finding, party *failure.Failure) ir.Location {
	if i := k.ownFrame(party.Stack, f.Paths); i >= 0 {
		return f.Paths.Of(party.Stack[i])
	}
	if k.IsOfTests() && f.Callers != nil && party.Place().Line != 0 {
		callers := f.Callers()
		if i := k.ownFrame(callers, nil); i >= 0 {
			return callers[i]
		}
	}
	return f.Paths.Of(party.Place())
}

// RuleFor returns the rule that gets a launch past a finding. It leaves a library's line alone
// where it can, as another of the project's lines may reach that with a bug of its own.
func (k *Keeper) RuleFor(f Finding) launch.Rule {
	if i := k.ownFrame(f.Stack, f.Paths); i >= 0 {
		return launch.Rule{Kind: string(f.Kind), File: f.Stack[i].File, Line: f.Stack[i].Line}
	}
	return f.Rule()
}

// An Identity is equal for two findings of one bug, in any launch and any instance of a template.
type Identity struct {
	Kind  failure.Kind
	Doubt failure.Doubt
	At    ir.Location // a file and a line, or else a function
}

func identityOf(l *Listed) Identity {
	at := l.Site
	// Which of two writes comes first, or which barrier has fewer threads, depends on the input.
	if l.OtherSite.Line != 0 && l.Other.Access == l.Access && cmp.Or(cmp.Compare(l.OtherSite.File, at.File), cmp.Compare(l.OtherSite.Line, at.Line)) < 0 {
		at = l.OtherSite
	}
	if at.Line == 0 {
		return Identity{l.Kind, l.Doubt, ir.Location{Function: gpu.PlainName(at.Function)}}
	}
	return Identity{l.Kind, l.Doubt, ir.Location{File: at.File, Line: at.Line}}
}
