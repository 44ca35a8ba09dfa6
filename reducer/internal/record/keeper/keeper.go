// Package keeper numbers the launches of all processes of a recording, decides
// which are saved, and holds the verdict.
package keeper

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases/caseio"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// A Choice says which launches to save, as record.Options does.
type Choice struct {
	Dir    string // or "" to save none
	All    bool
	Kernel string
	Launch int
	OnGPU  bool
	// From is the launch that failed on a GPU in an earlier run, or 0. Those before it are not saved.
	From int

	Strict, KeepGoing bool
	Ignore            []launch.Rule
	Project
}

// A Project is given when the program is its tests.
type Project struct {
	Root *source.Root // or nil
	// KnownFindings is how many findings are listed on top of MaxFindings.
	KnownFindings int
}

// IsOfTests reports whether the recording is of a project's tests.
func (p Project) IsOfTests() bool { return p.Root != nil }

// A Verdict is what became of the launches.
type Verdict struct {
	Launches int
	Cases    []string
	// Failure describes the first launch that failed, and Finding is its report.
	Failure string
	Finding *report.Report
	// Likely says that this is only a suspect, of a program that failed by itself.
	Likely bool
	// Failures are the emulator's, and more than one only with KeepGoing.
	Failures, Suspects []*Listed
	// MoreFailures and MoreSuspects say that a list had no room for all.
	MoreFailures, MoreSuspects bool
	// Unknown names the first thing that could not be judged, and says why.
	Unknown string
	// Unjudged has all such things.
	Unjudged []Unjudged
	// Doubts are the first few things that neither failed a launch nor let the run pass.
	Doubts []string
}

// A Keeper may be used by several goroutines.
type Keeper struct {
	Choice
	Warnings io.Writer      // or nil
	Progress func(Progress) // or nil

	mu        sync.Mutex
	verdict   Verdict
	matching  int      // launches of Choice.Kernel
	standby   *Entry   // written in case it fails, and to be removed if nothing does
	err       error    // that makes the recording useless
	likeliest *Finding // of the suspects
	copied    uint64   // bytes of the launches that were saved in case they fail
	unseen    error    // why there may be launches that we miss
}

// An Entry is one launch of the program.
type Entry struct {
	Chosen bool           // to be written, however it ends
	Launch *launch.Launch // nil if there is no snapshot
	Missed error          // why there is none, though it was needed

	number int
	kernel string
}

// Number counts the launch among those of the recording, from 1.
func (e *Entry) Number() int { return e.number }

func (e *Entry) String() string {
	return fmt.Sprintf("launch %d, of %s", e.number, prose.Code(gpu.SourceName(e.kernel)))
}

// Progress says that Blocks of a launch's TotalBlocks have run. Launch counts from 1.
type Progress struct {
	Launch              int
	Kernel              string
	Blocks, TotalBlocks uint64
}

// ProgressOf returns what the emulator tells of a launch's blocks, or nil.
func (k *Keeper) ProgressOf(e *Entry) func(done, total uint64) {
	if k.Progress == nil {
		return nil
	}
	kernel := gpu.SourceName(e.kernel)
	return func(done, total uint64) { k.Progress(Progress{e.number, kernel, done, total}) }
}

func (k *Keeper) wantsFailure() bool { return !k.All && k.Kernel == "" && k.Launch == 0 }

// Count returns the entry of a new launch, and whether it may be written.
func (k *Keeper) Count(kernel string) (e *Entry, needed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.verdict.Launches++
	e = &Entry{number: k.verdict.Launches, kernel: kernel}
	if k.wantsFailure() {
		return e, len(k.verdict.Cases) == 0 && e.number >= k.From
	}
	if k.Kernel == "" || gpu.NamesKernel(k.Kernel, kernel) {
		k.matching++
		e.Chosen = k.All || k.matching == max(k.Launch, 1)
	}
	return e, e.Chosen
}

// Starting is told of a launch before it runs. One that is about to run on a
// GPU goes to disk first, as it may take the whole machine down.
func (k *Keeper) Starting(e *Entry) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case e.Chosen:
		k.keep(e)
	case k.wantsFailure() && k.OnGPU && len(k.verdict.Cases) == 0:
		k.standby = e
		k.write(k.Dir, &cases.Case{Launch: e.Launch})
	}
}

// Failed is told of a launch that failed on a GPU.
func (k *Keeper) Failed(e *Entry, how string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.verdict.Failure == "" {
		k.verdict.Failure, k.verdict.Finding = fmt.Sprintf("%v: %s", e, how), report.New(report.Fail)
		k.verdict.Finding.Failure = &report.Failure{Kind: string(failure.DeviceFault), Signature: how, Title: k.verdict.Failure, Message: how}
	}
	k.ended(e)
}

func (k *Keeper) ended(e *Entry) {
	k.err = cmp.Or(k.err, e.Missed)
	if e.number < k.From {
		k.err = cmp.Or[error](k.err, &UnsavedError{e.number})
	}
	if k.wantsFailure() && len(k.verdict.Cases) == 0 && e.Launch != nil {
		k.keep(e)
	}
}

// Abandon notes an error that leaves nothing to record.
func (k *Keeper) Abandon(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.err = cmp.Or(k.err, err)
}

// Unseen notes why some launches may be missed. It is the recording's error if none is seen.
func (k *Keeper) Unseen(err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.unseen = cmp.Or(k.unseen, err)
}

// Doubt warns of something that keeps the run from passing, and lets it go on.
func (k *Keeper) Doubt(format string, args ...any) {
	const maxDoubts = 20
	text := fmt.Sprintf(format, args...)
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.verdict.Doubts) == maxDoubts || slices.Contains(k.verdict.Doubts, text) {
		return
	}
	k.verdict.Doubts = append(k.verdict.Doubts, text)
	if k.Warnings != nil {
		_, _ = fmt.Fprintln(k.Warnings, "gpu-reduce:", text)
	}
}

var (
	unsafeInName = regexp.MustCompile(`\W+`)
	launchFolder = regexp.MustCompile(`^\d{6,}-\w*$`)
)

func (k *Keeper) keep(e *Entry) {
	dir := k.Dir
	if k.All {
		dir = filepath.Join(dir, fmt.Sprintf("%06d-%.60s", e.number, unsafeInName.ReplaceAllString(gpu.SourceName(e.kernel), "_")))
	}
	if e == k.standby && k.err == nil || k.write(dir, &cases.Case{Launch: e.Launch}) {
		k.verdict.Cases = append(k.verdict.Cases, dir)
	}
	k.standby = nil
}

func (k *Keeper) write(dir string, c *cases.Case) bool {
	if k.Dir == "" {
		return false
	}
	c = &cases.Case{Launch: c.Launch, History: c.History, Sources: SourcesOf(c)}
	if c.Launch != nil {
		c.Launch = c.Launch.Unpinned()
	}
	err := caseio.Write(dir, c, nil)
	k.err = cmp.Or(k.err, err)
	return err == nil
}

// Finish sums up, once every process has ended.
func (k *Keeper) Finish() (Verdict, error) {
	if k.verdict.Launches == 0 && k.verdict.Unknown == "" {
		k.err = cmp.Or(k.err, k.unseen)
	}
	if k.standby != nil {
		k.err = cmp.Or(k.err, caseio.RemoveOutput(k.Dir))
	}
	return k.verdict, k.err
}

// ClearOutput removes an earlier recording, so that it is not taken for this one.
func ClearOutput(dir string) error {
	isLaunch := func(entry fs.DirEntry) bool { return entry.IsDir() && launchFolder.MatchString(entry.Name()) }
	if err := caseio.CheckRemovable(dir, isLaunch); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // RemoveOutput says what is wrong with dir
	for _, entry := range entries {
		if isLaunch(entry) {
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
