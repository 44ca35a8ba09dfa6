package reducer

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// An Analysis has the limits and the memory accesses of some cases. docs/analyze.md describes it.
type Analysis = report.Analysis

// AnalyzeOptions adjust an analysis. The zero value is the default.
type AnalyzeOptions struct {
	Limits Limits
	// LineBytes is the size of a cache line, a power of two; 0 means 128.
	LineBytes uint64
	// Jobs is how many cores to use; 0 means all. It never changes the result.
	Jobs int
	// Progress, if set, is called now and then, from one goroutine at a time.
	Progress func(Progress)
}

// Analyze measures every kernel of some cases, or of bare .ll and .bc files,
// against the launch limits. It runs each launch in the emulator, and adds up
// the cache lines and bank conflicts of all. It holds one case at a time. If ctx
// ends during a run, the analysis has the counts until then.
func Analyze(ctx context.Context, paths []string, opts AnalyzeOptions) (*Analysis, error) {
	opts.LineBytes = cmp.Or(opts.LineBytes, analysis.DefaultLineBytes)
	if bits.OnesCount64(opts.LineBytes) != 1 {
		return nil, fmt.Errorf("a cache line cannot have %d bytes; give a power of two, such as 32, 64 or 128", opts.LineBytes)
	}
	survey := analysis.NewSurvey(opts.Limits.target, opts.LineBytes)
	for i, path := range paths {
		if i > 0 && ctx.Err() != nil {
			survey.Incomplete = true
			survey.Notef("Stopped before %s.", prose.Code(path))
			break
		}
		if err := opts.add(ctx, survey, path); err != nil {
			if len(paths) > 1 && !strings.HasPrefix(err.Error(), path) {
				err = fmt.Errorf("%s: %w", path, err)
			}
			return nil, err
		}
	}
	findings := report.Findings{Limits: survey.Limits(), Accesses: survey.Accesses(), LineBytes: opts.LineBytes}
	return report.NewAnalysis(findings, !survey.Incomplete, survey.Notes), nil
}

func (o AnalyzeOptions) add(ctx context.Context, survey *analysis.Survey, path string) error {
	c, err := caseio.LoadKernels(ctx, path)
	if err != nil {
		return err
	}
	if c.Launch == nil {
		survey.AddModule(c.Module)
		return nil
	}
	survey.AddLaunch(ctx, prose.Code(path), c.Launch, jobsOrAll(o.Jobs), func(done, total uint64) {
		if o.Progress != nil {
			o.Progress(Progress{Step: "analyze", Blocks: done, TotalBlocks: total})
		}
	})
	return nil
}
