package ir

import "slices"

// The functions here keep use lists and phis right. Whether the result obeys
// LLVM's other rules is for Check to say.

func (in *Instr) link(v Value) {
	if l := localOf(v); l != nil {
		l.users = append(l.users, in)
	}
}

func (in *Instr) unlink(v Value) {
	if l := localOf(v); l != nil {
		// From the end, which is where ReplaceUses takes them.
		for i := len(l.users) - 1; i >= 0; i-- {
			if l.users[i] == in {
				l.users = slices.Delete(l.users, i, i+1)
				return
			}
		}
	}
}

func newInstr(op Opcode, t *Type, operands ...Value) *Instr {
	in := &Instr{Op: op, typ: t}
	in.addOperands(operands...)
	return in
}

func (in *Instr) addOperands(values ...Value) {
	for _, v := range values {
		in.ops = append(in.ops, operand{Value: v, typ: v.Type()})
		in.link(v)
	}
}

func (in *Instr) removeOperands(from, to int) {
	for _, op := range in.ops[from:to] {
		in.unlink(op.Value)
	}
	in.ops = slices.Delete(in.ops, from, to)
}

// NewBinary returns "op a, b", in no block yet.
func NewBinary(op Opcode, a, b Value) *Instr { return newInstr(op, a.Type(), a, b) }

// NewPhi returns a phi with no incoming values, in no block yet.
func NewPhi(t *Type) *Instr { return newInstr(Phi, t) }

// NewJump returns "br label %target", in no block yet.
func NewJump(target *Block) *Instr { return newInstr(Br, Void, target) }

// NewReturn returns a ret of the zero value of t, in no block yet.
func NewReturn(t *Type) *Instr {
	if t.Kind == VoidType {
		return newInstr(Ret, Void)
	}
	return newInstr(Ret, Void, Zero(t))
}

// AddIncoming gives a phi its value for one edge from pred.
func (in *Instr) AddIncoming(v Value, pred *Block) {
	in.addOperands(v, pred)
	in.ops[len(in.ops)-2].typ = in.typ
}

// SetOperand replaces operand i.
func (in *Instr) SetOperand(i int, v Value) {
	in.unlink(in.ops[i].Value)
	in.ops[i].Value = v
	in.link(v)
}

// SetIndex changes the one index of a getelementptr, which may get another type.
func (in *Instr) SetIndex(index Value) {
	in.SetOperand(1, index)
	in.ops[1].typ = index.Type()
}

// RemoveArg removes argument i of a call.
func (in *Instr) RemoveArg(i int) {
	in.removeOperands(1+i, 2+i)
	in.numArgs--
	in.Elem = in.typ // the function type may be left out unless it is variadic
}

// DropTailMarker turns "tail call" into "call".
func (in *Instr) DropTailMarker() {
	if in.Op == Call {
		in.keyword = ""
	}
}

// ReplaceUses makes every user of a parameter, block or instruction use another value.
func ReplaceUses(old, replacement Value) {
	l := localOf(old)
	for old != replacement && len(l.users) > 0 {
		user := l.users[len(l.users)-1]
		user.SetOperand(slices.IndexFunc(user.ops, func(op operand) bool { return op.Value == old }), replacement)
	}
}

// Insert puts an instruction into the block at the given index.
func (b *Block) Insert(index int, in *Instr) {
	in.Block = b
	b.Instrs = slices.Insert(b.Instrs, index, in)
}

// Index returns the instruction's position in its block.
func (in *Instr) Index() int { return slices.Index(in.Block.Instrs, in) }

// Erase removes instructions, and the debug information that describes them.
// They may use one another, but nothing else may use them.
func Erase(instrs ...*Instr) {
	blocks := map[*Block]bool{}
	for _, in := range slices.Clone(instrs) {
		if in.Block != nil {
			blocks[in.Block] = true
			in.Block = nil
			in.removeOperands(0, len(in.ops))
			eraseDebugUsers(&in.local)
		}
	}
	for b := range blocks {
		b.Instrs = slices.DeleteFunc(b.Instrs, func(in *Instr) bool { return in.Block == nil })
	}
}

func eraseDebugUsers(l *local) {
	if slices.ContainsFunc(l.users, (*Instr).IsDebug) {
		Erase(slices.DeleteFunc(slices.Clone(l.users), func(u *Instr) bool { return !u.IsDebug() })...)
	}
}

// SetTerminator replaces the block's terminator by one with the same or fewer
// successors, which takes over its source location.
func (b *Block) SetTerminator(next *Instr) {
	old, lost := b.Terminator(), b.Succs()
	next.Attachments = old.Attachments.Only("dbg")
	Erase(old)
	b.Insert(len(b.Instrs), next)
	for _, kept := range b.Succs() {
		i := slices.Index(lost, kept)
		lost = slices.Delete(lost, i, i+1)
	}
	for _, succ := range lost {
		succ.forgetEdge(b)
	}
}

// forgetEdge removes one edge from pred from the block's phis.
func (b *Block) forgetEdge(pred *Block) {
	for _, phi := range b.Phis() {
		for i := 0; i < len(phi.ops); i += 2 {
			if phi.ops[i+1].Value == Value(pred) {
				phi.removeOperands(i, i+2)
				break
			}
		}
	}
}

// AddParam appends a parameter. The caller must update the calls.
func (f *Func) AddParam(t *Type, name string) *Param {
	param := &Param{local: local{Name: name}, typ: t}
	f.Params = append(f.Params, param)
	return param
}

// RemoveParam removes an unused parameter. The caller must update the calls.
func (f *Func) RemoveParam(i int) {
	eraseDebugUsers(&f.Params[i].local)
	f.Params = slices.Delete(f.Params, i, i+1)
}
