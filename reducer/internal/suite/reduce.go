package suite

import (
	"context"
	"time"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/internal/look"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Reduce replaces the case in a folder with its reduction, if that fails in the way of a kind. After an error the folder is as it was.
type Reduce func(ctx context.Context, dir, kind string) error

// reduceAll takes the new failures first, and gives each an equal share of the time that is left.
func reduceAll(ctx context.Context, findings []check.Finding, opts Options, reduce Reduce) {
	var fresh, known []*check.Finding
	for i, f := range findings {
		switch {
		case f.Case == "":
		case f.Known:
			known = append(known, &findings[i])
		default:
			fresh = append(fresh, &findings[i])
		}
	}
	deadline := time.Now().Add(opts.Budget)
	for i, f := range append(fresh, known...) {
		sharing := len(fresh) - i // the known ones get only what the new ones leave
		if f.Known {
			sharing += len(known)
		}
		share, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(sharing))
		err := share.Err()
		if err == nil {
			if opts.Reducing != nil {
				opts.Reducing(i+1, len(fresh)+len(known), f.Case)
			}
			err = reduce(share, f.Case, f.Kind)
		}
		cancel()
		f.Reduced = err == nil
		if err != nil {
			f.Unreduced = look.Plain(prose.Reason(err))
		}
	}
}
