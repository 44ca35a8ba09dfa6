package device

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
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
	// producer is the version of clang that wrote the case, which its candidates may no longer say.
	producer int
	// A launch is often run several times in a row.
	lastText  string
	lastImage []byte
}

// NewCompiler returns a compiler for the candidates of one case.
func NewCompiler(runner *tool.Runner) *Compiler {
	return &Compiler{runner: runner}
}

func (c *Compiler) noteProducer(text string) {
	c.producer = cmp.Or(c.producer, numberIn(clangVersion, text))
}

// Image returns PTX or an AMD code object. Arch is for a kernel that names no processor.
func (c *Compiler) Image(ctx context.Context, l *launch.Launch, arch string) ([]byte, error) {
	if original := l.Module.LiftedFrom; original != "" {
		return []byte(original), nil
	}
	return c.image(ctx, l, loadable(l).String(), arch)
}

func (c *Compiler) image(ctx context.Context, l *launch.Launch, text, arch string) (image []byte, err error) {
	if text == c.lastText {
		return c.lastImage, nil
	}
	c.noteProducer(text)
	flags := []string{"-mcpu=" + cmp.Or(l.Target().CPU, arch)}
	if apiOf(l.Module) == driver.CUDA {
		// Without this llc assumes a PTX too old for shuffles, whatever the attributes say.
		const leastPTX = 80
		flags = append(flags, fmt.Sprintf("-mattr=+ptx%d", max(leastPTX, numberIn(ptxVersion, l.Target().Features))))
		image, err = c.run(ctx, "llc", "kernel.ll", []byte(text), flags...)
	} else if image, err = c.run(ctx, "llc", "kernel.ll", []byte(text), append(flags, "-filetype=obj", "-relocation-model=pic")...); err == nil {
		image, err = c.run(ctx, "ld.lld", "kernel.o", image, "-shared", "--no-undefined")
	}
	if err == nil {
		c.lastText, c.lastImage = text, image
	}
	return image, err
}

// run returns the output of the first of several versions of a tool that reads
// an input. One that reads it and then fails is not passed over: that may be the bug.
func (c *Compiler) run(ctx context.Context, program, name string, input []byte, flags ...string) ([]byte, error) {
	const output = "output"
	var first error
	for _, path := range llvm.ForIR(program, c.producer) {
		result, err := c.runner.Run(ctx, tool.Request{
			Argv: slices.Concat([]string{path}, flags, []string{name, "-o", output}), Files: map[string][]byte{name: input},
			Collect: []string{output}, Output: maxImageBytes,
		})
		if err != nil {
			return nil, err
		}
		if result.OK() && result.Files[output] != nil {
			return result.Files[output], nil
		}
		complaint := "it wrote nothing"
		if symptom := backend.ReadSymptom(result); symptom != nil {
			complaint = symptom.Message
		}
		first = cmp.Or(first, fmt.Errorf("%s cannot compile the kernel (%s); set %s to the bin folder of the LLVM that wrote it", filepath.Base(path), complaint, llvm.FolderVariable))
		if !strings.Contains(string(result.Stderr), name+":") { // a syntax error has a place
			break
		}
	}
	return nil, cmp.Or(first, fmt.Errorf("%s is needed to compile the kernel; install it, or set %s to a folder that has it", program, llvm.FolderVariable))
}
