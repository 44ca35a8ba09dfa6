package record

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A keeper numbers the launches of all processes, and decides which are written.
type keeper struct {
	Options

	mu       sync.Mutex
	summary  Summary
	matching int    // launches of Options.Kernel
	standby  *entry // written in case it fails, and to be removed if nothing does
	err      error  // that makes the recording useless
}

// An entry is one launch of the program.
type entry struct {
	number int
	kernel string
	chosen bool           // to be written, however it ends
	launch *launch.Launch // nil if there is no snapshot
	missed error          // why there is none, though it was needed
}

func (e *entry) String() string {
	return fmt.Sprintf("launch %d, of %s", e.number, prose.Code(gpu.SourceName(e.kernel)))
}

func (k *keeper) wantsFailure() bool { return !k.All && k.Kernel == "" && k.Launch == 0 }

// count returns the entry of a new launch, and whether it may be written.
func (k *keeper) count(kernel string) (e *entry, needed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.summary.Launches++
	e = &entry{number: k.summary.Launches, kernel: kernel}
	if k.wantsFailure() {
		return e, len(k.summary.Cases) == 0
	}
	if k.Kernel == "" || gpu.NamesKernel(k.Kernel, kernel) {
		k.matching++
		e.chosen = k.All || k.matching == max(k.Launch, 1)
	}
	return e, e.chosen
}

// starting is told of a launch before it runs. One that is about to run on a
// GPU goes to disk first, as it may take the whole machine down.
func (k *keeper) starting(e *entry) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case e.chosen:
		k.keep(e)
	case k.wantsFailure() && !k.NoGPU && len(k.summary.Cases) == 0:
		k.standby = e
		k.write(k.Dir, e)
	}
}

func (k *keeper) failed(e *entry, how string) { k.ended(e, &k.summary.Failure, how) }

// lost is told of a launch whose end is unknown.
func (k *keeper) lost(e *entry, why string) { k.ended(e, &k.summary.Unknown, why) }

func (k *keeper) ended(e *entry, verdict *string, text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	*verdict = cmp.Or(*verdict, fmt.Sprintf("%v: %s", e, text))
	k.err = cmp.Or(k.err, e.missed)
	if k.wantsFailure() && len(k.summary.Cases) == 0 && e.launch != nil {
		k.keep(e)
	}
}

// abandon notes an error that leaves nothing to record.
func (k *keeper) abandon(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.err = cmp.Or(k.err, err)
}

func (k *keeper) warn(format string, args ...any) {
	if k.Stderr != nil {
		_, _ = fmt.Fprintf(k.Stderr, "gpu-reduce: "+format+"\n", args...)
	}
}

var (
	unsafeInName = regexp.MustCompile(`\W+`)
	launchFolder = regexp.MustCompile(`^\d{6,}-\w*$`)
)

func (k *keeper) keep(e *entry) {
	dir := k.Dir
	if k.All {
		dir = filepath.Join(dir, fmt.Sprintf("%06d-%.60s", e.number, unsafeInName.ReplaceAllString(gpu.SourceName(e.kernel), "_")))
	}
	if e == k.standby && k.err == nil || k.write(dir, e) {
		k.summary.Cases = append(k.summary.Cases, dir)
	}
	k.standby = nil
}

func (k *keeper) write(dir string, e *entry) bool {
	if k.Dir == "" {
		return false
	}
	err := caseio.Write(dir, &cases.Case{Launch: e.launch.Unpinned(), Sources: sourcesOf(e.launch.Module)}, nil)
	k.err = cmp.Or(k.err, err)
	return err == nil
}

func (k *keeper) finish() (*Summary, error) {
	if k.standby != nil {
		k.err = cmp.Or(k.err, caseio.RemoveOutput(k.Dir))
	}
	return &k.summary, k.err
}

// clearOutput removes an earlier recording, so that it is not taken for this one.
func clearOutput(dir string) error {
	entries, _ := os.ReadDir(dir) // RemoveOutput says what is wrong with dir
	for _, entry := range entries {
		if entry.IsDir() && launchFolder.MatchString(entry.Name()) {
			if err := caseio.RemoveOutput(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	if err := caseio.RemoveOutput(dir); err != nil {
		return err
	}
	return caseio.CheckOutput(dir, "") // the user's own files may be left
}
