package triton

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

func TestScriptsPassTheirCheckers(t *testing.T) {
	bin := filepath.Dir(testenv.Python(t))
	for _, args := range [][]string{{"ruff", "check", "--no-cache"}, {"ruff", "format", "--no-cache", "--diff"}, {"mypy", "--strict", "--cache-dir", t.TempDir()}} {
		if out, err := exec.CommandContext(t.Context(), filepath.Join(bin, args[0]), append(args[1:], ".")...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", args, err, out)
		}
	}
}
