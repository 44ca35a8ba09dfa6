package mircut

import (
	"regexp"
	"slices"
	"strings"
)

var (
	definedRegister = regexp.MustCompile(`([%$][\w.]+)(:\w+)?(\([^()]*\))?`)
	registerName    = regexp.MustCompile(`[%$]\w+`)
	phiInstr        = regexp.MustCompile(`= (?:G_)?PHI `)
	blockReference  = regexp.MustCompile(`%bb\.(\d+)`)
)

func isImplicitDef(instr string) bool { return strings.HasSuffix(instr, "IMPLICIT_DEF") }

// undefined returns an IMPLICIT_DEF for each register that an instruction defines.
func undefined(instr string) (stubs []string) {
	first, _, _ := strings.Cut(instr, "\n")
	results, _, defines := strings.Cut(first, " = ")
	if !defines {
		return nil
	}
	for _, register := range definedRegister.FindAllStringSubmatch(results, -1) {
		name, _, _ := strings.Cut(register[1], ".") // without its subregister
		opcode := "IMPLICIT_DEF"
		if register[3] != "" { // only a generic register has a type
			opcode = "G_IMPLICIT_DEF"
		}
		stubs = append(stubs, name+register[2]+register[3]+" = "+opcode)
	}
	return stubs
}

// replace puts what with returns in the place of each instruction.
func (f *function) replace(with func(b *block, instr string) []string) {
	for _, b := range f.blocks {
		var instrs []string
		for _, instr := range b.instrs {
			instrs = append(instrs, with(b, instr)...)
		}
		b.instrs = instrs
	}
}

// tidy drops the stubs that nothing reads, and puts the phis first again.
func (f *function) tidy() {
	read := map[string]bool{}
	for _, b := range f.blocks {
		for _, instr := range b.instrs {
			for _, register := range registerName.FindAllString(instr, -1) {
				read[register] = read[register] || !isImplicitDef(instr)
			}
		}
	}
	f.replace(func(_ *block, instr string) []string {
		// A physical register may be read as a part of a wider one.
		if register := registerName.FindString(instr); isImplicitDef(instr) && strings.HasPrefix(register, "%") && !read[register] {
			return nil
		}
		return []string{instr}
	})
	for _, b := range f.blocks {
		others := slices.DeleteFunc(slices.Clone(b.instrs), phiInstr.MatchString)
		b.instrs = append(slices.DeleteFunc(b.instrs, func(instr string) bool { return !phiInstr.MatchString(instr) }), others...)
	}
}

// forgetEdges removes the branches to a block, and has the parser work out the successors anew.
func (f *function) forgetEdges(to *block) {
	leadsThere := func(code string) bool {
		return slices.ContainsFunc(blockReference.FindAllStringSubmatch(code, -1), func(ref []string) bool { return ref[1] == to.number() })
	}
	f.replace(func(_ *block, instr string) []string {
		if leadsThere(instr) && !phiInstr.MatchString(instr) {
			return undefined(instr)
		}
		return []string{instr}
	})
	for _, b := range f.blocks {
		b.headers = slices.DeleteFunc(b.headers, leadsThere)
	}
}

// redirectPhis has the values that came from one block come from another, or with nil removes them.
func (f *function) redirectPhis(from, to *block) {
	f.replace(func(_ *block, instr string) []string {
		at := phiInstr.FindStringIndex(instr)
		if at == nil {
			return []string{instr}
		}
		var kept []string
		for pair := range slices.Chunk(strings.Split(instr[at[1]:], ", "), 2) {
			if ref := blockReference.FindStringSubmatch(pair[len(pair)-1]); ref == nil || ref[1] != from.number() {
				kept = append(kept, pair...)
			} else if to != nil {
				kept = append(kept, pair[0], "%bb."+to.number())
			}
		}
		if kept == nil {
			return undefined(instr)
		}
		return []string{instr[:at[1]] + strings.Join(kept, ", ")}
	})
}

// removeBlock leaves what the block defined undefined, at the start of the function.
func (f *function) removeBlock(going *block) {
	f.blocks = slices.DeleteFunc(f.blocks, func(b *block) bool { return b == going })
	for _, instr := range going.instrs {
		f.blocks[0].instrs = append(undefined(instr), f.blocks[0].instrs...)
	}
	f.forgetEdges(going)
	f.redirectPhis(going, nil)
}

// mergeBlock appends a block to the one before it, in the place of that one's branches.
func (f *function) mergeBlock(going *block) {
	i := slices.Index(f.blocks, going)
	before := f.blocks[i-1]
	f.forgetEdges(going)
	f.redirectPhis(before, nil)
	f.replace(func(b *block, instr string) []string {
		isPhi := phiInstr.MatchString(instr)
		if b == going && isPhi || b == before && !isPhi && blockReference.MatchString(instr) {
			return undefined(instr)
		}
		return []string{instr}
	})
	before.instrs = append(before.instrs, going.instrs...)
	before.headers = slices.DeleteFunc(before.headers, blockReference.MatchString)
	f.blocks = slices.Delete(f.blocks, i, i+1)
	f.redirectPhis(going, before)
}
