package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

var scalarBytes = map[string]uint64{
	"char": 1, "bool": 1, "int8_t": 1, "uint8_t": 1, "short": 2, "int16_t": 2, "uint16_t": 2, "float": 4, "int32_t": 4, "uint32_t": 4,
	"long": 8, "double": 8, "size_t": 8, "int64_t": 8, "uint64_t": 8,
}

// elementType returns the type that the kernel declares for a buffer's elements,
// if that is a number of a given size, or else "".
func elementType(l *launch.Launch, sources source.Set, object failure.Object, size uint64) string {
	if declared, declaredSize := declaredType(l, sources, object.Symbol); object.Storage == failure.Buffer && declaredSize == size {
		return declared
	}
	return ""
}

// DeclaredSize returns that of a buffer's elements if the kernel declares them as numbers, or else 0.
func DeclaredSize(l *launch.Launch, sources source.Set, buffer string) uint64 {
	if view := l.ViewOf(nil, buffer, 0); view != nil {
		return view.DType.Size()
	}
	_, size := declaredType(l, sources, buffer)
	return size
}

func declaredType(l *launch.Launch, sources source.Set, buffer string) (declared string, size uint64) {
	i := slices.IndexFunc(l.Args, func(arg launch.Arg) bool { return arg.Kind == launch.BufferArg && arg.Buffer == buffer })
	if i < 0 {
		return "", 0
	}
	params := sources.Params(l.Func())
	if params == nil || params[i].Type.Scalar() == "" {
		return "", 0
	}
	declared, size = params[i].Type.Scalar(), 4 // that of int
	for word := range strings.FieldsSeq(declared) {
		size = cmp.Or(scalarBytes[word], size)
	}
	return declared, size
}

func isUnsigned(declared string) bool {
	return strings.HasPrefix(declared, "u") || declared == "size_t"
}

// Element words some bytes of a launch's buffer: "`choice[45]`", or "byte 180 of `cells`".
func Element(l *launch.Launch, sources source.Set, span launch.Span) string {
	if view := l.ViewOf(nil, span.Buffer, int64(span.Offset)); view != nil {
		return prose.Code(view.Subscript(int64(span.Offset)))
	}
	if span.Size > 0 && span.Offset%span.Size == 0 && elementType(l, sources, failure.BufferNamed(span.Buffer), span.Size) != "" {
		return prose.Code(fmt.Sprintf("%s[%d]", l.Label(span.Buffer), span.Offset/span.Size))
	}
	return fmt.Sprintf("byte %s of %s", prose.Number(span.Offset), prose.Code(l.Label(span.Buffer)))
}
