//go:build linux

package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

const releaseWorkflow = "../.github/workflows/release.yml"

func TestWorkflowsPassActionlint(t *testing.T) {
	actionlint := testenv.Tool(t, "actionlint")
	for _, file := range []string{"../.github/workflows/ci.yml", releaseWorkflow} {
		wantValid(t, file, "contents: read", "contents: reads", func(file string) []string { return []string{actionlint, file} })
	}
}

func TestTheReleaseBuildsEveryImageThatIsDeployed(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct {
			Strategy struct {
				Matrix struct {
					Include []struct{ Image, File, Target string }
				}
			}
		}
	}
	must(t, yaml.Unmarshal(read(t, releaseWorkflow), &workflow))
	built := map[string]bool{}
	for _, build := range workflow.Jobs["images"].Strategy.Matrix.Include {
		built[build.Image] = true
		wantContains(t, string(read(t, "docker/"+build.File+".Dockerfile")), " AS "+build.Target+"\n")
	}
	for _, image := range strings.Fields(run(t, ".", "grep", "-ohE", "gpu-reduce-[a-z-]+", "docker/compose.yaml", "kubernetes/kustomization.yaml")) {
		if !built[image] {
			t.Errorf("%s is deployed, but not built", image)
		}
	}
}

func TestATagMustBeWhatIsPinned(t *testing.T) {
	version := string(regexp.MustCompile(`newTag: ([\d.]+)`).FindSubmatch(read(t, "kubernetes/kustomization.yaml"))[1])
	wantContains(t, string(read(t, releaseWorkflow)), `run: scripts/check-pins "$GITHUB_REF_NAME"`)
	tree := t.TempDir()
	run(t, "..", "cp", "-r", "README.md", "docs", "examples", "deploy", "scripts", tree)
	run(t, tree, "scripts/check-pins", "v"+version)
	if _, err := try(t, tree, "scripts/check-pins", "v1"+version); err == nil {
		t.Error("another tag passes")
	}
	for file, stale := range map[string]string{
		"examples/github/workflows/reduce.yml": "main", "deploy/docker/compose.yaml": "0.9.0",
		"deploy/kubernetes/kustomization.yaml": version + "-rc.1", "docs/installing.md": "1" + version,
	} {
		path := filepath.Join(tree, file)
		text := read(t, path)
		must(t, os.WriteFile(path, []byte(strings.Replace(string(text), version, stale, 1)), 0o600))
		if said, err := try(t, tree, "scripts/check-pins", "v"+version); err == nil || !strings.HasPrefix(said, file+":") {
			t.Errorf("with %s in %s, it ends with %v:\n%s", stale, file, err, said)
		}
		must(t, os.WriteFile(path, text, 0o600))
	}
}
