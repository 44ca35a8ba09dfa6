package testenv

import (
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// Conda returns the path of a program that only conda-forge offers. Not every
// machine has micromamba, so without that the test skips even when strict.
func Conda(t testing.TB, name string) string {
	t.Helper()
	return fromConda(t, "conda", name)
}

// Nvcc returns the path of nvcc 12 or 13, and skips as Conda does. The toolkit's
// other programs lie beside it.
func Nvcc(t testing.TB, major int) string {
	t.Helper()
	path := fromConda(t, "cuda"+strconv.Itoa(major), "nvcc")
	Tool(t, "g++")
	return path
}

// Python returns the path of a Python that has Triton, numpy and pytest, and skips as Conda does.
// Triton needs its folder on PATH, to find ptxas.
func Python(t testing.TB) string {
	t.Helper()
	return fromConda(t, "python", "python")
}

func fromConda(t testing.TB, prefix, name string) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(Root(), ".tools", prefix, "bin", name))
	if err == nil {
		return path
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		t.Skip(name + " comes from conda-forge, and micromamba is not installed")
	}
	missing(t, "tools", name+" is not in .tools/"+prefix+"; scripts/test installs it")
	return ""
}

// FreePorts returns distinct ports of 127.0.0.1, for programs that cannot pick their own.
func FreePorts(t testing.TB, n int) (ports []string) {
	t.Helper()
	for range n {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// BuildCUDA runs nvcc 12 or 13 in a folder. What it builds finds the shared runtime, and links without a driver.
func BuildCUDA(t testing.TB, major int, dir string, args ...string) {
	t.Helper()
	libraries := CUDALibraries(t, major)
	flags := []string{"-ccbin", "g++", "-Wno-deprecated-gpu-targets", "-L" + filepath.Join(libraries, "stubs"), "-Xlinker", "-rpath=" + libraries}
	cmd := exec.CommandContext(t.Context(), Nvcc(t, major), append(flags, args...)...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("nvcc %s: %v\n%s", args, err, output)
	}
}

// CUDALibraries returns the folder of the runtime that comes with nvcc 12 or 13.
func CUDALibraries(t testing.TB, major int) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(filepath.Dir(Nvcc(t, major)), "..", "targets", "*", "lib"))
	if len(found) == 0 {
		t.Fatalf("nvcc %d has no libraries", major)
	}
	return found[0]
}
