package reducer_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer"
)

func TestCauseSaysWhyACaseWasNotJudged(t *testing.T) {
	t.Setenv("GPU_REDUCE_UNTRUSTED", "1")
	refused := errors.New("not here")
	opts := reducer.Options{Resolve: func([]string) ([]string, error) { return nil, refused }}
	for command, want := range map[string]error{
		"clang -c a.c":          refused,
		"clang a.c -o a && ./a": reducer.ErrProgramRefused,
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{"command": command, "a.c": "int main() {}\n"} {
			must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))(t)
		}
		for _, do := range []func(context.Context, *reducer.Case, reducer.Options) *reducer.Result{reducer.Replay, reducer.Reduce} {
			r := do(t.Context(), load(t, dir), opts)
			if r.Report.Outcome != reducer.Unknown || !errors.Is(r.Cause(), want) {
				t.Errorf("%s: the outcome is %s and the cause %v, want %v", command, r.Report.Outcome, r.Cause(), want)
			}
		}
	}
}
