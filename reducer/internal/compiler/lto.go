package compiler

import (
	"context"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/compiler/variant"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/llvm"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// ltoStages are the files that a linker leaves under --save-temps, the last stage first.
var ltoStages = []struct {
	endings []string
	next    string // the tool that does what the linker does next
}{
	{[]string{".precodegen.bc", ".postopt.bc"}, "llc"},
	{[]string{".import.bc", ".internalize.bc", ".postlink.bc"}, "opt"},
}

var (
	ltoCPU   = regexp.MustCompile(`(?:mcpu=|offload-arch=|should-extract=|march=|-arch[ =])(gfx\w+|sm_\w+)`)
	ltoLevel = regexp.MustCompile(`(?:lto-|plugin-opt=|opt-level=| -)O([0-3])\b`)
	ltoFlag  = regexp.MustCompile(`(?:plugin-opt=|-mllvm[ =,]|offload-opt=)(-[^\s,']+)`)
)

// keepingTemporaries returns a link that leaves its modules, or nil for any other run.
func (r *reduction) keepingTemporaries(link *command.Command) *command.Command {
	switch name := link.Name(); {
	case slices.Contains([]string{"lld", "ld.lld", "llvm-lto2", "clang-linker-wrapper", "clang-nvlink-wrapper"}, name):
		return link.With("--save-temps").WithOutput("linked")
	case ltoInLog.Match(r.first.Stderr) && link.IsCompiler():
		return link.With("-save-temps", "-Wl,--save-temps").WithOutput("linked")
	}
	return nil
}

var ltoInLog = regexp.MustCompile(`ld-temp\.o|linker command failed|-wrapper: error`)

// moveOutOfLinker makes the module that link-time optimisation fails on the input, of llc or opt if these fail too.
func (r *reduction) moveOutOfLinker(ctx context.Context) {
	v := r.Best()
	link := v.Command.Last()
	saving := r.keepingTemporaries(link)
	if saving == nil {
		return
	}
	request := tool.Request{Timeout: r.patience, Output: largestModule, Collect: []string{"*.bc"}}
	result, err := r.run(ctx, variant.Variant{Command: v.Command.WithLast(saving), Text: v.Text}, request)
	if err != nil {
		return
	}
	name := withExtension(path.Base(v.Command.Input), ".ll")
	tryEach := func(cmd *command.Command, endings ...string) bool {
		for _, file := range slices.Sorted(maps.Keys(result.Files)) {
			if !slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(file, ending) }) {
				continue
			}
			text, err := llvm.Disassemble(ctx, result.Files[file], largestModule)
			if err == nil && r.Try(ctx, variant.Variant{Command: cmd, Text: text}) {
				return true
			}
		}
		return false
	}
	// A wrapper's own flags do not name the processor, and the linker's stack dump does.
	flags := link.String() + "\n" + string(result.Stderr)
	for _, stage := range ltoStages {
		if tryEach(link.Sibling(stage.next, name, ltoArgs(stage.next, flags, name)...), stage.endings...) {
			r.Notef("The failure is in link-time optimisation, and %s has it too, so the case is now the linked module.", prose.Code(stage.next))
			return
		}
	}
	isOtherModule := func(arg string) bool {
		return arg != link.Input && (llvm.IsBitcode(r.Case.Files[path.Clean(arg)]) || v.Command.Builds(arg) && arg != link.Output())
	}
	alone := link.WithArgs(slices.DeleteFunc(slices.Clone(link.Args()), isOtherModule)...)
	if tryEach(assembling(alone, name), ".preopt.bc") {
		r.Notef("Only the linker has the failure. Its modules were joined into one.")
	}
}

func ltoArgs(tool, flags, input string) (args []string) {
	level := "2"
	if found := ltoLevel.FindStringSubmatch(flags); found != nil {
		level = found[1]
	}
	if tool == "opt" {
		args = []string{"-passes=lto<O" + level + ">"}
	} else {
		args = []string{"-O" + level, "-relocation-model=pic"}
	}
	if cpu := ltoCPU.FindStringSubmatch(flags); cpu != nil {
		args = append(args, "-mcpu="+cpu[1])
	}
	for _, flag := range ltoFlag.FindAllStringSubmatch(flags, -1) {
		if !slices.Contains(args, flag[1]) {
			args = append(args, flag[1])
		}
	}
	return append(args, input, "-o", os.DevNull)
}

// assembling returns a chain that gives text, as bitcode, to a command that reads only that.
func assembling(c *command.Command, input string) *command.Command {
	bitcode := withExtension(input, ".bc")
	steps := append([]*command.Command{c.Sibling("llvm-as", input, input, "-o", bitcode)}, c.WithInput(bitcode).Steps()...)
	return command.Chain(steps...)
}
