package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A kind is a scalar or vector type.
type kind struct {
	float string // its name, or "" for an integer
	bits  int
	n     int // 0 for a scalar
}

var (
	i1, i8, i32, i64 = kind{bits: 1}, kind{bits: 8}, kind{bits: 32}, kind{bits: 64}
	half, bfloat     = kind{float: "half", bits: 16}, kind{float: "bfloat", bits: 16}
	single, double   = kind{float: "float", bits: 32}, kind{float: "double", bits: 64}

	integerWidths = []int{1, 7, 8, 16, 24, 32, 32, 33, 64, 64, 65, 96, 128, 128, 200}
)

func (k kind) String() string {
	name := k.float
	if name == "" {
		name = fmt.Sprint("i", k.bits)
	}
	if k.n > 0 {
		return fmt.Sprintf("<%d x %s>", k.n, name)
	}
	return name
}

// suffix returns the type as an intrinsic's name has it.
func (k kind) suffix() string {
	name := map[string]string{"": "i", "bfloat": "bf", "half": "f", "float": "f", "double": "f"}[k.float] + fmt.Sprint(k.bits)
	if k.n > 0 {
		return fmt.Sprint("v", k.n, name)
	}
	return name
}

func (k kind) times(n int) kind   { return kind{k.float, k.bits, n} }
func (k kind) integer(n int) kind { return kind{bits: n, n: k.n} }
func (k kind) totalBits() int     { return k.bits * max(k.n, 1) }

// A value is an operand in the text of a program.
type value struct {
	kind
	name string
}

func (v value) String() string { return v.kind.String() + " " + v.name }

func (k kind) constant(text any) value {
	if k.n > 0 {
		return value{k, fmt.Sprintf("splat (%s %v)", k.times(0), text)}
	}
	return value{k, fmt.Sprint(text)}
}

const (
	inputBytes   = 256 // of each thread
	slotBytes    = 128 // of output for each value
	scratchBytes = 256
)

// A generator writes a random function (ptr %in, ptr %out) whose behaviour LLVM
// defines wholly. Each statement's result goes to a slot of its own in %out.
type generator struct {
	*rand.Rand
	text         strings.Builder
	declarations map[string]bool
	noLibrary    bool    // as on a GPU, where llc has no functions to call for frem, ldexp and some wide integers
	pool         []value // that dominate what comes next
	names        int
	block        string
	slots        []string // the statements whose results they hold
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) line(format string, args ...any) { fmt.Fprintf(&g.text, format+"\n", args...) }

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// named emits an instruction whose result has no kind, and returns its name.
func (g *generator) named(format string, args ...any) string {
	name := g.name("%v")
	g.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func (g *generator) emit(k kind, format string, args ...any) value {
	return value{k, g.named(format, args...)}
}

// callText returns a call of an intrinsic, which it declares.
func (g *generator) callText(result, name string, args ...fmt.Stringer) string {
	var types, operands []string
	for _, arg := range args {
		operands = append(operands, arg.String())
		if v, ok := arg.(value); ok {
			types = append(types, v.kind.String())
		} else {
			types = append(types, arg.(pointer).typ)
		}
	}
	g.declarations[fmt.Sprintf("declare %s @llvm.%s(%s)", result, name, strings.Join(types, ", "))] = true
	return fmt.Sprintf("call %s @llvm.%s(%s)", result, name, strings.Join(operands, ", "))
}

func (g *generator) call(k kind, name string, args ...fmt.Stringer) value {
	return g.emit(k, "%s", g.callText(k.String(), name, args...))
}

func (g *generator) binary(opcode string, a, b value) value {
	return g.emit(a.kind, "%s %s, %s", opcode, a, b.name)
}

func (g *generator) compare(predicate string, a, b value) value {
	return g.emit(a.integer(1), "%s %s, %s", predicate, a, b.name)
}

func (g *generator) cast(opcode string, v value, to kind) value {
	return g.emit(to, "%s %s to %s", opcode, v, to)
}

func (g *generator) choose(condition, a, b value) value {
	return g.emit(a.kind, "select %s, %s, %s", condition, a, b)
}

// resize converts between integers of any two widths.
func (g *generator) resize(v value, bits int) value {
	switch {
	case bits < v.bits:
		return g.cast("trunc", v, v.integer(bits))
	case bits > v.bits:
		return g.cast(oneOf(g, "zext", "sext"), v, v.integer(bits))
	}
	return v
}

// settled replaces a NaN, whose payload LLVM leaves open, by one that is the same everywhere.
func (g *generator) settled(v value) value {
	if v.float == "" {
		return v
	}
	nan := map[string]string{"half": "0xH7E00", "bfloat": "0xR7FC0", "float": "0x7FF8000000000000", "double": "0x7FF8000000000000"}[v.float]
	return g.choose(g.compare("fcmp uno", v, v), v.constant(nan), v)
}

func (g *generator) randomLength() int { return oneOf(g, 0, 0, 0, 2, 3, 4) }

func (g *generator) integerKind() kind {
	return kind{bits: oneOf(g, integerWidths...), n: g.randomLength()}
}

func (g *generator) floatKind() kind {
	return oneOf(g, half, bfloat, single, single, double, double).times(g.randomLength())
}

func (g *generator) anyKind() kind { return oneOf(g, g.integerKind(), g.floatKind()) }

// operand returns an earlier result, a constant, or something from the thread's input.
func (g *generator) operand(k kind) value {
	earlier := slices.DeleteFunc(slices.Clone(g.pool), func(v value) bool { return v.kind != k })
	switch roll := g.IntN(10); {
	case roll < 5 && len(earlier) > 0:
		return oneOf(g, earlier...)
	case roll == 9 && k.float == "":
		return k.constant(oneOf(g, 0, -1, g.IntN(k.bits)))
	case roll >= 7 && k.float != "" && k.float != "bfloat": // near one another, so that sums round
		return g.binary("fdiv", g.cast("sitofp", g.operand(k.integer(8)), k), k.constant("3.0"))
	}
	stored := k.integer((k.bits + 7) &^ 7)
	if k.bits > 64 || k.bits == 24 || k.bits == 33 { // vectors lie in memory as GPUs can load them
		stored.bits = (k.bits + 63) &^ 63
	}
	at := g.named("getelementptr i8, ptr %%in, i32 %d", 8*g.IntN((inputBytes-stored.totalBits()/8)/8+1))
	v := g.resize(g.emit(stored, "load %s, ptr %s, align 8", stored, at), k.bits)
	if k.float != "" {
		return g.settled(g.cast("bitcast", v, k))
	}
	return v
}

// below returns an i32 that is less than n.
func (g *generator) below(n int) value { return g.binary("urem", g.operand(i32), i32.constant(n)) }

// keep makes a value available to later statements, and part of the output.
func (g *generator) keep(v value, since int) {
	v = g.settled(v)
	g.pool, g.slots = append(g.pool, v), append(g.slots, g.text.String()[since:])
	if v.float == "" && v.bits&63 != 0 {
		v = g.cast("zext", v, v.integer((v.bits+63)&^63))
	}
	g.line("store %s, ptr %s, align 8", v, g.named("getelementptr i8, ptr %%out, i32 %d", (len(g.slots)-1)*slotBytes))
}

func (g *generator) statements(n, depth int) {
	for range n {
		since := g.text.Len()
		makers := []func() value{
			g.integerArithmetic, g.integerArithmetic, g.integerIntrinsic, g.integerIntrinsic, g.floatArithmetic, g.floatIntrinsic,
			g.comparison, g.conversion, g.conversion, g.vectorOperation, g.aggregate, g.memoryOperation, g.memoryOperation,
		}
		if depth > 0 && g.IntN(12) == 0 {
			makers = []func() value{func() value { return g.branches(depth - 1) }, func() value { return g.loop(depth - 1) }}
		}
		g.keep(oneOf(g, makers...)(), since)
	}
}

func (g *generator) label(name string) {
	g.block = name
	g.line("%s:", name)
}

// branches emits a switch whose arms the threads of a warp take differently.
func (g *generator) branches(depth int) value {
	k, arms, end := g.anyKind(), []string{g.name("a"), g.name("b"), g.name("c")}, g.name("end")
	g.line("switch %s, label %%%s [i32 0, label %%%s i32 2, label %%%s]", g.below(4), arms[0], arms[1], arms[2])
	var incoming []string
	for _, arm := range arms {
		outer := len(g.pool)
		g.label(arm)
		g.statements(2, depth)
		incoming = append(incoming, fmt.Sprintf("[%s, %%%s]", g.operand(k).name, g.block))
		g.line("br label %%%s", end)
		g.pool = g.pool[:outer]
	}
	g.label(end)
	return g.emit(k, "phi %s %s", k, strings.Join(incoming, ", "))
}

// loop emits a loop whose trip count differs among threads, and whose phis swap.
func (g *generator) loop(depth int) value {
	k, head, latch, end := g.integerKind(), g.name("head"), g.name("latch"), g.name("end")
	trips, first, second, next, count := g.below(5), g.operand(k), g.operand(k), g.name("%next"), g.name("%count")
	entry, a := g.block, value{k, g.name("%a")}
	g.line("br label %%%s", head)
	g.label(head)
	i := g.emit(i32, "phi i32 [0, %%%s], [%s, %%%s]", entry, count, latch)
	g.line("%s = phi %s [%s, %%%s], [%s, %%%s]", a.name, k, first.name, entry, next, latch)
	b := g.emit(k, "phi %s [%s, %%%s], [%s, %%%s]", k, second.name, entry, a.name, latch)
	g.pool = append(g.pool, i, a, b)
	g.statements(3, depth)
	g.line("br label %%%s", latch)
	g.label(latch)
	g.line("%s = add %s, %s\n%s = add %s, 1", next, b, g.operand(k).name, count, i)
	g.line("br %s, label %%%s, label %%%s", g.compare("icmp ult", i, trips), head, end)
	g.label(end)
	return b
}

// generate returns a function, and the statements behind its slots of output.
func generate(seed uint64, name string, declarations map[string]bool, noLibrary bool) (text string, slots []string) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), declarations: declarations, noLibrary: noLibrary}
	g.line("define void @%s(ptr %%in, ptr %%out) {", name)
	g.label("entry")
	g.line("%%scratch = alloca [%d x i8], align 16", scratchBytes)
	g.copyMemory("memcpy", pointer{"ptr", "%scratch"}, pointer{"ptr", "%in"}, i32.constant(scratchBytes))
	g.statements(60, 2)
	g.line("ret void\n}")
	return g.text.String(), g.slots
}
