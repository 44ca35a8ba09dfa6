package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/backend/driver"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const (
	maxToolOutput = 1 << 20
	maxToolMemory = 1 << 40 // a launch may be as large as the machine
	maxImageBytes = 1 << 30
)

// A Compiler turns launches into what a driver loads.
type Compiler struct {
	runner *tool.Runner
	info   driver.Info
	// producer is the version of clang that wrote the case, which its candidates may no longer say.
	producer int
	// A launch is often run several times in a row.
	lastText  string
	lastImage []byte
}

// NewCompiler returns a compiler for the candidates of one case, on one device.
func NewCompiler(runner *tool.Runner, info driver.Info) *Compiler {
	return &Compiler{runner: runner, info: info}
}

func (c *Compiler) noteProducer(text string) {
	c.producer = cmp.Or(c.producer, numberIn(clangVersion, text))
}

// Image returns PTX or an AMD code object.
func (c *Compiler) Image(ctx context.Context, l *launch.Launch) ([]byte, error) {
	if original := l.Module.LiftedFrom; original != "" {
		return []byte(original), nil
	}
	return c.image(ctx, l, loadable(l).String())
}

func (c *Compiler) image(ctx context.Context, l *launch.Launch, text string) (image []byte, err error) {
	if text == c.lastText {
		return c.lastImage, nil
	}
	c.noteProducer(text)
	whole, lacks, err := c.linked(ctx, l, text)
	if err != nil {
		return nil, err
	}
	image, err = c.generate(ctx, l, whole)
	if err != nil {
		return nil, errors.Join(lacks, err)
	}
	c.lastText, c.lastImage = text, image
	return image, nil
}

func (c *Compiler) generate(ctx context.Context, l *launch.Launch, text string) ([]byte, error) {
	if apiOf(l.Module) == driver.CUDA {
		ptx, err := c.run(ctx, "llc", "kernel.ll", []byte(text), nvptxFlags(l, c.info)...)
		if !strings.Contains(text, "emissionKind: FullDebug") { // line tables are no reason to turn ptxas's optimiser off
			ptx = debugTarget.ReplaceAll(ptx, []byte("$1"))
		}
		return ptx, err
	}
	flags, text := amdgpuFlags(l, text, c.info)
	object, err := c.run(ctx, "llc", "kernel.ll", []byte(text), flags...)
	if err != nil {
		return nil, err
	}
	return c.run(ctx, "ld.lld", "kernel.o", object, "-shared", "--no-undefined")
}

var debugTarget = regexp.MustCompile(`(?m)^(\.target \w+), debug$`)

// unknownProcessor is only a warning of llc's, which then compiles for another.
var unknownProcessor = regexp.MustCompile(`'\S+' is not a recognized processor`)

// run returns the output of the first of several versions of a tool that reads
// an input. One that reads it and then fails is not passed over: that may be the bug.
func (c *Compiler) run(ctx context.Context, program, name string, input []byte, flags ...string) ([]byte, error) {
	return c.runOn(ctx, program, name, map[string][]byte{name: input}, append(slices.Clone(flags), name))
}

func (c *Compiler) runOn(ctx context.Context, program, name string, files map[string][]byte, args []string) ([]byte, error) {
	const output = "output"
	var first error
	for _, path := range llvm.ForIR(program, c.producer) {
		result, err := c.runner.Run(ctx, tool.Request{
			Argv: slices.Concat([]string{path}, args, []string{"-o", output}), Files: files,
			Collect: []string{output}, Output: maxImageBytes,
		})
		if err != nil {
			return nil, err
		}
		if warning := unknownProcessor.Find(result.Stderr); warning != nil {
			first = cmp.Or(first, fmt.Errorf("%s is too old (%s); set %s to the bin folder of a newer LLVM", filepath.Base(path), warning, llvm.FolderVariable))
			continue
		}
		if result.OK() && result.Files[output] != nil {
			return result.Files[output], nil
		}
		complaint := "it wrote nothing"
		if symptom := backend.ReadSymptom(result); symptom != nil {
			complaint = symptom.Message
		}
		first = cmp.Or(first, fmt.Errorf("%s cannot compile the kernel (%s); set %s to the bin folder of the LLVM that wrote it", filepath.Base(path), complaint, llvm.FolderVariable))
		if !strings.Contains(string(result.Stderr), name+":") && program != "llvm-link" { // a syntax error has a place, and a library may be of a newer LLVM
			break
		}
	}
	return nil, cmp.Or(first, fmt.Errorf("%s is needed to compile the kernel; install it, or set %s to a folder that has it", program, llvm.FolderVariable))
}
