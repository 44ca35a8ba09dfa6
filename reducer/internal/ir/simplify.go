package ir

import "slices"

// HasOpaqueControlFlow reports whether the function has edges that cannot be edited.
func (f *Func) HasOpaqueControlFlow() bool {
	return slices.ContainsFunc(f.Blocks, func(b *Block) bool {
		op := b.Terminator().Op
		return op == Other || op == Invoke || op == CallBr
	})
}

// KeepOnly erases all instructions but the roots and those that they use,
// however indirectly. So values that only feed each other go too.
func (f *Func) KeepOnly(isRoot func(*Instr) bool) {
	live := map[*Instr]bool{}
	var pending []*Instr
	mark := func(in *Instr) {
		if !live[in] {
			live[in] = true
			pending = append(pending, in)
		}
	}
	for in := range f.Instrs() {
		if isRoot(in) {
			mark(in)
		}
	}
	for i := 0; i < len(pending); i++ {
		for _, v := range pending[i].Operands() {
			if def, ok := v.(*Instr); ok {
				mark(def)
			}
		}
	}
	Erase(slices.DeleteFunc(slices.Collect(f.Instrs()), func(in *Instr) bool { return live[in] })...)
}

// RemoveTrivialPhis removes the phis that have only one value to choose.
func (f *Func) RemoveTrivialPhis() {
	var pending, trivial []*Instr
	for _, b := range f.Blocks {
		pending = append(pending, b.Phis()...)
	}
	replaced := map[*Instr]bool{}
	for i := 0; i < len(pending); i++ {
		phi := pending[i]
		if phi.Op != Phi || replaced[phi] {
			continue
		}
		if only := onlyIncoming(phi); only != nil {
			pending = append(pending, phi.Users()...)
			ReplaceUses(phi, only)
			replaced[phi] = true
			trivial = append(trivial, phi)
		}
	}
	Erase(trivial...)
}

func onlyIncoming(phi *Instr) (only Value) {
	for i := 0; i < phi.NumOperands(); i += 2 {
		switch v := phi.Operand(i); {
		case v == Value(phi):
		case only == nil:
			only = v
		case !Same(only, v):
			return nil
		}
	}
	return only
}
