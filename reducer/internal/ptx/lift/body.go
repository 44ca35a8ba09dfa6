package lift

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// A register is a PTX register, or a parameter that is one number.
type register struct {
	width       int
	isFloat     bool
	isParameter bool
	pointerFacts
	slot string // its alloca, once it is used
}

// A local is an array on the stack: a .local variable, or a struct that is passed or returned.
type local struct {
	*ptx.Variable
	pointer string // its alloca or parameter, once it is used
}

// A scope has the names of a pair of braces, a function or a unit.
type scope struct {
	outer      *scope
	registers  map[string]*register
	ranges     map[string]*ptx.Variable // %r for %r<7>
	locals     map[string]*local
	symbols    map[string]*symbol
	labels     map[string]string // the names of their blocks
	prototypes map[string]*ptx.Prototype
	targets    map[string][]string
}

func newScope(outer *scope) *scope {
	return &scope{
		outer: outer, registers: map[string]*register{}, ranges: map[string]*ptx.Variable{}, locals: map[string]*local{},
		symbols: map[string]*symbol{}, labels: map[string]string{}, prototypes: map[string]*ptx.Prototype{}, targets: map[string][]string{},
	}
}

// A meaning is what a name stands for. At most one field is set.
type meaning struct {
	register  *register
	local     *local
	symbol    *symbol
	label     string
	prototype *ptx.Prototype
	targets   *scope // that has a list of branch targets under the name
}

func (s *scope) lookUp(name string) meaning {
	stem := strings.TrimRight(name, "0123456789")
	number, err := strconv.ParseUint(name[len(stem):], 10, 32)
	for ; s != nil; s = s.outer {
		if v := s.ranges[stem]; err == nil && v != nil && number < v.Range && s.registers[name] == nil {
			s.registers[name] = newRegister(v)
		}
		m := meaning{register: s.registers[name], local: s.locals[name], symbol: s.symbols[name], label: s.labels[name], prototype: s.prototypes[name]}
		if s.targets[name] != nil {
			m.targets = s
		}
		if m != (meaning{}) {
			return m
		}
	}
	return meaning{}
}

func newRegister(v *ptx.Variable) *register {
	return &register{width: v.Type.Width(), isFloat: isNative(v.Type), isParameter: v.Space == ptx.Param}
}

// A step is an instruction, or the start of a block.
type step struct {
	*ptx.Instruction
	label string
	loc   *ptx.Loc
	scope *scope
}

// A body is a function with its braces undone.
type body struct {
	scope           *scope // of the parameters
	steps           []step
	refers          []*symbol
	callsIndirectly bool

	analysed  bool
	signature *signature // once the analysis has ended
}

func (p *program) readBody(s *symbol) (*body, error) {
	statements, err := s.fn.Body()
	if err != nil {
		return nil, err
	}
	b := &body{scope: newScope(s.unit.scope)}
	for _, v := range append(s.fn.Params, s.fn.Results...) {
		p.declareIn(b.scope, s.unit, v)
	}
	if err := p.flatten(b, s, statements, newScope(b.scope)); err != nil {
		return nil, err
	}
	for _, st := range b.steps {
		if st.Instruction != nil {
			b.noteReferences(st, st.Operands)
		}
	}
	return b, nil
}

func (p *program) flatten(b *body, s *symbol, block ptx.Block, in *scope) error {
	for _, statement := range block {
		switch st := statement.(type) {
		case ptx.Block:
			if err := p.flatten(b, s, st, newScope(in)); err != nil {
				return err
			}
		case *ptx.Variable:
			p.declareIn(in, s.unit, st)
		case *ptx.Label:
			if in.labels[st.Name] != "" {
				return &ptx.Error{Line: s.fn.Line, Message: fmt.Sprintf("%s has the label %s twice", s.fn.Name, st.Name)}
			}
			in.labels[st.Name] = "L" + strconv.Itoa(len(b.steps))
			b.steps = append(b.steps, step{label: in.labels[st.Name]})
		case *ptx.Loc:
			b.steps = append(b.steps, step{loc: st})
		case *ptx.Prototype:
			in.prototypes[st.Name] = st
		case *ptx.Targets:
			in.targets[st.Name] = st.Names
		case *ptx.Instruction:
			b.steps = append(b.steps, step{Instruction: st, scope: in})
		}
	}
	return nil
}

func (p *program) declareIn(in *scope, u *unit, v *ptx.Variable) {
	switch {
	case v.Range > 0 && v.IsScalar():
		in.ranges[v.Name] = v
	case v.IsScalar() && (v.Space == ptx.Reg || v.Space == ptx.Param):
		in.registers[v.Name] = newRegister(v)
	case v.Space == ptx.Reg: // a vector, which no compiler declares; its uses stay unknown
	case v.Space == ptx.Local, v.Space == ptx.Param:
		in.locals[v.Name] = &local{Variable: v}
	default:
		s := &symbol{name: p.unique(v.Name), unit: u, variable: v}
		in.symbols[v.Name], p.symbols = s, append(p.symbols, s)
	}
}

func (b *body) noteReferences(st step, operands []ptx.Operand) {
	for _, o := range operands {
		b.noteReferences(st, o.Elements)
		if o.Kind != ptx.Name {
			continue
		}
		m := st.scope.lookUp(o.Name)
		b.callsIndirectly = b.callsIndirectly || st.Opcode == "call" && (m.prototype != nil || m.targets != nil)
		if m.symbol != nil {
			b.refers = append(b.refers, m.symbol)
			m.symbol.addressTaken = m.symbol.addressTaken || st.Opcode != "call"
		}
	}
}

// registerOf returns the register that an operand names, or nil.
func (st step) registerOf(o ptx.Operand) *register {
	if o.Kind != ptx.Name {
		return nil
	}
	return st.scope.lookUp(o.Name).register
}
