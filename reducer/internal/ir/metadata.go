package ir

import (
	"slices"
	"strconv"
	"strings"
)

// A Node is an immutable metadata node:
//
//	!7 = distinct !DILocation(line: 63, column: 15, scope: !3)
//	!8 = !{i32 1, !"wchar_size", ptr @kernel}
type Node struct {
	Kind     string // "DILocation"; empty for a tuple
	Distinct bool
	Fields   []Field

	number  int  // in the source, plus one; 0 for a node made by an edit
	inline  bool // written where it is used, as !DIExpression() is
	bare    bool // a list in braces with no "!", as in GenericDINode
	defined bool
}

// A Field is one operand of a Node. At most one of Text, Node and Const is set;
// none means null.
type Field struct {
	Key   string
	Text  string
	Node  *Node
	Const *Const
}

// StringField returns a field whose value is a string.
func StringField(key, value string) Field { return Field{Key: key, Text: quote(value)} }

// Type makes a node a Value, so that it can be an operand.
func (*Node) Type() *Type { return Metadata }

// Field returns the field with the given key. Like the accessors built on it,
// it accepts a nil node, so a chain of look-ups needs one check at its end.
func (n *Node) Field(key string) Field {
	if n != nil {
		for _, f := range n.Fields {
			if f.Key == key {
				return f
			}
		}
	}
	return Field{}
}

// Ref returns the node that a field refers to, or nil.
func (n *Node) Ref(key string) *Node { return n.Field(key).Node }

// Str returns a string field, decoded.
func (n *Node) Str(key string) string { return n.Field(key).String() }

// Int returns a numeric field, or 0.
func (n *Node) Int(key string) int {
	v, err := strconv.Atoi(n.Field(key).Text)
	if err != nil {
		return 0
	}
	return v
}

// String returns the field's text, decoded if it is a string.
func (f Field) String() string { return unquote(strings.TrimPrefix(f.Text, "!")) }

// With returns a new node like n in which one field is replaced or added.
func (n *Node) With(field Field) *Node {
	fields := slices.Clone(n.Fields)
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Key == field.Key }); i >= 0 {
		fields[i] = field
	} else {
		fields = append(fields, field)
	}
	return &Node{Kind: n.Kind, Distinct: n.Distinct, Fields: fields}
}

// An Attachment ties a node to an instruction, function or global: !dbg !7.
type Attachment struct {
	Name string // without the "!"
	Node *Node
}

// Attachments is an immutable list of attachments.
type Attachments []Attachment

// Get returns the named attachment, or nil.
func (as Attachments) Get(name string) *Node {
	for _, a := range as {
		if a.Name == name {
			return a.Node
		}
	}
	return nil
}

// Only returns the attachments with one of the given names.
func (as Attachments) Only(names ...string) Attachments {
	return slices.DeleteFunc(slices.Clone(as), func(a Attachment) bool { return !slices.Contains(names, a.Name) })
}

// With returns the list with the named attachment set, or removed if n is nil.
func (as Attachments) With(name string, n *Node) Attachments {
	out := slices.DeleteFunc(slices.Clone(as), func(a Attachment) bool { return a.Name == name })
	if n != nil {
		out = append(out, Attachment{name, n})
	}
	return out
}

// NamedMetadata is a line such as
//
//	!llvm.dbg.cu = !{!0}
type NamedMetadata struct {
	Name  string
	Nodes []*Node // immutable
}

// Named returns the nodes listed under a name.
func (m *Module) Named(name string) []*Node {
	for _, list := range m.Metadata {
		if list.Name == name {
			return list.Nodes
		}
	}
	return nil
}

// FilterNamed keeps the entries of named metadata that keep accepts, and drops
// lists that this leaves empty.
func (m *Module) FilterNamed(keep func(list string, entry *Node) bool) {
	var lists []NamedMetadata
	for _, list := range m.Metadata {
		nodes := slices.DeleteFunc(slices.Clone(list.Nodes), func(n *Node) bool { return !keep(list.Name, n) })
		if len(nodes) > 0 {
			lists = append(lists, NamedMetadata{list.Name, nodes})
		}
	}
	m.Metadata = lists
}

// FilterAttachments keeps the attachments whose names keep accepts.
func (m *Module) FilterAttachments(keep func(name string) bool) {
	filter := func(as *Attachments) {
		*as = slices.DeleteFunc(slices.Clone(*as), func(a Attachment) bool { return !keep(a.Name) })
	}
	for _, g := range m.Globals {
		filter(&g.Attachments)
	}
	for _, f := range m.Funcs {
		filter(&f.Attachments)
	}
	for in := range m.Instrs() {
		filter(&in.Attachments)
	}
}

// Nodes returns every node that the module can reach, in a fixed order.
// Nothing else is printed, which is how a cut drops its metadata.
func (m *Module) Nodes() []*Node {
	var nodes []*Node
	seen := map[*Node]bool{nil: true}
	add := func(n *Node) *Node {
		if !seen[n] {
			seen[n] = true
			nodes = append(nodes, n)
		}
		return n
	}
	m.mapRoots(add)
	for _, line := range m.verbatim {
		for _, ref := range line.refs {
			if n, ok := ref.(*Node); ok {
				add(n)
			}
		}
	}
	for i := 0; i < len(nodes); i++ {
		for _, f := range nodes[i].Fields {
			add(f.Node)
		}
	}
	return nodes
}

// RewriteNodes replaces the metadata graph by a copy in which each node has
// the fields that edit returns. Edit must not change the node it is given.
func (m *Module) RewriteNodes(edit func(*Node) []Field) {
	copies := map[*Node]*Node{nil: nil}
	var pending []*Node
	copyOf := func(n *Node) *Node {
		c, ok := copies[n]
		if !ok {
			c = new(*n)
			c.Fields = slices.Clone(edit(n))
			copies[n] = c
			pending = append(pending, c)
		}
		return c
	}
	m.mapRoots(copyOf)
	for i := 0; i < len(pending); i++ {
		for j, f := range pending[i].Fields {
			pending[i].Fields[j].Node = copyOf(f.Node)
		}
	}
}

// mapRoots replaces each node that the module names directly by f's result.
// It writes nothing where f returns its argument.
func (m *Module) mapRoots(f func(*Node) *Node) {
	attachments := func(as *Attachments) {
		for i, a := range *as {
			if n := f(a.Node); n != a.Node {
				*as = slices.Clone(*as)
				(*as)[i].Node = n
			}
		}
	}
	for i := range m.Metadata {
		list := &m.Metadata[i]
		for j, old := range list.Nodes {
			if n := f(old); n != old {
				list.Nodes = slices.Clone(list.Nodes)
				list.Nodes[j] = n
			}
		}
	}
	for _, g := range m.Globals {
		attachments(&g.Attachments)
	}
	for _, fn := range m.Funcs {
		attachments(&fn.Attachments)
		for in := range fn.Instrs() {
			for i, op := range in.ops {
				if old, ok := op.Value.(*Node); ok {
					if n := f(old); n != old {
						in.ops[i].Value = n
					}
				}
			}
			attachments(&in.Attachments)
		}
	}
}
