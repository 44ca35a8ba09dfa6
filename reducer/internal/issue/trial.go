package issue

import (
	"archive/zip"
	"bytes"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/internal/thread"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	hostprogram "github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/program"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/reported"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/issue/typed"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/report"
)

// A trial makes cases of an input.
type trial interface {
	// line returns what it runs with a toolchain, or "" for a case that says so itself.
	line(Toolchain) string
	// load returns no case for a program in which nothing fails.
	load(context.Context, *search, Toolchain) ([]*cases.Case, error)
}

func (packedCase) line(Toolchain) string { return "" }

func (p packedCase) load(ctx context.Context, s *search, _ Toolchain) ([]*cases.Case, error) {
	return s.loadArchive(ctx, p.name, p.archive)
}

// A compilerRun is one step on an input, or several that hand a file on.
type compilerRun struct {
	input string
	files map[string][]byte
	steps []typed.Step
}

func (r compilerRun) renamed(name string) compilerRun {
	r.files[name] = r.files[r.input]
	r.input = name
	return r
}

func (r compilerRun) line(t Toolchain) string {
	files := typed.Files{Input: r.input, Others: map[string]string{}}
	for _, name := range append(slices.Sorted(maps.Keys(r.files)), r.input) {
		files.Others[thread.BareName(path.Base(name))] = name
	}
	var lines []string
	for i, step := range r.steps {
		lines = append(lines, step.Text(t.spell, files, i+1 < len(r.steps)))
		files.Input = ""
	}
	return strings.Join(lines, " && ")
}

func (r compilerRun) load(ctx context.Context, s *search, t Toolchain) ([]*cases.Case, error) {
	if !s.AllowPrograms && r.runsPython(t) {
		return nil, hostprogram.ErrRefused
	}
	return s.loadCommand(ctx, r.line(t), r.files)
}

// runsPython holds for a script, and for a program of Triton's that a script has to stand in for.
func (r compilerRun) runsPython(t Toolchain) bool {
	name := r.steps[0].Calls[0].Name
	return thread.FamilyOf(r.input) == thread.Python || (name == command.TritonOpt || name == command.TritonCompile) && t.path(name) == ""
}

// A programRun builds a program and runs it.
type programRun struct{ program.Recipe }

func (r programRun) line(t Toolchain) string { return r.Line(t.spell) }

func (r programRun) load(ctx context.Context, s *search, t Toolchain) (found []*cases.Case, err error) {
	if !s.AllowPrograms {
		return nil, hostprogram.ErrRefused
	}
	if r.OnHost {
		return s.loadCommand(ctx, r.line(t), r.Files)
	}
	dir, err := os.MkdirTemp(s.scratch, "")
	if err != nil {
		return nil, err
	}
	machine := program.Machine{Dir: dir, Resolve: t.Resolve, WriteSDK: s.WriteSDK}
	paths, err := r.Record(ctx, machine, func(f *report.Failure) bool { return s.report.Fits(reported.Seen{Failure: f}) })
	for _, recorded := range paths {
		c, err := s.Load(ctx, recorded)
		if err != nil {
			return nil, err
		}
		found = append(found, c)
	}
	return found, err
}

func (s *search) loadCommand(ctx context.Context, line string, files map[string][]byte) ([]*cases.Case, error) {
	files = maps.Clone(files)
	delete(files, "launch.json") // which would make a miscompilation of it
	files["command"] = []byte(line + "\n")
	return s.loadArchive(ctx, "case.zip", zipOf(files))
}

func (s *search) loadArchive(ctx context.Context, name string, archive []byte) ([]*cases.Case, error) {
	file := filepath.Join(s.scratch, path.Base(name))
	if err := os.WriteFile(file, archive, 0o600); err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file) }()
	c, err := s.Load(ctx, file)
	if err != nil {
		return nil, err
	}
	return []*cases.Case{c}, nil
}

// zipOf writes to memory, which cannot fail.
func zipOf(files map[string][]byte) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, _ := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		_, _ = entry.Write(files[name])
	}
	_ = archive.Close()
	return packed.Bytes()
}
