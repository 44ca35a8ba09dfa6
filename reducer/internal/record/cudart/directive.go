package cudart

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// Each directive of OpenMP is a call of the offload runtime, with its map clauses as arrays.
// We read them, and hand the call on. The driver's calls that follow are that directive's.
var directiveRows = []shim.Row{
	shim.On((*thread).targetRegion, "__tgt_target_kernel"),
	shim.On(dataDirective(startsData), "__tgt_target_data_begin_mapper __tgt_target_data_begin_nowait_mapper"),
	shim.On(dataDirective(endsData), "__tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper"),
	shim.On(dataDirective(updatesData), "__tgt_target_data_update_mapper __tgt_target_data_update_nowait_mapper"),
}

// A directiveKind stands for the driver's call in a history.
type directiveKind string

const (
	runsRegion  directiveKind = "omp target"
	startsData  directiveKind = "omp target data"
	endsData    directiveKind = "omp target exit data"
	updatesData directiveKind = "omp target update"
)

type directive struct {
	kind   directiveKind
	at     launch.Line
	device int32
	items  []mapItem
	made   []address // the allocations that it has made
}

// A mapItem is one entry of the arrays.
type mapItem struct {
	expression string
	base       address      // what the region is given: the pointer, or the variable's address
	host       launch.Range // the section
	flags      uint64
}

// The bits of a mapItem's flags. The top 16 give the item of the struct that it is a member of, from 1.
const (
	mapTo, mapFrom = 0x1, 0x2
	mapAlways      = 0x4
	mapPointee     = 0x10 // base is the address of the pointer
	mapParameter   = 0x20
	mapPrivate     = 0x80
	mapLiteral     = 0x100
	mapImplicit    = 0x200
	mapAttach      = 0x4000
	mapStrided     = 1 << 44
	memberShift    = 48
	maxItems       = 1 << 16
)

// hasMemory reports whether an item is a section that gets an allocation of its own, unless it is mapped already.
func (i mapItem) hasMemory() bool {
	return i.host.Size > 0 && i.flags&(mapPrivate|mapLiteral|mapAttach|mapStrided) == 0 && (i.flags>>memberShift == 0 || i.flags&mapPointee != 0)
}

func (i mapItem) mapType() launch.MapType {
	return []launch.MapType{launch.MapAlloc, launch.MapTo, launch.MapFrom, launch.MapToFrom}[i.flags&(mapTo|mapFrom)]
}

// An ident is clang's ident_t. Its text is ";file;function;line;column;;".
type ident struct {
	_    [4]int32
	Text address
}

type mapArrays struct{ Bases, Starts, Sizes, Flags, Names address }

type kernelArguments struct {
	Version, Count uint32
	mapArrays
}

func (t *thread) targetRegion(at shim.Pointer[ident], device int64, _, _ int32, _ address, pointer shim.Pointer[kernelArguments]) (uint64, error) {
	arguments, err := pointer.Get()
	if err != nil {
		return 0, err
	}
	return t.direct(runsRegion, at, device, arguments.Count, arguments.mapArrays)
}

func dataDirective(kind directiveKind) any {
	return func(t *thread, at shim.Pointer[ident], device int64, count uint32, bases, starts, sizes, flags, names address) (uint64, error) {
		return t.direct(kind, at, device, count, mapArrays{bases, starts, sizes, flags, names})
	}
}

func (t *thread) direct(kind directiveKind, at shim.Pointer[ident], device int64, count uint32, arrays mapArrays) (uint64, error) {
	words, name := t.request.Words, t.request.Name
	items, err := t.readItems(uint64(count), arrays)
	if err != nil {
		return 0, err
	}
	d := &directive{kind: kind, at: t.lineOf(at), device: int32(device), items: items}
	if device == -1 {
		number, _ := t.callRuntime("omp_get_default_device") // without which the next call fails too
		d.device = int32(number)
	}
	if kind == runsRegion || kind == startsData {
		t.checkSections(d)
	}
	outer := t.directive
	t.directive = d
	defer func() { t.directive = outer }()
	result, err := t.callRuntime(name, words[:]...)
	if err == nil {
		t.noteMappings()
	}
	return result, err
}

// callRuntime calls the real offload runtime, whose locks another thread may hold while it waits for us.
func (t *thread) callRuntime(name string, args ...uint64) (uint64, error) {
	function, err := t.request.Sibling(name)
	if err != nil || function == 0 {
		return 0, cmp.Or(err, errors.New("the program is not linked to LLVM's shared offload runtime"))
	}
	return t.client.CallAside(function, args...)
}

func (t *thread) readItems(count uint64, arrays mapArrays) ([]mapItem, error) {
	var columns [5][]uint64
	for i, array := range []address{arrays.Bases, arrays.Starts, arrays.Sizes, arrays.Flags, arrays.Names} {
		columns[i] = make([]uint64, min(count, maxItems))
		if array != 0 {
			err := readInto(columns[i], shim.At[uint64](t.client, array))
			if err != nil {
				return nil, err
			}
		}
	}
	items := make([]mapItem, len(columns[0]))
	var named string
	for i := range items {
		items[i] = mapItem{base: address(columns[0][i]), host: launch.Range{Offset: columns[1][i], Size: columns[2][i]}, flags: columns[3][i]}
		fields := t.fieldsAt(address(columns[4][i]))
		items[i].expression = expressionIn(fields)
		if items[i].expression != "" {
			named = items[i].expression
		} else if isFlangs(fields) && named != "" { // the elements of the array whose descriptor came before
			items[i].expression = named + "(:)"
		}
		if items[i].flags&mapPointee != 0 {
			items[i].base, _ = shim.At[address](t.client, items[i].base).Get() // the runtime is about to read it too
		}
	}
	return items, nil
}

func isFlangs(fields []string) bool { return len(fields) > 2 && path.IsAbs(fields[1]) }

// expressionIn reads clang's ";expression;file;…" and flang's ";/file;variable;…".
func expressionIn(fields []string) string {
	if isFlangs(fields) {
		fields = fields[1:]
	}
	if len(fields) < 2 || fields[1] == "unknown" {
		return ""
	}
	return fields[1]
}

// fieldsAt splits one of the compiler's constant texts.
func (t *thread) fieldsAt(text address) []string {
	if text != 0 && t.texts[text] == nil {
		whole, _ := shim.StringAt(t.client, text).Get() // without it there is no name
		t.texts[text] = strings.Split(whole, ";")
	}
	return t.texts[text]
}

// lineOf prefers what the directive says of itself, since an optimiser may merge the calls of several.
func (t *thread) lineOf(at shim.Pointer[ident]) launch.Line {
	id, _ := at.Get() // then it has no text
	fields := t.fieldsAt(id.Text)
	if len(fields) < 4 {
		return launch.LineOf(t.request.Stack().Line())
	}
	file, function := fields[1], fields[2]
	number, _ := strconv.Atoi(fields[3]) // 0 is no line
	if known, found := t.code.SourceFile(file); found && number > 0 {
		return launch.Line{File: known.Name, Directory: known.Directory, Line: number, Function: function}
	}
	line := launch.LineOf(t.request.Stack().Line())
	if path.Base(file) == path.Base(line.File) {
		line.Line = cmp.Or(number, line.Line)
	}
	return line
}

// mappingOf describes an item, with those that are its members. Its allocation begins with some padding.
func (d *directive) mappingOf(index int, padding uint64) *launch.Mapping {
	item := d.items[index]
	m := &launch.Mapping{
		Expression: item.expression, Type: item.mapType(), Implicit: item.flags&mapImplicit != 0,
		Skipped: int64(item.host.Offset - uint64(item.base)), Size: item.host.Size,
	}
	for _, member := range d.items {
		if int(member.flags>>memberShift) == index+1 && member.flags&(mapPointee|mapAttach) == 0 && member.host.Size > 0 {
			place := launch.Range{Offset: member.host.Offset - item.host.Offset + padding, Size: member.host.Size}
			m.Members = append(m.Members, launch.Member{Expression: member.expression, Type: member.mapType(), Range: place})
		}
	}
	if i := slices.IndexFunc(m.Members, func(member launch.Member) bool { return member.Size == m.Size }); i >= 0 {
		m.Expression, m.Type, m.Members = m.Members[i].Expression, m.Members[i].Type, nil
	}
	return m
}

// reach returns how far before its allocation a pointer that the directive makes may point.
func (d *directive) reach() (bytes uint64) {
	for _, item := range d.items {
		if skipped := item.host.Offset - uint64(item.base); item.hasMemory() && skipped < 1<<40 {
			bytes = max(bytes, skipped)
		}
	}
	return bytes
}

// unmapped returns the pointers that a region is given with nothing mapped behind them.
func (t *thread) unmapped(d *directive) (names []string) {
	for _, item := range d.items {
		isPointer := item.host.Size == 0 && item.flags&mapParameter != 0 && item.expression != ""
		if isPointer && t.mappingAt(d.device, launch.Range{Offset: item.host.Offset, Size: 1}) == nil {
			names = append(names, item.expression)
		}
	}
	return names
}
