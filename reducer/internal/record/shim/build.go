// Package shim gets between a program and its GPU runtime.
//
// A small C library, built on first use and preloaded, relays calls over a socket.
// It knows nothing of what they mean: a Table gives each function to a Go method,
// which reaches back into the program through a Thread. A shared runtime is hidden
// by the library's entry points (generate.go), and a static one is patched (patch.go).
package shim

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed c include
var files embed.FS

// made reports whether a file lies in the folder of a library of this kind.
func (k *Kind) made(path string) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(path), k.file()))
	return err == nil
}

// standInNames are what programs link to, or load.
var standInNames = []string{
	"libcuda.so", "libcuda.so.1", "libcudart.so", "libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13",
	"libamdhip64.so", "libamdhip64.so.5", "libamdhip64.so.6", "libamdhip64.so.7",
}

// A Library is a Kind that has been built.
type Library struct {
	kind *Kind
	dir  string
}

func (k *Kind) file() string { return "libgpu-reduce-" + k.name + ".so" }

// Environment returns the variables that make a program use the library and the
// recorder at socket, to be added to this process's own.
func (l *Library) Environment(socket string) []string {
	before := func(variable, entry string) string {
		return variable + "=" + strings.TrimSuffix(entry+":"+os.Getenv(variable), ":")
	}
	return []string{before("LD_PRELOAD", filepath.Join(l.dir, l.kind.file())), before("LD_LIBRARY_PATH", l.dir), l.kind.variable + "=" + socket}
}

// Load returns the library from the user's cache, where the first use builds
// it. Without a usable cache it builds in scratch.
func Load(ctx context.Context, kind *Kind, scratch string) (*Library, error) {
	cache, err := os.UserCacheDir()
	cache = filepath.Join(cache, "gpu-reduce")
	if err != nil || strings.ContainsAny(cache, " :") || os.MkdirAll(cache, 0o700) != nil { // LD_PRELOAD cannot quote
		cache = scratch
	}
	l := &Library{kind, filepath.Join(cache, fmt.Sprintf("%s-%s-%.8x", kind.name, runtime.GOARCH, kind.fingerprint()))}
	if l.built() {
		return l, nil
	}
	staging, err := os.MkdirTemp(cache, "building-")
	if err != nil {
		return Build(ctx, kind, filepath.Join(scratch, kind.name))
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if _, err := Build(ctx, kind, staging); err != nil {
		return nil, err
	}
	if err := os.Rename(staging, l.dir); err != nil && !l.built() { // another process may have been first
		return nil, err
	}
	return l, nil
}

func (l *Library) built() bool {
	_, err := os.Stat(filepath.Join(l.dir, l.kind.file()))
	return err == nil
}

func (k *Kind) fingerprint() []byte {
	hash := sha256.New()
	sources := k.sources()
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		hash.Write([]byte(sources[name]))
	}
	return hash.Sum(nil)
}

// ErrNoCompiler says that the libraries cannot be built here.
var ErrNoCompiler = errors.New("no C compiler is installed, and record builds a small library on first use; install gcc or clang, or set CC")

// Compiler returns the command that builds the libraries.
func Compiler() ([]string, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("recording needs Linux; record there, and reduce the case here")
	}
	if command := strings.Fields(os.Getenv("CC")); len(command) > 0 {
		return command, nil
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path}, nil
		}
	}
	return nil, ErrNoCompiler
}

// Build compiles a library in dir. Extra sources may replace its entry points.
func Build(ctx context.Context, kind *Kind, dir string, extra ...string) (*Library, error) {
	compiler, err := Compiler()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	for name, text := range kind.sources() {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			return nil, err
		}
	}
	link := func(output string, args ...string) error {
		cmd := exec.CommandContext(ctx, compiler[0], slices.Concat(compiler[1:], []string{"-shared", "-fPIC", "-o", output}, args)...)
		cmd.Dir = dir
		if text, err := cmd.CombinedOutput(); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s cannot build the recording library (%w); set CC to a working C compiler\n%s", compiler[0], err, text))
		}
		return nil
	}
	flags := []string{"-I.", "-Wl,-Bsymbolic", "-Wl,--version-script=versions.map", "-ldl", "-pthread"}
	if err := link(kind.file(), slices.Concat([]string{"relay.c", "entries.c"}, extra, flags)...); err != nil {
		return nil, err
	}
	if kind.name == standInName {
		for _, name := range standInNames {
			err = cmp.Or(err, os.Symlink(kind.file(), filepath.Join(dir, name)))
		}
		return &Library{kind, dir}, err
	}
	// The offload runtime looks functions up in libcuda.so. This one is empty, and
	// depends first on the watcher and then on the driver, which need not be here now.
	const placeholder = "driver-placeholder.so"
	err = link(placeholder, "-Wl,-soname,libcuda.so.1", "-xc", os.DevNull)
	if err == nil {
		err = link("libcuda.so", "-Wl,--no-as-needed", "-L.", "-l:"+kind.file(), placeholder, "-xc", os.DevNull)
	}
	return &Library{kind, dir}, err
}

// WriteSDK puts into dir the headers and the libraries that CUDA and HIP
// programs can be built with, where neither toolkit is installed.
func (l *Library) WriteSDK(dir string) error {
	library, err := os.ReadFile(filepath.Join(l.dir, l.kind.file()))
	if err != nil {
		return err
	}
	return errors.Join(
		copyFolder("include", filepath.Join(dir, "include")),
		os.MkdirAll(filepath.Join(dir, "lib"), 0o777),
		os.WriteFile(filepath.Join(dir, "lib", "libcudart.so"), library, 0o666),
		os.WriteFile(filepath.Join(dir, "lib", "libamdhip64.so"), library, 0o666),
	)
}

func copyFolder(name, to string) error {
	folder, err := fs.Sub(files, name)
	if err != nil {
		return err
	}
	return os.CopyFS(to, folder)
}
