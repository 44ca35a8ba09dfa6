package lift

import (
	"fmt"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ptx"
)

// A signature is that of a function in the IR.
type signature struct {
	params []parameter
	result parameter // a struct is returned through a pointer before the other arguments
}

// A parameter is a number or pointer, or else a struct in memory.
type parameter struct {
	typ
	array *ptx.Variable
}

// parameterOf spells a number as an integer, so that a call through a pointer agrees with any callee.
func parameterOf(v *ptx.Variable) parameter {
	if v.IsScalar() {
		return parameter{typ: integer(v.Type.Width())}
	}
	return parameter{typ: generic, array: v}
}

func (p parameter) String() string {
	if p.array != nil {
		return fmt.Sprintf("ptr byval([%d x i8]) align %d", p.array.Size(), p.array.Alignment())
	}
	return p.typ.String()
}

func plainSignature(params, results []*ptx.Variable) *signature {
	s := &signature{result: parameter{typ: void}}
	for _, v := range params {
		s.params = append(s.params, parameterOf(v))
	}
	if len(results) > 0 {
		s.result = parameterOf(results[0])
	}
	return s
}

// systemCalls are the functions that the driver provides.
var systemCalls = map[string]*signature{
	"vprintf":      {[]parameter{{typ: generic}, {typ: generic}}, parameter{typ: i32}},
	"malloc":       {[]parameter{{typ: i64}}, parameter{typ: generic}},
	"free":         {[]parameter{{typ: generic}}, parameter{typ: void}},
	"__assertfail": {[]parameter{{typ: generic}, {typ: generic}, {typ: i32}, {typ: generic}, {typ: i64}}, parameter{typ: void}},
}

func signatureOf(s *symbol) *signature {
	if s.body != nil {
		analyse(s)
		return s.body.signature
	}
	if known := systemCalls[s.name]; known != nil {
		return known
	}
	return plainSignature(s.fn.Params, s.fn.Results)
}

// definedSignature has pointers where the analysis has found them, if all callers are known.
func definedSignature(s *symbol) *signature {
	sig := plainSignature(s.fn.Params, s.fn.Results)
	if s.addressTaken && !s.fn.Kernel {
		return sig
	}
	refine := func(p *parameter, v *ptx.Variable) {
		switch r := s.body.scope.registers[v.Name]; {
		case r == nil:
		case r.content == genericPointer, v.Pointer && r.width == 64:
			p.typ = generic
		default:
			p.typ = typeOf(v.Type)
		}
	}
	for i, v := range s.fn.Params {
		refine(&sig.params[i], v)
	}
	if len(s.fn.Results) > 0 {
		refine(&sig.result, s.fn.Results[0])
	}
	return sig
}

func (s *signature) returned() typ {
	if s.result.array != nil {
		return void
	}
	return s.result.typ
}

func (s *signature) print(name string) string {
	var params []string
	if s.result.array != nil {
		params = append(params, "ptr %result")
	}
	for i, p := range s.params {
		params = append(params, fmt.Sprintf("%s %%arg%d", p, i))
	}
	return fmt.Sprintf("%s %s(%s)", s.returned(), globalName(name), strings.Join(params, ", "))
}

func (f *function) receiveParameters() {
	fn, scope, sig := f.symbol.fn, f.symbol.body.scope, signatureOf(f.symbol)
	for i, v := range fn.Params {
		arg := value{typ: sig.params[i].typ, text: fmt.Sprintf("%%arg%d", i)}
		if m := scope.lookUp(v.Name); m.local != nil {
			m.local.pointer = arg.text
		} else if m.register != nil {
			f.set(m.register, arg)
		}
	}
	if array := sig.result.array; array != nil && scope.locals[array.Name] != nil {
		scope.locals[array.Name].pointer = "%result"
	}
}

func (f *function) ret() {
	t := signatureOf(f.symbol).returned()
	if t == void {
		f.emit("ret void")
		return
	}
	result := constant(t, 0)
	if r := f.symbol.body.scope.registers[f.symbol.fn.Results[0].Name]; r != nil {
		result = f.as(f.get(r), t)
	}
	f.emit("ret %s", result)
}

// A callSite is the operands of: call (results), target, (args), prototype.
type callSite struct {
	results, args     []ptx.Operand
	target, prototype ptx.Operand
}

func callOf(st step) (c callSite, ok bool) {
	rest := st.Operands
	if len(rest) > 0 && rest[0].Kind == ptx.List {
		c.results, rest = rest[0].Elements, rest[1:]
	}
	if len(rest) == 0 {
		return c, false
	}
	c.target, rest = rest[0], rest[1:]
	if len(rest) > 0 && rest[0].Kind == ptx.List {
		c.args, rest = rest[0].Elements, rest[1:]
	}
	if len(rest) > 0 {
		c.prototype = rest[0]
	}
	return c, len(c.results) <= 1
}

func (f *function) calleeSignature(c callSite) *signature {
	if s := f.scope.lookUp(c.target.Name).symbol; s != nil && s.fn != nil && !s.fn.Kernel {
		return signatureOf(s)
	}
	prototype := f.scope.lookUp(c.prototype.Name).prototype
	f.require(prototype != nil)
	return plainSignature(prototype.Params, prototype.Results)
}

func (f *function) call() {
	c, ok := callOf(f.step)
	f.require(ok)
	sig := f.calleeSignature(c)
	f.require(len(c.args) == len(sig.params) && len(c.results) == 0 == (sig.result.typ == void))
	var args []string
	if sig.result.array != nil {
		args = append(args, f.readAs(c.results[0], u64, generic).String())
	}
	for i, p := range sig.params {
		args = append(args, p.String()+" "+f.readAs(c.args[i], u64, p.typ).text)
	}
	target := f.readAs(c.target, u64, generic)
	result := f.compute(sig.returned(), "call %s %s(%s)", sig.returned(), target.text, strings.Join(args, ", "))
	if result.typ != void {
		f.write(c.results[0], result, false)
	}
}
