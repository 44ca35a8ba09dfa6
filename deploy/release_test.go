//go:build linux

package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/internal/testenv"
)

// withoutCheckout returns the start of a command that sees neither the checkout nor the shared test data.
func withoutCheckout(t *testing.T) []string {
	argv := []string{testenv.Tool(t, "bwrap"), "--dev-bind", "/", "/", "--tmpfs", testenv.Root()}
	if shared, err := filepath.EvalSymlinks(filepath.Join(testenv.Root(), "..", "shared")); err == nil {
		argv = append(argv, "--tmpfs", shared)
	}
	return argv
}

// wantRecordsAndReduces runs a binary as a newcomer would: with an empty home, and only the system's programs.
func wantRecordsAndReduces(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "histogram.cu"), read(t, "../examples/histogram.cu"), 0o600))
	testenv.BuildCUDA(t, 12, dir, "-g", "-lineinfo", "histogram.cu", "-o", "histogram")
	installed := append(withoutCheckout(t), "env", "-i", "PATH=/usr/bin:/bin", "HOME="+t.TempDir(), binary)
	run(t, dir, slices.Concat(installed, []string{"record", "--no-gpu", "--", "./histogram"})...)
	wantContains(t, run(t, dir, slices.Concat(installed, []string{"reduce", "recorded"})...), "writes 4 bytes just past the end of `counts`", "4,096 -> 1\n")
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestRelease(t *testing.T) {
	dpkg, dist, root := testenv.Tool(t, "dpkg"), t.TempDir(), t.TempDir()
	// With this machine's settings the build is cached; a release's own would compile every dependency again.
	t.Setenv("GOFLAGS", "-trimpath=false")
	t.Setenv("CGO_ENABLED", strings.TrimSpace(run(t, ".", "go", "env", "CGO_ENABLED")))
	run(t, ".", "../scripts/release", "v1.2.3-rc.1", dist, "linux/"+runtime.GOARCH)
	run(t, dist, "sha256sum", "--check", "SHA256SUMS")
	archive := "gpu-reduce_1.2.3-rc.1_linux_" + runtime.GOARCH // as the Action downloads it
	wantContains(t, run(t, dist, "tar", "-tf", archive+".tar.gz"), archive+"/gpu-reduce\n", "/docs/installing.md")

	deb := "gpu-reduce_1.2.3-rc.1_" + runtime.GOARCH + ".deb"
	must(t, os.MkdirAll(filepath.Join(root, "var/lib/dpkg/updates"), 0o700))
	run(t, dist, dpkg, "--root", root, "--log", os.DevNull, "--force-depends,not-root,bad-path", "--install", deb)
	wantContains(t, run(t, dist, dpkg, "--root", root, "--status", "gpu-reduce"), "install ok installed", "Version: 1.2.3~rc.1")
	binary, share := filepath.Join(root, "usr/bin/gpu-reduce"), filepath.Join(root, "usr/share")
	wantContains(t, run(t, dist, binary, "--version"), "gpu-reduce 1.2.3-rc.1\n")

	t.Run("records and reduces", func(t *testing.T) {
		unpacked := t.TempDir()
		run(t, dist, dpkg, "-x", deb, unpacked)
		wantRecordsAndReduces(t, filepath.Join(unpacked, "usr/bin/gpu-reduce"))
	})
	t.Run("completion", func(t *testing.T) {
		for shell, script := range map[string]string{
			"bash": `. bash-completion/completions/gpu-reduce; COMP_WORDS=(gpu-reduce reduce --bu) COMP_CWORD=2; _gpu_reduce; echo "${COMPREPLY[@]}"`,
			"zsh":  `compadd() { print -- ${(M)@:#$PREFIX*} }; words=(gpu-reduce reduce --bu) CURRENT=3 PREFIX=--bu; . ./zsh/vendor-completions/_gpu-reduce`,
			"fish": `source fish/vendor_completions.d/gpu-reduce.fish; complete -C 'gpu-reduce reduce --bu'`,
		} {
			if got := run(t, share, "env", "HOME="+t.TempDir(), testenv.Tool(t, shell), "-c", script); got != "--budget\n" {
				t.Errorf("%s offers %q", shell, got)
			}
		}
	})
	t.Run("deployments set only variables that exist", func(t *testing.T) {
		help := run(t, ".", binary, "serve", "--help") + run(t, ".", binary, "runner", "--help")
		wantContains(t, help, regexp.MustCompile(`GPU_REDUCE_\w+`).FindAllString(run(t, ".", "grep", "-rh", "GPU_REDUCE_", "docker", "kubernetes"), -1)...)
	})
}

// This builds what is committed, not the working tree.
func TestGoInstallFromAClone(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	run(t, ".", testenv.Tool(t, "git"), "clone", "--quiet", "--depth=1", "file://"+testenv.Root(), clone)
	// The clone takes the checkout's path, under which its packages are in the build cache already.
	inClone := append(withoutCheckout(t), "--bind", clone, testenv.Root(), "--chdir", testenv.Root())
	run(t, clone, append(inClone, "env", "GOBIN="+bin, "go", "install", "-buildvcs=true", "./cmd/gpu-reduce")...)
	commit := run(t, clone, "git", "rev-parse", "HEAD")[:12]
	must(t, os.RemoveAll(clone))
	if version := run(t, bin, "./gpu-reduce", "--version"); !regexp.MustCompile(`^gpu-reduce (\d+\.\d+\.\d+|.*` + commit + `)\n`).MatchString(version) {
		t.Errorf("the version is %q", version)
	}
	wantRecordsAndReduces(t, filepath.Join(bin, "gpu-reduce"))
}
