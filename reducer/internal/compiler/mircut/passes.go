package mircut

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/search"
)

// A Pass is one kind of cut.
type Pass = search.Pass[*Candidate]

// An edit changes the file that it was listed for.
type edit func()

func (c *Candidate) edit(change func(*file)) *Candidate {
	parsed := parse(c.Text)
	change(parsed)
	for _, f := range parsed.functions {
		f.keys = slices.DeleteFunc(f.keys, func(lines []string) bool { return lines == nil })
		f.tidy()
	}
	return New(parsed.String())
}

// each makes a pass of the edits that list finds. They are made from the last to the first, so indices hold.
func each(name string, singly bool, list func(*file) []edit) Pass {
	return Pass{Name: name, Plan: func(best *Candidate) search.Plan[*Candidate] {
		return search.Plan[*Candidate]{Edits: len(list(parse(best.Text))), Singly: singly, Apply: func(from, to int) *Candidate {
			return best.edit(func(parsed *file) {
				for _, e := range slices.Backward(list(parsed)[from:to]) {
					e()
				}
			})
		}}
	}}
}

// Isolate tries ever milder ways to leave only the named function, without its IR and its properties.
func Isolate(name string) Pass {
	alone := func(parsed *file) {
		if i := slices.IndexFunc(parsed.functions, func(f *function) bool { return f.name == name }); i >= 0 {
			parsed.functions = parsed.functions[i : i+1]
		}
	}
	steps := []func(*file){alone, stubModule, dropProperties}
	return Pass{Name: "functions", Plan: func(best *Candidate) search.Plan[*Candidate] {
		return search.Plan[*Candidate]{Edits: len(steps), Alternatives: true, Once: true, Apply: func(i, _ int) *Candidate {
			return best.edit(func(parsed *file) {
				for _, step := range steps[:len(steps)-i] {
					step(parsed)
				}
			})
		}}
	}}
}

// Cuts are repeated until none makes progress.
func Cuts() []Pass {
	return []Pass{
		each("functions", false, functions),
		each("module", true, func(parsed *file) []edit {
			return []edit{func() { stubModule(parsed); parsed.module = nil }, func() { stubModule(parsed) }}
		}),
		each("properties", false, properties),
		each("blocks", false, blockEdits((*function).removeBlock)),
		each("instructions", false, instructions),
		each("merges", true, blockEdits((*function).mergeBlock)),
		each("lines", false, lines),
	}
}

func functions(parsed *file) (edits []edit) {
	for i := range parsed.functions {
		edits = append(edits, func() { parsed.functions = slices.Delete(parsed.functions, i, i+1) })
	}
	if len(edits) == 1 {
		return nil
	}
	return edits
}

// phases are the properties that say how far a function has got.
var phases = regexp.MustCompile(`^(?:legalized|regBankSelected|selected|tracksRegLiveness): +true|^(?:stack|fixedStack|constants|jumpTable):$`)

func dropProperties(parsed *file) {
	for _, f := range parsed.functions {
		f.keys = slices.DeleteFunc(f.keys, func(lines []string) bool { return !phases.MatchString(lines[0]) })
	}
}

func properties(parsed *file) (edits []edit) {
	for _, f := range parsed.functions {
		for i, lines := range f.keys {
			if !strings.HasSuffix(lines[0], " true") || !phases.MatchString(lines[0]) { // without which a pass may fail for no bug
				edits = append(edits, func() { f.keys[i] = nil })
			}
		}
	}
	return edits
}

func blockEdits(change func(*function, *block)) func(*file) []edit {
	return func(parsed *file) (edits []edit) {
		for _, f := range parsed.functions {
			for _, b := range f.blocks[min(1, len(f.blocks)):] {
				edits = append(edits, func() { change(f, b) })
			}
		}
		return edits
	}
}

func instructions(parsed *file) (edits []edit) {
	for _, f := range parsed.functions {
		for _, b := range f.blocks {
			for i, instr := range b.instrs {
				if isImplicitDef(instr) && strings.HasPrefix(instr, "%") { // which tidy removes when it can
					continue
				}
				edits = append(edits, func() {
					stubs := slices.DeleteFunc(undefined(instr), func(stub string) bool { return stub == instr })
					b.instrs = slices.Replace(b.instrs, i, i+1, stubs...)
					if blockReference.MatchString(instr) {
						b.headers = slices.DeleteFunc(b.headers, blockReference.MatchString)
					}
				})
			}
		}
	}
	return edits
}

// lines removes single ones of the module, of the properties that stay, and of the heads of blocks.
func lines(parsed *file) (edits []edit) {
	removing := func(list *[]string, from int) {
		for i := from; i < len(*list); i++ {
			if !strings.Contains((*list)[i], "target triple") && !strings.Contains((*list)[i], "target-cpu") {
				edits = append(edits, func() { *list = slices.Delete(*list, i, i+1) })
			}
		}
	}
	removing(&parsed.module, 0)
	for _, f := range parsed.functions {
		for i := range f.keys {
			removing(&f.keys[i], 1)
		}
		for _, b := range f.blocks {
			removing(&b.headers, 0)
		}
	}
	return edits
}
