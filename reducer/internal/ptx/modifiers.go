package ptx

import (
	"slices"
	"strings"
)

// Modifiers are the words after an opcode. A reader takes those that it knows
// from a copy, and has understood the instruction only if none is left.
type Modifiers []string

// Take removes the first modifier that is one of the choices, and returns it or "".
func (m *Modifiers) Take(choices ...string) string {
	return m.TakeIf(func(modifier string) bool { return slices.Contains(choices, modifier) })
}

// TakeIf removes the first modifier that is wanted, and returns it or "".
func (m *Modifiers) TakeIf(wanted func(string) bool) string {
	i := slices.IndexFunc(*m, wanted)
	if i < 0 {
		return ""
	}
	modifier := (*m)[i]
	*m = slices.Delete(*m, i, i+1)
	return modifier
}

// TakeType removes the first type.
func (m *Modifiers) TakeType() (Type, bool) {
	return TypeNamed(m.TakeIf(func(modifier string) bool { return types[modifier].Kind != 0 }))
}

// TakeSpace removes the first state space, and returns "" for a generic address.
func (m *Modifiers) TakeSpace() Space {
	name := m.Take("global", "const", "local", "shared", "shared::cta", "param", "param::entry", "param::func")
	space, _, _ := strings.Cut(name, "::")
	return Space(space)
}

// DropCacheHints removes what changes only the speed of an access.
func (m *Modifiers) DropCacheHints() {
	*m = slices.DeleteFunc(*m, func(modifier string) bool {
		return slices.Contains([]string{"ca", "cg", "cs", "lu", "cv", "nc", "wb", "wt", "weak"}, modifier) ||
			strings.HasPrefix(modifier, "L1::") || strings.HasPrefix(modifier, "L2::")
	})
}

var floatComparisons = map[string]string{
	"eq": "oeq", "ne": "one", "lt": "olt", "le": "ole", "gt": "ogt", "ge": "oge", "num": "ord",
	"equ": "ueq", "neu": "une", "ltu": "ult", "leu": "ule", "gtu": "ugt", "geu": "uge", "nan": "uno",
}

var signedComparisons = map[string]string{"eq": "eq", "ne": "ne", "lt": "slt", "le": "sle", "gt": "sgt", "ge": "sge"}

var unsignedComparisons = map[string]string{
	"eq": "eq", "ne": "ne", "lt": "ult", "le": "ule", "gt": "ugt", "ge": "uge", "lo": "ult", "ls": "ule", "hi": "ugt", "hs": "uge",
}

// TakeComparison removes a comparison of numbers of type t, and returns LLVM's name for it.
func (m *Modifiers) TakeComparison(t Type) (predicate string, found bool) {
	names := floatComparisons
	if t.Kind == Signed {
		names = signedComparisons
	} else if t.IsInteger() {
		names = unsignedComparisons
	}
	predicate, found = names[m.TakeIf(func(modifier string) bool { return names[modifier] != "" })]
	return predicate, found
}
