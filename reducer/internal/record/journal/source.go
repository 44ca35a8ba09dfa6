package journal

import (
	"sync"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/source"
)

// files has a *source.File for each path, as a program may allocate a million times.
var files sync.Map

// FileOf returns the source that a line is in.
func FileOf(at launch.Line) *source.File {
	file, known := files.Load(at.Path())
	if !known {
		texts := source.Texts{}
		texts.Add(at.File, at.Path())
		file, _ = files.LoadOrStore(at.Path(), source.Parse(texts[at.File]))
	}
	return file.(*source.File)
}

// VariableOf returns the host's variable that an op has allocated into, or "".
func VariableOf(op *Op) string {
	at := launch.LineOf(op.Stack.Line())
	return FileOf(at).AllocatedInto(at.Line)
}

// nearestUse corrects the line of a load, which an optimiser gives to the statement that uses
// its value. If that line reads through no pointer, it is the last before it that reads through a variable.
func nearestUse(at launch.Line, variable string) launch.Line {
	const reach = 8
	if variable == "" || FileOf(at).Dereferences(at.Line, "") {
		return at
	}
	for line := at.Line - 1; line >= at.Line-reach; line-- {
		if FileOf(at).Dereferences(line, variable) {
			at.Line = line
			break
		}
	}
	return at
}
