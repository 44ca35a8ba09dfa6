// Package lift turns PTX into LLVM IR, so that the emulator, the cuts and llc
// need no second form.
//
// It prints IR in which each register is a stack slot, parses that, and has
// ir.Promote make SSA of it. Registers that hold addresses become pointers
// (pointers.go), so an access is checked against the object that it came from.
// What LLVM has no instruction for stays one statement of inline PTX (asm.go).
// So does what nobody knows: the emulator then names it, if it is reached.
package lift

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// Link lifts the whole of one module, or of several that were compiled
// separately. A fault of the text is a *ptx.Error.
func Link(units ...string) (*ir.Module, error) {
	return lift(units, func(*symbol) bool { return true })
}

// Kernel is Link for only one kernel, the variables, and what those refer to.
func Kernel(name string, units ...string) (*ir.Module, error) {
	return lift(units, func(s *symbol) bool { return s.name == name || s.variable != nil && s.variable.Space != ptx.Shared })
}

func lift(texts []string, isRoot func(*symbol) bool) (*ir.Module, error) {
	p, err := link(texts)
	if err != nil {
		return nil, err
	}
	for _, s := range p.symbols {
		if isRoot(s) {
			p.need(s)
		}
	}
	if err := p.readBodies(); err != nil {
		return nil, err
	}
	m, err := ir.Parse(p.print())
	if err == nil {
		tidy(m)
		err = m.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("the PTX could not be turned into LLVM IR; if ptxas accepts it, this is a bug in gpu-reduce: %s", err.Error())
	}
	if len(texts) == 1 {
		m.LiftedFrom = strings.TrimRight(texts[0], "\x00")
	}
	return m, nil
}

// A program is the units that are linked into one module.
type program struct {
	symbols []*symbol
	names   map[string]bool // that are taken in the module
	pending []*symbol       // needed, and not yet read

	debug        debugInfo
	declarations map[string]bool // of intrinsics
}

// A unit is one file of PTX.
type unit struct {
	*ptx.Module
	scope *scope
}

// A symbol is a function, or a variable in memory.
type symbol struct {
	name     string // in the module
	unit     *unit
	variable *ptx.Variable
	fn       *ptx.Func

	needed       bool
	addressTaken bool
	body         *body // of a function that is defined, once it is read
}

func (s *symbol) isDefined() bool {
	return s.fn != nil && s.fn.Defined || s.variable != nil && !s.variable.Extern
}

func link(texts []string) (*program, error) {
	if len(texts) == 0 {
		return nil, errors.New("there is no PTX")
	}
	p := &program{names: map[string]bool{}, declarations: map[string]bool{}, debug: debugInfo{byText: map[string]string{}, pathsByName: map[string]string{}}}
	visible := map[string]*symbol{}
	for _, text := range texts {
		m, err := ptx.Parse(text)
		if err != nil {
			return nil, err
		}
		u := &unit{Module: m, scope: newScope(nil)}
		for _, v := range m.Variables {
			p.declare(&symbol{name: v.Name, unit: u, variable: v}, v.Linkage, visible)
		}
		for _, f := range m.Funcs {
			p.declare(&symbol{name: f.Name, unit: u, fn: f}, f.Linkage, visible)
		}
		for _, alias := range slices.Sorted(maps.Keys(m.Aliases)) {
			u.scope.symbols[alias] = u.scope.symbols[m.Aliases[alias]]
		}
	}
	// Private names give way to those by which the host asks.
	for name := range visible {
		p.names[name] = true
	}
	for _, s := range p.symbols {
		if visible[s.name] != s {
			s.name = p.unique(s.name)
		}
	}
	return p, nil
}

// declare adds a symbol to its unit. Of several with one name, the first definition counts.
func (p *program) declare(s *symbol, linkage ptx.Linkage, visible map[string]*symbol) {
	known := s.unit.scope.symbols[s.name]
	if known == nil && linkage != ptx.Private {
		known = visible[s.name]
	}
	if known == nil {
		known, p.symbols = s, append(p.symbols, s)
	} else if s.isDefined() && !known.isDefined() {
		*known = *s
	}
	s.unit.scope.symbols[s.name] = known
	if linkage != ptx.Private {
		visible[s.name] = known
	}
}

func (p *program) unique(name string) string {
	if p.names[name] {
		name = fmt.Sprintf("%s$%d", name, len(p.names))
	}
	p.names[name] = true
	return name
}

func (p *program) need(s *symbol) {
	if !s.needed {
		s.needed, p.pending = true, append(p.pending, s)
	}
}

// readBodies reads what is needed, and what that refers to.
func (p *program) readBodies() error {
	anyMayBeCalled := false
	for i := 0; i < len(p.pending); i++ {
		s := p.pending[i]
		refers, err := p.references(s)
		if err != nil {
			return err
		}
		if s.body != nil && s.body.callsIndirectly && !anyMayBeCalled {
			anyMayBeCalled = true
			targets, err := p.addressTaken()
			if err != nil {
				return err
			}
			refers = append(refers, targets...)
		}
		for _, other := range refers {
			p.need(other)
		}
	}
	return nil
}

// addressTaken looks everywhere, as another kernel may have left an address in memory.
func (p *program) addressTaken() (functions []*symbol, err error) {
	for _, s := range p.symbols {
		if _, err := p.references(s); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(p.symbols), func(s *symbol) bool { return s.fn == nil || !s.addressTaken }), nil
}

func (p *program) references(s *symbol) (refers []*symbol, err error) {
	if s.variable != nil {
		for _, address := range s.variable.Addresses {
			target := s.unit.scope.symbols[address.Symbol]
			if target == nil {
				return nil, &ptx.Error{Line: s.variable.Line, Message: address.Symbol + " is not declared"}
			}
			target.addressTaken, refers = true, append(refers, target)
		}
		return refers, nil
	}
	if !s.fn.Defined {
		return nil, nil
	}
	if s.body == nil {
		s.body, err = p.readBody(s)
		if err != nil {
			return nil, err
		}
	}
	return s.body.refers, nil
}

func (p *program) print() string {
	var out strings.Builder
	out.WriteString("target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\ntarget triple = \"nvptx64-nvidia-cuda\"\n")
	for _, s := range p.symbols {
		switch {
		case !s.needed:
		case s.variable != nil:
			out.WriteString(printVariable(s))
		case s.body != nil:
			out.WriteString(p.printFunction(s))
		default:
			fmt.Fprintf(&out, "declare %s\n", signatureOf(s).print(s.name))
		}
	}
	for _, declaration := range slices.Sorted(maps.Keys(p.declarations)) {
		out.WriteString(declaration)
	}
	out.WriteString(p.debug.print())
	return out.String()
}
