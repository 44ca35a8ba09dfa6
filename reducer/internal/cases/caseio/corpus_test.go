package caseio

import (
	"path/filepath"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

func TestEveryLaunchOfTheCorpusRoundTrips(t *testing.T) {
	manifests, err := filepath.Glob(testenv.Shared(t, "corpus", "launch", "*", "launch.json"))
	if err != nil || len(manifests) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, manifest := range manifests {
		dir := filepath.Dir(manifest)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			c := wantRoundTrips(t, dir)
			if len(c.Sources["kernel.cu"]) == 0 {
				t.Error("kernel.cu is not among the sources")
			}
		})
	}
}

func TestEveryCommandOfTheCorpusRoundTrips(t *testing.T) {
	for _, kind := range []string{"crash", "miscompile", "program"} {
		dirs, _ := filepath.Glob(testenv.Shared(t, "corpus", kind, "*", "command"))
		scripts, _ := filepath.Glob(testenv.Shared(t, "corpus", kind, "*", "*.sh"))
		if len(dirs) == 0 {
			t.Errorf("no cases in %s", kind)
		}
		for _, file := range append(dirs, scripts...) {
			c := wantCommandRoundTrips(t, filepath.Dir(file))
			if (c.Launch != nil) != (kind == "miscompile") || c.Command.IsProgram() != (kind == "program") {
				t.Errorf("%s is read as another kind of case", file)
			}
		}
	}
}
