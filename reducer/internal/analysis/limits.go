// Package analysis finds what keeps a kernel from launching, and what makes its
// memory accesses slow. Limits are read from the IR alone; accesses are counted
// in the emulator. docs/analyze.md gives the definitions and their sources.
package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A Name says what a limit bounds. It is spelled as in --limit and the JSON.
type Name string

// The limits that a device or the user sets.
const (
	SharedBytes       Name = "shared-bytes" // static and dynamic, of a block
	StaticSharedBytes Name = "static-shared-bytes"
	LocalBytes        Name = "local-bytes" // of a thread
	BlockLocalBytes   Name = "block-local-bytes"
	ParamBytes        Name = "param-bytes"
	Threads           Name = "threads" // of a block
	BlockX            Name = "block-x"
	BlockY            Name = "block-y"
	BlockZ            Name = "block-z"
	GridX             Name = "grid-x"
	GridY             Name = "grid-y"
	GridZ             Name = "grid-z"
)

// The limits that a kernel sets for itself.
const (
	MaxThreads Name = "launch-bounds"
	MinThreads Name = "launch-bounds-min"
	RequiredX  Name = "required-block-x"
	RequiredY  Name = "required-block-y"
	RequiredZ  Name = "required-block-z"
)

var (
	blockAxes    = [3]Name{BlockX, BlockY, BlockZ}
	gridAxes     = [3]Name{GridX, GridY, GridZ}
	requiredAxes = [3]Name{RequiredX, RequiredY, RequiredZ}

	settable = []Name{SharedBytes, StaticSharedBytes, LocalBytes, BlockLocalBytes, ParamBytes, Threads, BlockX, BlockY, BlockZ, GridX, GridY, GridZ}
	allNames = slices.Concat(settable, []Name{MaxThreads, MinThreads, RequiredX, RequiredY, RequiredZ})
)

// IsOwn reports whether the limit is one that a kernel sets for itself.
func (n Name) IsOwn() bool { return !slices.Contains(settable, n) }

// IsGrid reports whether the limit bounds an extent of the grid.
func (n Name) IsGrid() bool { return slices.Contains(gridAxes[:], n) }

// Axis says which of x, y and z the limit is about, if it is about one.
func (n Name) Axis() (axis int, ok bool) {
	i := slices.Index(slices.Concat(blockAxes[:], gridAxes[:], requiredAxes[:]), n)
	return i % 3, i >= 0
}

// ParseName returns the limit that a user named.
func ParseName(text string) (Name, error) { return nameAmong(allNames, text) }

func nameAmong(names []Name, text string) (Name, error) {
	if slices.Contains(names, Name(text)) {
		return Name(text), nil
	}
	var known []string
	for _, name := range names {
		known = append(known, string(name))
	}
	return "", fmt.Errorf("there is no limit %q; %s", text, prose.Suggest(text, known))
}

// Limits holds the limits that are set. The others are no constraint.
type Limits map[Name]uint64

// A Target says which limits apply. The zero value means those of the device
// that each kernel was compiled for.
type Target struct {
	device string
	stated map[string]uint64 // by the driver of a real device
	given  Limits
}

// NewTarget returns the limits of a device of the table, or for "" of each
// kernel's own, with the given ones in their place.
func NewTarget(device string, given map[string]uint64) (Target, error) {
	if _, known := findDevice(device); device != "" && !known {
		return Target{}, fmt.Errorf("there is no device %q in the table; %s", device, prose.Suggest(device, slices.Sorted(maps.Keys(devices))))
	}
	t := Target{device: device, given: Limits{}}
	for _, text := range slices.Sorted(maps.Keys(given)) {
		name, err := nameAmong(settable, text)
		if err != nil && slices.Contains(allNames, Name(text)) {
			err = fmt.Errorf("the limit %q comes from the kernel's attributes and cannot be set; set threads or block-x instead", text)
		}
		if err != nil {
			return Target{}, err
		}
		t.given[name] = given[text]
	}
	return t, nil
}

// OnDevice returns t for a real device. What its driver states outranks the table.
func (t Target) OnDevice(arch string, stated map[string]uint64) Target {
	t.device, t.stated = arch, stated
	return t
}

// Flags returns the command line that selects t.
func (t Target) Flags() (flags []string) {
	if _, known := findDevice(t.device); known {
		flags = append(flags, "--device", t.device)
	}
	for _, name := range settable {
		if n, ok := t.given[name]; ok {
			flags = append(flags, "--limit", fmt.Sprintf("%s=%d", name, n))
		}
	}
	return flags
}

// Device names the device whose limits apply to a kernel, and says whether the table has it.
func (t Target) Device(m *ir.Module, kernel *ir.Func) (name string, known bool) {
	name = cmp.Or(t.device, gpu.TargetOf(m, kernel).CPU)
	_, known = findDevice(name)
	return name, known
}

// A Bound is a limit's value, and who set it.
type Bound struct {
	Value  uint64
	Source string // a device, an architecture, an attribute, "this GPU" or "--limit"
}

// CountsThreads reports whether a bound on the grid depends on the block.
func (b Bound) CountsThreads() bool {
	d, _ := findDevice(b.Source)
	return d.gridCountsThreads || architectures[b.Source].gridCountsThreads
}

// bounds returns what the target allows a kernel with the given block.
func (t Target) bounds(m *ir.Module, kernel *ir.Func, block launch.Dim) map[Name]Bound {
	source, _ := t.Device(m, kernel)
	d, known := findDevice(source)
	if !known {
		source = architecture(m)
		d = architectures[source]
	}
	bounds := map[Name]Bound{}
	for name, n := range d.limits {
		bounds[name] = Bound{n, source}
	}
	if d.gridCountsThreads {
		for axis, name := range gridAxes {
			bounds[name] = Bound{math.MaxUint32 / uint64(max(block[axis], 1)), source}
		}
	}
	for name, n := range t.stated {
		bounds[Name(name)] = Bound{n, "this GPU"}
	}
	if _, ok := t.given[SharedBytes]; ok { // which is then all that is said of shared memory
		delete(bounds, StaticSharedBytes)
	}
	for name, n := range t.given {
		bounds[name] = Bound{n, "--limit"}
	}
	return bounds
}
