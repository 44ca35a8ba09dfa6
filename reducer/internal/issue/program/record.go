package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// patience bounds a build, and a run.
const patience = 3 * time.Minute

// A Machine is where a recipe is carried out.
type Machine struct {
	Dir      string // an empty folder
	Resolve  func(argv []string) ([]string, error)
	WriteSDK func(ctx context.Context, dir string) error
}

// Record builds and runs the program, and returns the paths of the cases that fail. With none and no
// error, every launch has passed. If the first failure is not the wanted one, the program is run on past it.
func (r Recipe) Record(ctx context.Context, m Machine, wanted func(*report.Failure) bool) (paths []string, err error) {
	work := filepath.Join(m.Dir, "work")
	if err := r.build(ctx, m, work); err != nil {
		return nil, err
	}
	first, log, err := r.record(ctx, work, record.Options{Dir: filepath.Join(m.Dir, "first")})
	if err != nil {
		return nil, err
	}
	reproducer := command.FindMLIRReproducer(log)
	switch f := first.Report.Failure; {
	case first.Report.Outcome == report.Pass:
		return nil, nil
	case len(first.Cases) == 0 && reproducer != nil: // Triton's compiler failed before the launch
		file := filepath.Join(m.Dir, command.ReproducerName)
		return []string{file}, os.WriteFile(file, []byte(reproducer.Text), 0o600)
	case len(first.Cases) == 0 && first.ProgramError != nil && first.Unknown == "":
		return nil, fmt.Errorf("the program failed (%w), but no launch did: %s", first.ProgramError, backend.LastLine(log))
	case len(first.Cases) == 0:
		return nil, errors.New(cmp.Or(first.Report.Reason, first.Failure))
	case f == nil || wanted(f):
		return first.Cases, nil
	}
	all, _, err := r.record(ctx, work, record.Options{Dir: filepath.Join(m.Dir, "all"), KeepGoing: true})
	if err != nil {
		return first.Cases, nil
	}
	return append(first.Cases, all.Cases...), nil
}

var errorLine = regexp.MustCompile(`(?m)^.*(\berror\b|undefined reference|cannot find|unable to find).*`)

func (r Recipe) build(ctx context.Context, m Machine, work string) error {
	for name, content := range r.Files {
		file := filepath.Join(work, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)); err != nil {
			return err
		}
	}
	if r.needsSDK {
		if err := m.WriteSDK(ctx, filepath.Join(work, sdkFolder)); err != nil {
			return err
		}
	}
	runner := tool.Runner{Resolve: m.Resolve}
	for _, argv := range r.builds {
		if r.needsRuntime {
			compiler, err := m.Resolve(argv[:1])
			if err != nil {
				return err
			}
			argv = slices.Concat(argv, r.runtimeFlags(filepath.Join(filepath.Dir(compiler[0]), "..", "lib")))
		}
		// Without the variable, hipcc would call any nvcc that it finds.
		result, err := runner.Run(ctx, tool.Request{Argv: argv, Dir: work, Env: []string{"HIP_PLATFORM=amd"}, Timeout: patience})
		if err != nil {
			return err
		}
		log := string(result.Stderr) + string(result.Stdout)
		if result.Exit != 0 && strings.Contains(log, "-lomptarget") {
			return errors.New("this toolchain has no OpenMP runtime for GPUs")
		} else if result.Exit != 0 {
			return fmt.Errorf("the program could not be built: %s", cmp.Or(errorLine.FindString(log), backend.LastLine(log)))
		}
	}
	return nil
}

// record also returns the end of what the program printed to stderr.
func (r Recipe) record(ctx context.Context, work string, opts record.Options) (summary *record.Summary, log string, err error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var output tail
	opts.NoGPU, opts.Stdout, opts.Stderr = true, io.Discard, &output
	summary, err = record.Run(limited, slices.Concat([]string{"env", "-C", work}, r.env, r.run), opts)
	if limited.Err() != nil && (summary == nil || len(summary.Cases) == 0) {
		return nil, "", cmp.Or(ctx.Err(), fmt.Errorf("the program had not ended after %v in the emulator; give it a smaller input", patience))
	}
	return summary, strings.ReplaceAll(string(output), work+"/", ""), err
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4 << 20 // enough for a reproducer
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
