//go:build linux

package deploy

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func try(t *testing.T, dir string, argv ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	output, err := try(t, dir, argv...)
	if err != nil {
		t.Fatalf("%q: %v\n%s", argv, err, output)
	}
	return output
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// wantValid runs a checker on a file, and then on a spoilt copy, to see that it does check.
func wantValid(t *testing.T, file, good, bad string, checker func(file string) []string) {
	t.Helper()
	if output := run(t, ".", checker(file)...); output != "" {
		t.Errorf("%s:\n%s", file, output)
	}
	spoilt := filepath.Join(t.TempDir(), filepath.Base(file))
	must(t, os.WriteFile(spoilt, []byte(strings.Replace(string(read(t, file)), good, bad, 1)), 0o644))
	if output, _ := try(t, ".", checker(spoilt)...); output == "" {
		t.Errorf("%s also passes with %q for %q", file, bad, good)
	}
}

func TestDockerfiles(t *testing.T) {
	check := testenv.Unpacked(t, "dockerfile-check")
	for _, file := range []string{"docker/server.Dockerfile", "docker/runner.Dockerfile"} {
		wantValid(t, file, "--from=", "--form=", func(file string) []string { return []string{check, file} })
	}
}

func TestCompose(t *testing.T) {
	compose := testenv.Conda(t, "docker-compose")
	for _, name := range []string{"REDIS_PASSWORD", "GPU_REDUCE_APP_ID", "GPU_REDUCE_WEBHOOK_SECRET", "GPU_REDUCE_PUBLIC_URL"} {
		t.Setenv(name, "1")
	}
	wantValid(t, "docker/compose.yaml", "read_only", "readonly", func(file string) []string { return []string{compose, "-f", file, "config", "--quiet"} })
}

func TestSystemdUnits(t *testing.T) {
	analyze := testenv.Tool(t, "systemd-analyze")
	for _, unit := range []string{"gpu-reduce-server.service", "gpu-reduce-runner@.service"} {
		// The checker wants the program to exist.
		file := filepath.Join(t.TempDir(), unit)
		must(t, os.WriteFile(file, []byte(strings.ReplaceAll(string(read(t, "systemd/"+unit)), "/usr/bin/gpu-reduce", "/bin/true")), 0o644))
		wantValid(t, file, "KillMode=mixed", "KillMode=mix", func(file string) []string { return []string{analyze, "verify", "--man=no", file} })
	}
}

type object = map[string]any

// forbidUnknownFields makes a schema as strict as the API server.
func forbidUnknownFields(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			forbidUnknownFields(item)
		}
	case object:
		for _, value := range node {
			forbidUnknownFields(value)
		}
		if node["type"] == "object" && node["properties"] != nil && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
	}
}

// writeSchemas turns the descriptions that Kubernetes and KEDA publish into one file for each kind.
func writeSchemas(t *testing.T) string {
	dir := t.TempDir()
	write := func(kind string, schema object) {
		forbidUnknownFields(schema)
		encoded, err := json.Marshal(schema)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, strings.ToLower(kind)+".json"), encoded, 0o600))
	}
	for kind, group := range map[string]string{"Namespace": "core", "Service": "core", "Ingress": "networking", "Deployment": "apps", "StatefulSet": "apps", "NetworkPolicy": "networking"} {
		var api object
		must(t, json.Unmarshal(read(t, testenv.Unpacked(t, "schemas/"+group+".json")), &api))
		write(kind, object{"$ref": "#/components/schemas/io.k8s.api." + group + ".v1." + kind, "components": api["components"]})
	}
	var keda struct {
		Spec struct {
			Versions []struct{ Schema map[string]object }
		}
	}
	must(t, yaml.Unmarshal(read(t, testenv.Unpacked(t, "schemas/keda.yaml")), &keda))
	write("ScaledObject", keda.Spec.Versions[0].Schema["openAPIV3Schema"])
	return dir
}

func TestKubernetesManifests(t *testing.T) {
	kubeconform, schemas := testenv.Unpacked(t, "kubeconform"), writeSchemas(t)
	var kustomization struct{ Resources []string }
	must(t, yaml.Unmarshal(read(t, "kubernetes/kustomization.yaml"), &kustomization))
	if files, _ := filepath.Glob("kubernetes/*.yaml"); len(files) != len(kustomization.Resources)+1 {
		t.Errorf("kustomization.yaml lists %q of %q", kustomization.Resources, files)
	}
	for _, file := range kustomization.Resources {
		field := cmp.Or(map[string]string{"namespace.yaml": "labels", "ingress.yaml": "paths"}[file], "volumeMounts")
		wantValid(t, "kubernetes/"+file, field, strings.TrimSuffix(field, "s"), func(file string) []string {
			return []string{kubeconform, "-strict", "-schema-location", schemas + "/{{.ResourceKind}}.json", file}
		})
	}
}
