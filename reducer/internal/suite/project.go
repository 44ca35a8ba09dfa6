package suite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gpu-reduce/gpu-reduce/internal/check"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// findRoot looks for .git itself, as git refuses a checkout that another user owns, which is usual in a container.
func findRoot(given string) (*source.Root, error) {
	if given != "" {
		if info, err := os.Stat(given); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--root: %s is no folder; give the top folder of the project", given)
		}
		return source.NewRoot(given)
	}
	working, err := os.Getwd()
	if err == nil {
		working, err = filepath.EvalSymlinks(working)
	}
	if err != nil {
		return nil, err
	}
	for dir, child := working, ""; dir != child; dir, child = filepath.Dir(dir), dir {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return source.NewRoot(dir)
		}
	}
	return source.NewRoot(working)
}

func readBaseline(ctx context.Context, opts Options) (*check.Baseline, error) {
	_, err := os.Stat(opts.Baseline)
	switch isMissing := errors.Is(err, fs.ErrNotExist); {
	case opts.Baseline == "" && opts.UpdateBaseline:
		return nil, errors.New("--update-baseline needs --baseline FILE")
	case opts.Baseline == "":
		return &check.Baseline{}, nil
	case isMissing && opts.UpdateBaseline:
		return &check.Baseline{}, os.MkdirAll(filepath.Dir(opts.Baseline), 0o777)
	case isMissing:
		return nil, fmt.Errorf("the baseline %s does not exist; add --update-baseline to write it", opts.Baseline)
	}
	text, err := caseio.ReadText(ctx, opts.Baseline)
	if err != nil {
		return nil, err
	}
	return check.ParseBaseline(opts.Baseline, text)
}

// updateBaseline leaves the baseline as it was unless the file can be written.
func updateBaseline(b *check.Baseline, r *check.Result) error {
	updated, added, dropped := b.Updated(r)
	if err := os.WriteFile(r.Baseline, []byte(updated.Text()), 0o666); err != nil {
		return err
	}
	*b = updated
	r.Notes = append(r.Notes, fmt.Sprintf("Wrote the baseline %s: %d added, %d dropped, %d in all.", prose.Code(r.Baseline), added, dropped, len(b.Entries)))
	return nil
}
