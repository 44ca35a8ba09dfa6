package emulator_test

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/amdgpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/builtin"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/nvptx"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/vm"
)

var update = flag.Bool("update", false, "rewrite the list of builtins in docs/builtins.md")

func TestTheDocsListEveryBuiltin(t *testing.T) {
	const (
		path  = "../../../docs/builtins.md"
		begin = "<!-- Generated from the tables: go test ./reducer/internal/emulator -run DocsList -update -->\n"
		end   = "<!-- End of the generated list. -->\n"
	)
	text := string(must(os.ReadFile(path)))
	before, rest, _ := strings.Cut(text, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		t.Fatalf("%s lacks the comments around its list", path)
	}
	switch want := before + begin + listBuiltins() + end + after; {
	case *update:
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	case text != want:
		t.Errorf("the list of builtins in %s is out of date; run this test with -update", path)
	}
}

func listBuiltins() string {
	common := builtin.Common()
	return "\n" + paragraph("**The math functions:**", slices.Sorted(maps.Keys(builtin.Math))) +
		section("Both targets", common, nil, "llvm.") +
		section("NVPTX", nvptx.Builtins, common, "llvm.nvvm.read.ptx.sreg.", "llvm.nvvm.", "__nv_") +
		section("AMDGPU", amdgpu.Builtins, common, "llvm.amdgcn.", "__ockl_", "__ocml_")
}

// mathSpellings has the prefixes and suffixes under which a library has all of builtin.Math.
var mathSpellings = [][2]string{
	{"", ""}, {"", "f"}, {"__nv_", ""}, {"__nv_", "f"}, {"__nv_fast_", ""}, {"__nv_fast_", "f"}, {"__ocml_", ""}, {"__ocml_native_", ""},
}

// section lists the names that a table adds to base, by their prefixes.
func section(title string, table, base vm.Table, prefixes ...string) string {
	names := maps.Clone(table)
	maps.DeleteFunc(names, func(name string, _ vm.Lowering) bool { return base[name] != nil })
	for _, spelling := range mathSpellings {
		abbreviateMath(names, spelling[0], spelling[1])
	}
	var text strings.Builder
	for _, prefix := range append(prefixes, "") {
		var group []string
		for _, name := range slices.Sorted(maps.Keys(names)) {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				group = append(group, rest)
				delete(names, name)
			}
		}
		heading := "**" + title + ", after `" + prefix + "`:**"
		if prefix == "" {
			heading = "**" + title + ", other names:**"
		}
		text.WriteString(paragraph(heading, group))
	}
	return text.String()
}

// abbreviateMath replaces the math functions by one name, if the table has them all.
func abbreviateMath(names vm.Table, prefix, suffix string) {
	for name := range builtin.Math {
		if names[prefix+name+suffix] == nil {
			return
		}
	}
	for name := range builtin.Math {
		delete(names, prefix+name+suffix)
	}
	names[prefix+"MATH"+suffix] = builtin.Nothing
}

func paragraph(heading string, names []string) string {
	const width = 120
	lines := []string{heading}
	for _, name := range names {
		quoted := "`" + name + "`"
		if last := &lines[len(lines)-1]; len(*last)+len(quoted) < width {
			*last += " " + quoted
		} else {
			lines = append(lines, quoted)
		}
	}
	return strings.Join(lines, "\n") + "\n\n"
}
