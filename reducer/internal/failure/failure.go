// Package failure describes what went wrong in a run, as a value with a stable signature.
package failure

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// Access says which way memory was accessed. An atomic update is a write.
type Access string

// The values of Access.
const (
	Read  Access = "read"
	Write Access = "write"
)

// Storage says what sort of memory an Object is.
type Storage uint8

// The values of Storage.
const (
	NoStorage  Storage = iota
	Buffer             // of the launch
	Variable           // a global or constant variable of the module
	Shared             // a variable in shared memory
	Private            // a stack slot
	Parameter          // a struct passed by value
	LaunchInfo         // where AMDGPU kernels read the launch's size
	Heap               // a block from the device's malloc
)

// An Object is a range of memory with bounds of its own. Its value identifies
// it across the candidates of a reduction, which its address does not.
type Object struct {
	Storage Storage
	Symbol  string    // the buffer's or variable's name
	Origin  ir.Origin // of the alloca, the parameter or the call of malloc
}

// BufferNamed returns the object that a launch's buffer is.
func BufferNamed(name string) Object { return Object{Storage: Buffer, Symbol: name} }

// A Failure is one thread's fault, or a launch's wrong result.
type Failure struct {
	Kind   Kind
	Doubt  Doubt
	Instr  *ir.Instr     // nil for a wrong result
	Stack  []ir.Location // Instr's place, then the calls that led there
	Nearby bool          // Instr has no line, and Stack[0] is that of a neighbour
	Block  launch.Dim
	Thread launch.Dim
	// Cluster is that of the launch.
	Cluster launch.Dim
	// Interval counts the barriers that the thread's block had completed.
	Interval uint32
	// Other is the second party: the access that a write races with, the free
	// that came before, or a thread
	// that is not at the barrier. Its Instr is nil if that thread has ended.
	Other *Failure
	// Cause is the overflow that a bad address or a poison value came from, if any.
	Cause *Failure

	Access     Access // empty unless memory is involved
	Size       uint64 // of the access
	Align      uint64 // that the access needs
	Address    uint64
	Object     Object // that the pointer was derived from, if known
	ObjectName string // in source terms
	ObjectSize uint64
	Offset     int64 // into Object, or else the address
	// View is the argument by which Object was reached, if the type of its elements is known.
	View *launch.View

	// Got is a wrong result's element, once its store is known.
	Got     []byte
	Message string // an assertion's condition
	Limit   string // the name of the limit that a launch breaks
	// OnHost marks a failure of the calls of the host, which Message words.
	OnHost bool
	// Result is what Instr gave, where that is the suspect.
	Result uint64
	// Schedule is the one that showed a suspect, if the launch's own did not.
	Schedule uint32
	// OutOfScope marks a race of atomics of which one is atomic only within its block.
	OutOfScope bool
}

// Location returns where the failure is in the source.
func (f *Failure) Location() ir.Location {
	if len(f.Stack) == 0 {
		return ir.Location{}
	}
	return f.Stack[0]
}

// Place is Location, but never in a header of the toolkit if the user's code called that.
func (f *Failure) Place() ir.Location { return gpu.UserFrame(f.Stack) }

// InTriton reports whether the failure is in a kernel that was written in Python, which knows no threads.
func (f *Failure) InTriton() bool { return len(f.Stack) > 0 && gpu.IsPython(f.Stack[0].File) }

// InOpenMP reports whether the failure is in a target region.
func (f *Failure) InOpenMP() bool {
	return len(f.Stack) > 0 && gpu.IsTargetRegion(f.Stack[len(f.Stack)-1].Function)
}

// Program returns Triton's program_id, which counts clusters where there are such.
func (f *Failure) Program() launch.Dim {
	return launch.Dim{f.Block[0] / max(f.Cluster[0], 1), f.Block[1], f.Block[2]}
}

// Signature is equal for two reports of one bug, and for a case and its
// reduction. So it leaves out whatever depends on the input or the machine:
// threads, offsets, buffers and folders.
func (f *Failure) Signature() string { return f.signature((*Failure).Place) }

// InnermostSignature is Signature at Location. Servers may hold that for a failure in a toolkit's header.
func (f *Failure) InnermostSignature() string { return f.signature((*Failure).Location) }

func (f *Failure) signature(placeOf func(*Failure) ir.Location) string {
	if f.Kind == WrongResult && f.Object.Storage == Buffer {
		return fmt.Sprintf("%s in %s", f.Kind, f.Object.Symbol)
	}
	if f.Kind == WrongResult {
		return fmt.Sprintf("%s in %s", f.Kind, f.ObjectName)
	}
	if f.Kind == LaunchLimit {
		return fmt.Sprintf("%s %s in %s", f.Kind, f.Limit, gpu.SourceName(f.Location().Function))
	}
	sides := []string{f.side(placeOf(f))}
	if f.Other != nil && len(f.Other.Stack) > 0 {
		sides = append(sides, f.Other.side(placeOf(f.Other)))
	}
	// Which of two writes comes first, or which barrier has fewer threads, depends on the input.
	if f.Other != nil && f.Access == f.Other.Access {
		slices.Sort(sides)
	}
	return fmt.Sprintf("%s %s", f.Kind, strings.Join(sides, " and "))
}

// side names what one party to a failure does, and where.
func (f *Failure) side(at ir.Location) string {
	side := strings.TrimSpace(fmt.Sprintf("%s in %s", f.Access, gpu.SourceName(at.Function)))
	if at.Line != 0 {
		side += fmt.Sprintf(" at %s:%d", path.Base(strings.ReplaceAll(at.File, `\`, "/")), at.Line)
	} else if f.Message != "" && !f.OnHost {
		side += ": " + f.Message
	}
	return side
}

// Locate sets Instr and Stack. Optimised code often has line 0, and then the
// nearest line among the instruction's operands and users stands in for it.
func (f *Failure) Locate(in *ir.Instr, callers []*ir.Instr) {
	f.Instr, f.Stack = in, in.Locations()
	if f.Stack[0].Line == 0 {
		if near := nearestWithLine(in); near != nil {
			f.Stack, f.Nearby = near.Locations(), true
		}
	}
	for _, call := range callers {
		f.Stack = append(f.Stack, call.Locations()...)
	}
}

func nearestWithLine(in *ir.Instr) *ir.Instr {
	const searched = 64
	if in.Block != nil && in.Block.Func.Attachments.Get("dbg") == nil {
		return nil
	}
	queue, seen := []*ir.Instr{in}, map[*ir.Instr]bool{in: true}
	visit := func(next *ir.Instr) {
		if len(queue) < searched && !seen[next] && !next.IsDebug() {
			seen[next] = true
			queue = append(queue, next)
		}
	}
	for i := 0; i < len(queue); i++ {
		if queue[i].Location().Line != 0 {
			return queue[i]
		}
		for _, v := range queue[i].Operands() {
			if def, ok := v.(*ir.Instr); ok {
				visit(def)
			}
		}
		for _, user := range queue[i].Users() {
			if len(queue) == searched {
				break
			}
			visit(user)
		}
	}
	if in.Block != nil && in.Block.Terminator() != nil && in.Block.Terminator().Op == ir.Unreachable && in.Block.Terminator().Location().Line != 0 {
		return in.Block.Terminator()
	}
	return nil
}
