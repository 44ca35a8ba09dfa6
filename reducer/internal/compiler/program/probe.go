package program

import (
	"bytes"
	"context"
	"debug/dwarf"
	"debug/elf"
	_ "embed" // for the probe's source
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/command"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/host/tool"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

//go:embed probe/probe.c
var probeSource []byte

const (
	probeName   = ".gpu-reduce-probe.so"
	framePrefix = ".gpu-reduce-frame-"
	probeFrames = 8
)

// buildProbe compiles the probe, with the program's compiler if that takes C.
// It returns nil where a program has to run without.
func buildProbe(ctx context.Context, runner *tool.Runner, c *command.Command) []byte {
	if strings.Contains(c.Script, "-fsanitize") || strings.Contains(c.Script, "LD_PRELOAD") { // these want to come first
		return nil
	}
	compilers := []string{"cc"}
	if i := slices.IndexFunc(c.Stages, func(words []string) bool { return slices.Contains(words, c.Input) }); i >= 0 && strings.Contains(c.Stages[i][0], "clang") {
		compilers = slices.Insert(compilers, 0, c.Stages[i][0])
	}
	for _, compiler := range compilers {
		result, err := runner.Run(ctx, tool.Request{
			Argv:  []string{compiler, "-x", "c", "-shared", "-fPIC", "probe.c", "-o", "probe.so", "-ldl"},
			Files: map[string][]byte{"probe.c": probeSource}, Collect: []string{"probe.so"},
		})
		if err == nil && result.OK() {
			return result.Files["probe.so"]
		}
	}
	return nil
}

var probeReport = regexp.MustCompile(`gpu-reduce: signal \d+ at address (\w+)\n(?:gpu-reduce: frame (\d) at (\w+) in (\w+))?`)

// readProbe returns the address that a program faulted on, and its innermost line.
func readProbe(result *tool.Result) (address uint64, at ir.Location, ok bool) {
	m := probeReport.FindSubmatch(result.Stderr)
	if m == nil {
		return 0, at, false
	}
	number := func(digits []byte) uint64 {
		n, _ := strconv.ParseUint(string(digits), 16, 64) // 0 without a frame
		return n
	}
	return number(m[1]), sourceOf(result.Files[framePrefix+string(m[2])], number(m[3]), number(m[4])), true
}

// inDeviceImage reports whether the probe found the fault in a shared object,
// which is what the host plugin makes of target regions.
func inDeviceImage(result *tool.Result) bool {
	m := probeReport.FindSubmatch(result.Stderr)
	if m == nil {
		return false
	}
	file, err := elf.NewFile(bytes.NewReader(result.Files[framePrefix+string(m[2])]))
	return err == nil && file.Type == elf.ET_DYN && file.Section(".interp") == nil
}

// sourceOf looks an address up in the debug information of a file that was loaded at base.
func sourceOf(object []byte, pc, base uint64) (at ir.Location) {
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		return at
	}
	if file.Type == elf.ET_DYN {
		pc -= base
	}
	data, err := file.DWARF()
	if err != nil {
		return at
	}
	entries := data.Reader()
	unit, err := entries.SeekPC(pc)
	if err != nil {
		return at
	}
	if lines, err := data.LineReader(unit); err == nil && lines != nil {
		// The sequences of a line table need not be in order, which SeekPC takes for granted.
		for previous, next := (dwarf.LineEntry{EndSequence: true}), (dwarf.LineEntry{}); lines.Next(&next) == nil; previous = next {
			switch {
			case previous.EndSequence || pc < previous.Address || pc >= next.Address || previous.File == nil:
			case previous.Line == 0: // optimised code often has none, and what follows a load mostly uses it
				pc = next.Address
			default:
				at = ir.Location{File: previous.File.Name, Line: previous.Line, Column: previous.Column}
			}
		}
	}
	for entry, _ := entries.Next(); entry != nil && entry.Tag != dwarf.TagCompileUnit; entry, _ = entries.Next() {
		ranges, _ := data.Ranges(entry)
		covers := slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] })
		if covers && (entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine) {
			at.Function = nameOf(data, entry)
		}
	}
	return at
}

func nameOf(data *dwarf.Data, entry *dwarf.Entry) string {
	for range 3 { // an inlined copy, its definition, its declaration
		if name, ok := entry.Val(dwarf.AttrName).(string); ok {
			return name
		}
		origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			origin, ok = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		reader := data.Reader()
		reader.Seek(origin)
		if entry, _ = reader.Next(); !ok || entry == nil {
			break
		}
	}
	return ""
}
