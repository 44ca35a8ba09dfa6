package vm

import (
	"math/big"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator/arith"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// A word is the value of a register that is the same in every lane.
type word struct {
	bits      uint64
	undefined bool
}

// evaluate returns the words of a constant of type t.
func (m *machine) evaluate(c *ir.Const, t *ir.Type) []word {
	if bits, ok := c.Bits(); ok {
		return []word{{bits: bits}}
	}
	s := m.shapeOf(t)
	words := make([]word, 0, s.words)
	switch c.Kind {
	case ir.NumberConst:
		if n, ok := new(big.Int).SetString(c.String(), 10); ok && IsWide(t) {
			for _, limb := range arith.LimbsOf(n, t.Bits) {
				words = append(words, word{bits: limb})
			}
		}
	case ir.NullConst, ir.ZeroConst, ir.UndefConst:
		for _, p := range s.parts {
			words = append(words, m.hostScalar(p, 0)...)
			words[p.word].undefined = c.Kind == ir.UndefConst
		}
		return words
	case ir.BytesConst:
		for _, b := range c.Bytes() {
			words = append(words, word{bits: uint64(b)})
		}
		return words
	case ir.AggregateConst:
		for _, member := range c.Elems {
			words = append(words, m.evaluate(member, member.Type())...)
		}
		return words
	case ir.SplatConst:
		return slices.Repeat(m.evaluate(c.Elems[0], t.Elem), int(t.Len))
	case ir.GlobalConst:
		return m.addressOf(c.Symbol)
	case ir.ExprConst:
		if len(s.parts) == 1 {
			words = m.evaluateExpr(c, s.parts[0])
		}
	}
	if len(words) != s.words {
		Unsupported("the constant %.60s", c)
	}
	return words
}

func (m *machine) addressOf(symbol string) []word {
	if obj := m.variables[symbol]; obj != nil {
		return []word{{bits: obj.base}, {bits: obj.id}}
	}
	if fn := m.functions[symbol]; fn != nil {
		return []word{{bits: fn.address}, {bits: unknownProvenance}}
	}
	target := m.aliases[symbol]
	if target == nil {
		GiveUp("the alias @%s refers to itself", symbol)
	}
	delete(m.aliases, symbol)
	defer func() { m.aliases[symbol] = target }()
	return m.evaluate(target, ir.Pointer(0))
}

// evaluateExpr folds a scalar constant expression. It returns nil for one that
// it does not know.
func (m *machine) evaluateExpr(c *ir.Const, result part) []word {
	from := c.Elems[0].Type()
	a := m.evaluate(c.Elems[0], from)
	parts := m.shapeOf(from).parts
	if len(parts) != 1 {
		return nil
	}
	switch c.Op {
	case ir.BitCast, ir.AddrSpaceCast:
		return a
	case ir.PtrToInt, ir.PtrToAddr:
		return []word{{bits: m.target.fromGeneric(parts[0], a[0].bits) & arith.LowBits(result.bits)}}
	case ir.IntToPtr, ir.Trunc, ir.ZExt:
		return m.hostScalar(result, a[0].bits)
	case ir.Add, ir.Sub, ir.Xor:
		if len(c.Elems) == 2 && c.Elems[1].Type().Equal(from) {
			x, y := a[0].bits, m.evaluate(c.Elems[1], from)[0].bits
			return m.hostScalar(result, map[ir.Opcode]uint64{ir.Add: x + y, ir.Sub: x - y, ir.Xor: x ^ y}[c.Op])
		}
	case ir.GetElementPtr:
		indices := make([]ir.Value, len(c.Elems)-1)
		for i := range indices {
			indices[i] = c.Elems[i+1]
		}
		if offset, variable := m.splitIndices(c.Elem, indices); len(variable) == 0 {
			a[0].bits += offset
			return a
		}
	}
	return nil
}

// A scaledIndex is a getelementptr index that is known only at run time.
type scaledIndex struct {
	index ir.Value
	scale uint64
}

// splitIndices turns getelementptr's indices into a constant offset and the rest.
func (m *machine) splitIndices(t *ir.Type, indices []ir.Value) (offset uint64, variable []scaledIndex) {
	for i, index := range indices {
		n, isConst := ir.ConstIndex(index)
		if i > 0 && t.Kind == ir.StructType && t.Member(n) != nil {
			offset, t = offset+m.layout.Offset(t, n), t.Member(n)
			continue
		}
		if i > 0 {
			t = t.Elem
		}
		if t == nil || t.Scalable || index.Type().Scalar().Kind != ir.IntType {
			Unsupported("this getelementptr")
		}
		if isConst {
			offset += uint64(arith.SignExtend(n, m.scalarPart(index.Type().Scalar()).bits)) * m.strideOf(t)
		} else {
			variable = append(variable, scaledIndex{index, m.strideOf(t)})
		}
	}
	return offset, variable
}

// strideOf is the layout's Size, which is slow for the bytes that most getelementptrs count in.
func (m *machine) strideOf(t *ir.Type) uint64 {
	if t.Kind == ir.IntType && t.Bits == 8 { // which LLVM lets no layout pad
		return 1
	}
	return m.layout.Size(t)
}
