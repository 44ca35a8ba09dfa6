package suite

import (
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/keeper"
)

// addNotes says what the lists leave out, and what the reader can do about it.
func addNotes(r *check.Result, v *keeper.Verdict) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
		}
	}
	note(v.MoreFailures, "There are more findings than the %d that are listed. Fix these, or add them to a baseline, to see the next.", len(v.Failures))
	note(v.MoreSuspects, "There are more suspects than the %d that are listed.", len(v.Suspects))
	note(slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Line == 0 && f.Launches > 0 }),
		"Build with `-lineinfo` to get the lines of kernels. Without them, findings of one kind in one function count as one.")
	note(slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Line == 0 && f.Calls > 0 }),
		"Build with `-g` to get the lines of the host's calls.")
	note(isAllOutside(r.Findings),
		"No finding lies in the root, so paths and fingerprints may not be the project's. If its sources are elsewhere, give their top folder as `--root`.")
	note(len(r.Unjudged) > 0 && r.ExitStatus != 0 && !r.Interrupted,
		"What is not judged gives its test an error, which may be why the command failed. "+
			"To have ctest skip such a test, set its `SKIP_REGULAR_EXPRESSION` to `%s`.", keeper.CannotJudge)
	note(r.Launches == 0 && len(r.Unjudged) == 0 && !r.Interrupted,
		"Launches are seen in programs of CUDA, HIP and OpenMP that are not linked with `-static`, and in Triton unless `TRITON_INTERPRET` is set. "+
			"The command must pass its environment on, and may add to `PYTHONPATH` and `LD_PRELOAD` but not replace them.")
}

// isAllOutside is true of a run from a build folder beside the project, which is then taken for the root.
func isAllOutside(findings []check.Finding) bool {
	return slices.ContainsFunc(findings, func(f check.Finding) bool { return f.File != "" }) &&
		!slices.ContainsFunc(findings, func(f check.Finding) bool { return f.InRoot })
}
