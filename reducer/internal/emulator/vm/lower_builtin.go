package vm

import (
	"regexp"
	"slices"
	"strings"
)

// A Lowering emits the ops for the Builder's current call, and returns the words of its result.
type Lowering func(*Builder) []Reg

// A Table has the functions that a module may call without defining them.
//
// A name also stands for its overloads: "llvm.sin" for llvm.sin.f32, and
// "__ocml_sin" for __ocml_sin_f32. One that ends in "*" takes any further words
// too, and its Lowering finds them in Builder.Modifiers: for "llvm.nvvm.fma*",
// those of llvm.nvvm.fma.rz.ftz.f are rz and ftz. The longest name wins.
type Table map[string]Lowering

// With adds entries under a prefix, and returns t. A key of entries may list
// several names, with spaces between them.
func (t Table) With(prefix string, entries Table) Table {
	for names, lowering := range entries {
		for name := range strings.FieldsSeq(names) {
			if t[prefix+name] != nil {
				panic("two builtins are named " + prefix + name)
			}
			t[prefix+name] = lowering
		}
	}
	return t
}

// Each returns a table that has lowering(name) for each name in a list.
func Each(names string, lowering func(name string) Lowering) Table {
	t := Table{}
	for name := range strings.FieldsSeq(names) {
		t[name] = lowering(strings.TrimSuffix(name, "*"))
	}
	return t
}

// typeWord matches a type as LLVM, NVVM and ROCm's libraries spell it in a name.
var typeWord = regexp.MustCompile(`^([fd]|(v?\d+)?((b?f|[ius])\d+(x2|p)?|p\d+\w*))$`)

func (t Table) find(name string) (lowering Lowering, modifiers []string) {
	separator := "."
	if strings.HasPrefix(name, "__") {
		separator = "_"
	}
	for {
		if t[name] != nil && modifiers == nil {
			return t[name], nil
		}
		lowering = t[name+"*"]
		last := strings.LastIndex(name, separator)
		if lowering != nil || last < 0 {
			return lowering, modifiers
		}
		if word := name[last+1:]; modifiers != nil || !typeWord.MatchString(word) {
			modifiers = slices.Insert(modifiers, 0, word)
		}
		name = name[:last]
	}
}

func (b *Builder) builtin(name string) []Reg {
	lowering, modifiers := b.machine.target.Builtins.find(name)
	b.Require(lowering != nil)
	b.Modifiers = modifiers
	return lowering(b)
}

// Require gives up on the current call unless it has a form that is supported.
func (b *Builder) Require(supported bool) {
	if !supported {
		Unsupported("calls to %s", b.Instr.Callee())
	}
}
