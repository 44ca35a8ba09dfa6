package mircut

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// intoModule matches what machine code says of the IR's values, blocks and metadata.
var intoModule = regexp.MustCompile(` (?:from|into|on) %ir\.(?:"[^"]*"|[\w.$-]+)(?: \+ \d+)?|,? debug-location !\d+|, !(?:tbaa|alias\.scope|noalias|range) !\d+| \(%ir-block\.[^()]*\)`)

var (
	blockName  = regexp.MustCompile(`\b(bb\.\d+)\.[\w.$-]+`)
	slotName   = regexp.MustCompile(`(%stack\.\d+)\.[\w.$-]+`)
	objectName = regexp.MustCompile(`\bname: [^,]*, `)
	symbol     = regexp.MustCompile(`@([\w.$]+)`)
)

// stubModule empties the functions of the IR, and keeps only what the machine code names.
func stubModule(parsed *file) {
	m, err := ir.Parse(strings.Join(parsed.module, "\n"))
	if err != nil || parsed.module == nil {
		return
	}
	var named []string
	for _, f := range parsed.functions {
		f.detach()
		named = append(named, f.name)
		for _, b := range f.blocks {
			for _, ref := range symbol.FindAllStringSubmatch(strings.Join(b.instrs, "\n"), -1) {
				if !strings.HasPrefix(ref[1], "llvm.") {
					named = append(named, ref[1])
				}
			}
		}
	}
	for _, f := range m.Funcs {
		if len(f.Blocks) > 0 {
			ir.Erase(slices.Collect(f.Instrs())...)
			f.Blocks, f.Attachments = f.Blocks[:1], nil
			f.Blocks[0].Name = ""
			f.Blocks[0].Insert(0, ir.NewReturn(f.Result))
		}
	}
	m.SourceName, m.DataLayout, m.Metadata = "", "", nil
	m.KeepOnly(named...)
	m.Prune()
	parsed.module = nil
	for line := range strings.Lines(m.String()) {
		if line = strings.TrimRight(line, "\n"); line != "" {
			parsed.module = append(parsed.module, "  "+line)
		}
	}
}

// detach removes what ties a function to the body of its IR.
func (f *function) detach() {
	plain := func(code string) string {
		return slotName.ReplaceAllString(blockName.ReplaceAllString(intoModule.ReplaceAllString(code, ""), "$1"), "$1")
	}
	for _, b := range f.blocks {
		b.label = plain(b.label)
		for i := range b.headers {
			b.headers[i] = plain(b.headers[i])
		}
	}
	f.replace(func(_ *block, instr string) []string { return []string{plain(instr)} })
	for _, lines := range f.keys {
		for i := 1; i < len(lines) && lines[0] == "stack:"; i++ {
			lines[i] = objectName.ReplaceAllString(lines[i], "")
		}
	}
}
