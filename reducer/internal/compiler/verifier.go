package compiler

import (
	"context"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
)

func isVerifier(pass string) bool {
	return slices.Contains([]string{"verify", "VerifierPass", "Module Verifier", "Verify generated machine code"}, pass)
}

// passThatBreaks returns the first pass after which the verifier complains, or "".
func (r *reduction) passThatBreaks(ctx context.Context) string {
	v := r.Best()
	last := v.Command.Last()
	if r.failure.Pass == "" && len(v.Command.Steps()) > 1 { // it was given a broken module
		return ""
	}
	limited := func(passes int, flags ...string) variant.Variant {
		cmd := last.WithLLVMFlags(append(flags, "-opt-bisect-limit="+strconv.Itoa(passes))...)
		return variant.Variant{Command: v.Command.WithLast(cmd), Text: v.Text}
	}
	if toolOf(last) == "opt" {
		log := r.log(ctx, limited(math.MaxInt32-1, "-verify-each"))
		if ran := command.BisectedPasses(log); ran != nil && brokenAfter.MatchString(log) {
			return ran[len(ran)-1]
		}
		return ""
	}
	ran := command.BisectedPasses(r.log(ctx, limited(math.MaxInt32-1)))
	needed := sort.Search(len(ran), func(passes int) bool {
		f, _, _ := r.fail(ctx, limited(passes), r.patience) // what cannot run shows nothing
		return f != nil && r.same(f)
	})
	if needed == 0 {
		return ""
	}
	return ran[needed-1]
}
