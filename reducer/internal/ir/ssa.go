package ir

import (
	"cmp"
	"slices"
)

// A variable is memory that only the given loads and stores reach.
type variable struct {
	name          string
	typ           *Type
	loads, stores []*Instr
}

// An ssaBuilder replaces the loads of variables by the values last stored.
// Phis may be needed on the iterated dominance frontier of the stores (Cytron
// and others, 1991), and are made when a load first asks for one. So the work
// for a variable follows its accesses, not the size of the function.
type ssaBuilder struct {
	f        *Func
	blocks   map[*Block]*blockFacts
	position map[*Instr]int // in its block

	// What is made stays outside the blocks until place puts all of it in at once.
	made  []*Instr
	casts map[*Instr]*Instr // by the load or store that each precedes
}

type blockFacts struct {
	*Block
	preds    []*Block
	frontier []*blockFacts
	// The blocks are numbered so that this one dominates just those from number up to end.
	number, end int
	newPhis     []*Instr
}

func newSSABuilder(f *Func) *ssaBuilder {
	s := &ssaBuilder{f: f, blocks: map[*Block]*blockFacts{}, position: map[*Instr]int{}, casts: map[*Instr]*Instr{}}
	for _, b := range f.Blocks {
		s.blocks[b] = &blockFacts{Block: b, preds: b.Preds()}
		for i, in := range b.Instrs {
			s.position[in] = i
		}
	}
	tree := Dominators(f)
	s.numberBlocks(tree)
	for _, b := range f.Blocks {
		s.addToFrontiers(s.blocks[b], tree)
	}
	return s
}

func (s *ssaBuilder) numberBlocks(tree *Tree) {
	children := map[*Block][]*Block{}
	for _, b := range tree.Order()[1:] {
		children[tree.Parent(b)] = append(children[tree.Parent(b)], b)
	}
	next := 0
	var visit func(*Block)
	visit = func(b *Block) {
		s.blocks[b].number = next
		next++
		for _, child := range children[b] {
			visit(child)
		}
		s.blocks[b].end = next
	}
	visit(s.f.Blocks[0])
}

// addToFrontiers adds a block to the frontier of those that dominate one of its predecessors, but not itself.
func (s *ssaBuilder) addToFrontiers(join *blockFacts, tree *Tree) {
	for _, pred := range join.preds {
		for b := pred; b != tree.Parent(join.Block); b = tree.Parent(b) {
			facts := s.blocks[b]
			if n := len(facts.frontier); n > 0 && facts.frontier[n-1] == join {
				break // the walk from another predecessor has been here
			}
			facts.frontier = append(facts.frontier, join)
		}
	}
}

// A definer is a block in which a variable gets a new value: by a store, or because values meet there.
type definer struct {
	*blockFacts
	stores []*Instr // in order
	isJoin bool
	phi    *Instr
	above  *definer // the nearest that dominates this one
}

// definersOf returns a variable's definers by their numbers. The entry is always one.
func (s *ssaBuilder) definersOf(v *variable) []*definer {
	var definers []*definer
	byBlock := map[*blockFacts]*definer{}
	add := func(b *blockFacts) *definer {
		if byBlock[b] == nil {
			byBlock[b] = &definer{blockFacts: b}
			definers = append(definers, byBlock[b])
		}
		return byBlock[b]
	}
	add(s.blocks[s.f.Blocks[0]])
	slices.SortFunc(v.stores, func(a, b *Instr) int { return s.position[a] - s.position[b] })
	for _, store := range v.stores {
		d := add(s.blocks[store.Block])
		d.stores = append(d.stores, store)
	}
	for i := 0; i < len(definers); i++ {
		for _, b := range definers[i].frontier {
			add(b).isJoin = true
		}
	}
	slices.SortFunc(definers, func(a, b *definer) int { return a.number - b.number })
	for i, d := range definers[1:] {
		d.above = definers[i].dominating(d.number)
	}
	return definers
}

// dominating climbs from a definer to the first that dominates the block with a later number.
func (d *definer) dominating(number int) *definer {
	for d.end <= number {
		d = d.above
	}
	return d
}

// A lookup finds the values of one variable.
type lookup struct {
	*ssaBuilder
	*variable
	definers []*definer
}

func (s *ssaBuilder) replaceLoads(v *variable) {
	l := lookup{s, v, s.definersOf(v)}
	for _, load := range v.loads {
		value := l.valueAfter(s.blocks[load.Block], s.position[load])
		ReplaceUses(load, s.convert(value, load.Type(), load))
	}
}

// valueAfter returns the variable's value after the first n instructions of a block.
func (l lookup) valueAfter(b *blockFacts, n int) Value {
	i, defines := slices.BinarySearchFunc(l.definers, b.number, func(d *definer, number int) int { return d.number - number })
	if !defines {
		d := l.definers[i-1].dominating(b.number)
		return l.valueAfter(d.blockFacts, len(d.Instrs))
	}
	d := l.definers[i]
	earlier, _ := slices.BinarySearchFunc(d.stores, n, func(store *Instr, n int) int { return l.position[store] - n })
	switch {
	case earlier > 0:
		store := d.stores[earlier-1]
		l.giveName(store.Operand(0))
		return l.convert(store.Operand(0), l.typ, store)
	case d.isJoin:
		return l.phiOf(d)
	case d.above != nil:
		return l.valueAfter(d.above.blockFacts, len(d.above.Instrs))
	}
	return Zero(l.typ)
}

func (l lookup) phiOf(d *definer) *Instr {
	if d.phi == nil {
		d.phi = NewPhi(l.typ)
		d.phi.Name, d.phi.Block = l.name, d.Block
		d.newPhis = append(d.newPhis, d.phi)
		l.made = append(l.made, d.phi)
		for _, pred := range d.preds {
			d.phi.AddIncoming(l.valueAfter(l.blocks[pred], len(pred.Instrs)), pred)
		}
	}
	return d.phi
}

// giveName gives an unnamed value the name of the variable that holds it.
func (v *variable) giveName(value Value) {
	if l := localOf(value); l != nil {
		l.Name = cmp.Or(l.Name, v.name)
	}
	if cast, ok := value.(*Instr); ok && cast.Op == AddrSpaceCast {
		v.giveName(cast.Operand(0))
	}
}

// convert returns v as another type, with a cast in front of an instruction if need be.
func (s *ssaBuilder) convert(v Value, to *Type, before *Instr) Value {
	if v.Type().Identical(to) {
		return v
	}
	if earlier, ok := v.(*Instr); ok && (earlier.Op == BitCast || earlier.Op == AddrSpaceCast) && earlier.Operand(0).Type().Identical(to) {
		return earlier.Operand(0)
	}
	if cast := s.casts[before]; cast != nil {
		return cast
	}
	op, _ := conversion(v.Type(), to)
	cast := NewCast(op, v, to)
	cast.Block, cast.Attachments = before.Block, before.Attachments.Only("dbg")
	s.casts[before] = cast
	s.made = append(s.made, cast)
	return cast
}

// place puts the new phis and casts into their blocks.
func (s *ssaBuilder) place() {
	for _, b := range s.f.Blocks {
		instrs := s.blocks[b].newPhis
		slices.Reverse(instrs)
		for _, in := range b.Instrs {
			if cast := s.casts[in]; cast != nil {
				instrs = append(instrs, cast)
			}
			instrs = append(instrs, in)
		}
		b.Instrs = instrs
	}
}

// eraseUnused erases the new phis and casts that served only stores which have gone since.
func (s *ssaBuilder) eraseUnused() {
	isNew := map[*Instr]bool{}
	for _, in := range s.made {
		isNew[in] = true
	}
	s.f.KeepOnly(func(in *Instr) bool { return !isNew[in] })
}
