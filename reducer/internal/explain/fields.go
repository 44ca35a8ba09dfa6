package explain

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

const maxTypeDepth = 32

// sourceTypes has, from full debug information, the type of each variable and
// struct argument, and the type of each buffer's elements.
type sourceTypes map[failure.Object]*ir.Node

func sourceTypesOf(original *launch.Launch) sourceTypes {
	types, kernel := sourceTypes{}, original.Func()
	for _, g := range original.Module.Globals {
		t := g.Attachments.Get("dbg").Ref("var").Ref("type")
		types[failure.Object{Storage: failure.Shared, Symbol: g.Name}] = t
		types[failure.Object{Storage: failure.Variable, Symbol: g.Name}] = t
	}
	signature := kernel.Attachments.Get("dbg").Ref("type").Ref("types")
	if signature == nil || len(signature.Fields) != 1+len(kernel.Params) { // the ABI has split or added some
		return types
	}
	for i, param := range kernel.Params {
		t, arg := bare(signature.Fields[1+i].Node), original.Args[i]
		if param.Attrs.ByValue() != nil {
			types[failure.Object{Storage: failure.Parameter, Origin: param.Origin}] = t
		} else if arg.Kind == launch.BufferArg && arg.Offset == 0 && t.Field("tag").Text == "DW_TAG_pointer_type" {
			types[failure.BufferNamed(arg.Buffer)] = t.Ref("baseType")
		}
	}
	return types
}

// bare strips typedefs and qualifiers.
func bare(t *ir.Node) *ir.Node {
	for range maxTypeDepth {
		if t == nil || t.Kind != "DIDerivedType" || t.Field("tag").Text == "DW_TAG_pointer_type" || t.Int("size") > 0 {
			break
		}
		t = t.Ref("baseType")
	}
	return t
}

func bytesOf(t *ir.Node) uint64 { return uint64(max(bare(t).Int("size"), 0)) / 8 }

func elements(t *ir.Node) []ir.Field {
	if list := t.Ref("elements"); list != nil {
		return list.Fields
	}
	return nil
}

// path returns what follows an object's name to select a span, such as "[3].child[1]".
func (types sourceTypes) path(span trace.Span) (string, bool) {
	t := types[*span.Object]
	size := bytesOf(t)
	if size == 0 {
		return "", false
	}
	if span.Object.Storage != failure.Buffer {
		return pathIn(t, span.Offset, span.Size, 0)
	}
	rest, ok := pathIn(t, span.Offset%size, span.Size, 0)
	return fmt.Sprintf("[%d]%s", span.Offset/size, rest), ok
}

func pathIn(t *ir.Node, offset, size uint64, depth int) (string, bool) {
	t = bare(t)
	switch tag := t.Field("tag").Text; {
	case depth > maxTypeDepth || offset >= bytesOf(t):
	case offset == 0 && size == bytesOf(t):
		return "", true
	case tag == "DW_TAG_array_type":
		indices, stride := "", bytesOf(t)
		for _, dimension := range elements(t) {
			if stride /= uint64(max(dimension.Node.Int("count"), 1)); stride == 0 {
				return "", false
			}
			indices, offset = fmt.Sprintf("%s[%d]", indices, offset/stride), offset%stride
		}
		rest, ok := pathIn(t.Ref("baseType"), offset, size, depth+1)
		return indices + rest, ok
	case tag == "DW_TAG_structure_type", tag == "DW_TAG_class_type":
		for _, field := range elements(t) {
			member := field.Node
			if start := uint64(member.Int("offset")) / 8; member.Field("tag").Text == "DW_TAG_member" && offset-start < bytesOf(member) {
				rest, ok := pathIn(member.Ref("baseType"), offset-start, size, depth+1)
				return "." + member.Str("name") + rest, ok
			}
		}
	}
	return "", false
}
