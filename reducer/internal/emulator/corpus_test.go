package emulator_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

type truth struct {
	Kind     failure.Kind
	Line     int
	AlsoLine int `json:"also_line"`
	Access   failure.Access
	Buffer   string
}

// eachCorpusCase runs a subtest for every recorded launch.
func eachCorpusCase(t *testing.T, test func(t *testing.T, dir string, want truth)) {
	files, err := filepath.Glob(testenv.Shared(t, "corpus", "launch", "*", "truth.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		var want truth
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &want)
		}
		if err != nil {
			t.Fatal(err)
		}
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, dir, want) })
	}
}

func run(t testing.TB, l *launch.Launch, opts emulator.Options) *emulator.Result {
	t.Helper()
	result, err := emulator.Run(t.Context(), l, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func truthOf(f *failure.Failure) truth {
	if f == nil {
		return truth{Kind: "none"}
	}
	got := truth{Kind: f.Kind, Line: f.Location().Line, Access: f.Access, Buffer: f.ObjectName}
	if f.Other != nil {
		got.AlsoLine = f.Other.Location().Line
	}
	return got
}

// A recorder follows every thread, and keeps the steps at which one failed.
type recorder struct {
	steps  int
	failed []emulator.Step
}

func (*recorder) Follows(_, _ launch.Dim) bool { return true }

func (r *recorder) Step(s *emulator.Step) error {
	if r.steps++; s.Phase == emulator.Failed {
		r.failed = append(r.failed, *s)
	}
	return nil
}

func TestCorpusGivesItsTruths(t *testing.T) {
	eachCorpusCase(t, func(t *testing.T, dir string, want truth) {
		l, observer := load(t, dir), &recorder{}
		for _, opts := range []emulator.Options{{}, {Observer: observer}} {
			result := run(t, l, opts)
			if got := truthOf(result.Failure()); got != want {
				t.Errorf("with %+v: got %+v, want %+v", opts, got, want)
			}
			if want.Kind == "none" && result.Compared == 0 {
				t.Error("no output was compared")
			}
		}
		if stops := want.Kind != "none" && want.Kind != failure.DataRace; observer.steps == 0 || stops != (len(observer.failed) > 0) {
			t.Errorf("the observer saw %d steps, %d of them failed", observer.steps, len(observer.failed))
		}
	})
}

func TestRebuiltCorpusGivesItsKinds(t *testing.T) {
	eachCorpusCase(t, func(t *testing.T, dir string, want truth) {
		t.Parallel()
		l := load(t, dir)
		recordedFor := l.Module.Triple
		eachBuild(t, []string{"-O0", "-O1", "-O3"}, func(t *testing.T, target, level string) {
			l.Strict = false
			kind, ported := want.Kind, !strings.HasPrefix(recordedFor, target)
			switch name := filepath.Base(dir); {
			case ported && name == "embedding-assert":
				t.Skip("the corpus has no assert for this target")
			case ported && name == "argmax-uninit": // its idle warp shares a 64-lane wave with a busy one
				kind = "none"
			case ported && name == "rmsnorm-misaligned": // which AMD's GPUs allow, so it is only a suspect
				l.Strict = true
			}
			l.Module = clang(t, slices.Concat(gpuFlags[target], []string{level, "-ffp-contract=off", filepath.Join(dir, "kernel.cu")})...)
			if got := truthOf(run(t, l, emulator.Options{Jobs: 2}).Failure()); got.Kind != kind {
				t.Errorf("got %+v, want %s", got, kind)
			}
		})
	})
}

func TestVerdictsThatAreEasyToGetWrong(t *testing.T) {
	files := must(filepath.Glob(testenv.Shared(t, "corpus", "verdicts", "*", "truth.json")))
	for _, file := range files {
		var want truth
		if err := json.Unmarshal(must(os.ReadFile(file)), &want); err != nil {
			t.Fatal(err)
		}
		got := truthOf(run(t, load(t, filepath.Dir(file)), emulator.Options{}).Failure()).Kind
		if got != want.Kind && (want.Kind != "any" || got == "none") {
			t.Errorf("%s: got %s, want %s", file, got, want.Kind)
		}
	}
}
