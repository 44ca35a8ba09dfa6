package ir

import "slices"

// Clone returns a module that can be edited without changing m. It lacks m's
// uselistorder directives, which hold only while nothing changes.
func (m *Module) Clone() *Module {
	c := new(*m)
	c.useOrders, c.LiftedFrom = nil, ""
	c.Groups = slices.Clone(m.Groups)
	c.Metadata = slices.Clone(m.Metadata)
	c.Globals = make([]*Global, len(m.Globals))
	for i, g := range m.Globals {
		c.Globals[i] = new(*g)
	}
	c.Funcs = make([]*Func, len(m.Funcs))
	for i, f := range m.Funcs {
		c.Funcs[i] = f.clone()
	}
	return c
}

func (f *Func) clone() *Func {
	c := new(*f)
	c.useOrders = nil
	copies := map[Value]Value{}
	c.Params = make([]*Param, len(f.Params))
	for i, param := range f.Params {
		c.Params[i] = new(*param)
		c.Params[i].users = nil
		copies[param] = c.Params[i]
	}
	c.Blocks = copyBlocks(f, c, copies)
	return c
}

// copyBlocks copies from's body for another function. Copies must map from's
// parameters on entry.
func copyBlocks(from, to *Func, copies map[Value]Value) []*Block {
	blocks := make([]*Block, len(from.Blocks))
	for i, b := range from.Blocks {
		c := &Block{local: local{Name: b.Name}, Func: to, label: b.label, Instrs: make([]*Instr, len(b.Instrs))}
		instrs := make([]Instr, len(b.Instrs))
		for j, in := range b.Instrs {
			instrs[j] = *in
			instrs[j].Block, instrs[j].users, instrs[j].ops = c, nil, slices.Clone(in.ops)
			c.Instrs[j] = &instrs[j]
			if len(in.users) > 0 {
				copies[in] = c.Instrs[j]
			}
		}
		blocks[i], copies[b] = c, c
	}
	for _, b := range blocks {
		for _, in := range b.Instrs {
			for i, op := range in.ops {
				if localOf(op.Value) != nil {
					in.ops[i].Value = copies[op.Value]
					in.link(in.ops[i].Value)
				}
			}
		}
	}
	return blocks
}
