package keeper

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// An Unjudged counts the launches of a kernel, or else the calls of a function or by a library, whose effect is unknown.
type Unjudged struct {
	Kernel, Call string
	Reason       string // that of the first
	Count        int
}

// Lost is told of a launch whose end is unknown.
func (k *Keeper) Lost(e *Entry, why string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.verdict.Unknown = cmp.Or(k.verdict.Unknown, fmt.Sprintf("%v: %s", e, why))
	k.countUnjudged(Unjudged{Kernel: cmp.Or(gpu.PlainName(e.kernel), e.kernel), Reason: why})
	if !k.IsOfTests() { // a project's folder has only findings
		k.ended(e)
	}
}

// LostCall is told of a call, other than a launch, whose effect is unknown.
func (k *Keeper) LostCall(function, why string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.verdict.Unknown = cmp.Or(k.verdict.Unknown, fmt.Sprintf("the call of %s: %s", prose.Code(function), why))
	k.countUnjudged(Unjudged{Call: function, Reason: why})
}

func (k *Keeper) countUnjudged(u Unjudged) {
	i := slices.IndexFunc(k.verdict.Unjudged, func(old Unjudged) bool { return old.Kernel == u.Kernel && old.Call == u.Call })
	if i < 0 {
		i, k.verdict.Unjudged = len(k.verdict.Unjudged), append(k.verdict.Unjudged, u)
	}
	k.verdict.Unjudged[i].Count++
}

// CannotJudge begins what a test is told when the emulator cannot follow it. Projects match it, so it must stay.
const CannotJudge = "gpu-reduce cannot judge"
