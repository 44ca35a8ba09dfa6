package ptx

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

var spaces = []Space{Reg, Param, Local, Shared, Global, Const}

func (p *parser) atSpace() bool {
	return p.token.kind == directiveToken && slices.Contains(spaces, Space(p.token.text))
}

// variables parses a declaration of one or more variables.
func (p *parser) variables() (declared []*Variable) {
	common := p.variableType()
	for more := true; more; more = p.accept(",") {
		v := p.declarator(common)
		if p.accept("=") {
			p.initialValue(v)
		}
		declared = append(declared, v)
	}
	p.endStatement()
	return declared
}

var vectorLanes = map[string]uint64{"v2": 2, "v4": 4, "v8": 8}

// variableType parses all that comes before a variable's name.
func (p *parser) variableType() Variable {
	if !p.atSpace() {
		p.unexpected("a declaration")
	}
	v := Variable{Line: p.token.line, Space: Space(p.advance().text), Lanes: 1}
	for p.token.kind == directiveToken {
		word := p.advance()
		switch {
		case word.text == "align":
			align := p.count(1 << 30)
			if bits.OnesCount64(align) != 1 {
				fail(word.line, "the alignment %d is not a power of two", align)
			}
			if !v.Pointer { // after .ptr it is that of the memory pointed to
				v.Align = align
			}
		case word.text == "ptr":
			v.Pointer = true
			if p.atSpace() {
				v.Pointer = p.advance().text == string(Global)
				p.skipAlignment()
			}
		case word.text == "attribute":
			v.Managed = slices.Contains(p.attributes(), "managed")
		case vectorLanes[word.text] != 0:
			v.Lanes = vectorLanes[word.text]
		case types[word.text].Kind != 0:
			v.Type = types[word.text]
		default:
			fail(word.line, "expected a type, found %s", word)
		}
	}
	if v.Type.Kind == 0 {
		p.unexpected("a type")
	}
	return v
}

func (p *parser) skipAlignment() {
	if p.atDirective("align") {
		p.advance()
		p.literal()
	}
}

// attributes parses a list such as (.managed, .unified(1, 2)), and returns the names.
func (p *parser) attributes() (names []string) {
	p.expect("(")
	p.list(")", func() {
		names = append(names, p.take(directiveToken, "an attribute"))
		if p.accept("(") {
			p.list(")", func() { p.literal() })
		}
	})
	return names
}

// declarator parses a name with its range or dimensions.
func (p *parser) declarator(v Variable) *Variable {
	v.Name = p.name()
	if p.accept("<") {
		v.Range = p.count(math.MaxInt32)
		p.expect(">")
	}
	size := v.Size()
	for p.accept("[") {
		var n uint64
		if !p.at("]") {
			n = p.number().Value
		}
		if n > MaxVariableBytes/size || len(v.Dims) == MaxDepth {
			fail(v.Line, "%s is larger than the limit of %d GiB in %d dimensions", v.Name, MaxVariableBytes>>30, MaxDepth)
		}
		size *= max(n, 1)
		v.Dims = append(v.Dims, n)
		p.expect("]")
	}
	return &v
}

func (p *parser) initialValue(v *Variable) {
	if v.Type.Kind == Opaque { // the settings of a sampler
		p.skipBraces()
		return
	}
	shape := v.Dims
	if v.Lanes > 1 {
		shape = append(slices.Clone(shape), v.Lanes)
	}
	rows := p.initialiser(v, shape)
	if len(v.Dims) > 0 && v.Dims[0] == 0 {
		v.Dims[0] = rows
	}
	if uint64(len(v.Data)) > v.Size() {
		fail(v.Line, "the initial value of %s is larger than the variable", v.Name)
	}
	for _, address := range v.Addresses {
		if address.At+8 > uint64(len(v.Data)) {
			fail(v.Line, "the initial value of %s ends within an address", v.Name)
		}
	}
}

// initialiser appends the value of an array of the given shape, and returns how many rows it has.
func (p *parser) initialiser(v *Variable, shape []uint64) (rows uint64) {
	if len(shape) == 0 || !p.accept("{") {
		p.initialElement(v)
		return 1
	}
	start, rowSize := uint64(len(v.Data)), v.Type.Size()
	for _, n := range shape[1:] {
		rowSize *= n
	}
	p.list("}", func() {
		if p.at("{") {
			p.padTo(v, start+rows*rowSize)
		}
		p.initialiser(v, shape[1:])
		rows++
	})
	return rows
}

func (p *parser) padTo(v *Variable, size uint64) {
	missing := size - min(size, uint64(len(v.Data)))
	if missing > p.padding {
		fail(v.Line, "the initial value of %s leaves out too much of its rows", v.Name)
	}
	p.padding -= missing
	v.Data = append(v.Data, make([]byte, missing)...)
}

func (p *parser) initialElement(v *Variable) {
	var element [16]byte
	switch {
	case p.token.kind == nameToken:
		if v.Type.Size() != 8 {
			fail(p.token.line, "an address does not fit an element of %s", v.Name)
		}
		p.addAddress(v, p.symbolAddress())
	case p.token.kind == numberToken && p.lookAhead().text == "(":
		p.addressByte(v)
	default:
		binary.LittleEndian.PutUint64(element[:], p.number().Bits(v.Type))
	}
	v.Data = append(v.Data, element[:v.Type.Size()]...)
}

// addressByte parses one byte of an address in an array of bytes: 0xFF00(table) is the second.
func (p *parser) addressByte(v *Variable) {
	line, mask := p.token.line, p.literal().Value
	p.expect("(")
	address := p.symbolAddress()
	p.expect(")")
	if mask == 0xff {
		p.addAddress(v, address)
	}
	address.At = uint64(len(v.Data) - bits.TrailingZeros64(mask)/8)
	if len(v.Addresses) == 0 || v.Addresses[len(v.Addresses)-1] != address {
		fail(line, "the bytes of an address in %s are supported only whole and in order", v.Name)
	}
}

func (p *parser) addAddress(v *Variable, address SymbolAddress) {
	address.At = uint64(len(v.Data))
	if n := len(v.Addresses); n > 0 && v.Addresses[n-1].At+8 > address.At {
		fail(p.token.line, "two addresses overlap in %s", v.Name)
	}
	v.Addresses = append(v.Addresses, address)
}

// symbolAddress parses table+4 or generic(table)+4.
func (p *parser) symbolAddress() SymbolAddress {
	name := p.name()
	if name == "generic" && p.accept("(") {
		name = p.name()
		p.expect(")")
	}
	return SymbolAddress{Symbol: name, Offset: int64(p.offset())}
}
