package cudart

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/journal"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/resident"
)

// A mapping ties a section of the host's memory to an allocation.
type mapping struct {
	*launch.Mapping
	device     int32
	host       launch.Range
	allocation *resident.Allocation
	life       *journal.Life
	padding    uint64 // before the section, in the allocation

	// agreed has what the host and the device both held at each byte's last transfer. Bytes that had none are unwritten.
	agreed    *launch.Bytes
	excused   int           // regions that were run again for a change of the host's
	writer    *journal.Op   // the last region to change it, unless its results were copied back or used since
	earlyRead []launch.Step // such a region, and the line of the host that seems to read its results next
}

// maxUnmapped bounds the mappings that are remembered after their end.
const maxUnmapped = 256

// mappingAt returns the first mapping that overlaps some of the host's memory, or nil.
func (p *process) mappingAt(device int32, host launch.Range) *mapping {
	for _, m := range p.mappings {
		if m.device == device && m.host.Within(host).Size > 0 {
			return m
		}
	}
	return nil
}

// mappingOf makes that of a variable of declare target when it is first asked for.
func (p *process) mappingOf(a *resident.Allocation) *mapping {
	if i := slices.IndexFunc(p.mappings, func(m *mapping) bool { return m.allocation == a }); i >= 0 {
		return p.mappings[i]
	}
	if a == nil || a.Variable == nil || p.declared[a.Variable.Global.Name].Size != a.Size {
		return nil
	}
	m := &mapping{device: a.Device, host: p.declared[a.Variable.Global.Name], allocation: a, life: p.journal.Of(a)}
	m.agreed, _ = a.Variable.InitialContents() // its addresses count as attached pointers
	m.Mapping = &launch.Mapping{Expression: m.life.Symbol, Type: launch.MapDeclared, Size: a.Size}
	m.life.Mapping, m.life.Made = m.Mapping, p.journal.Begin(journal.Op{Action: launch.Allocate, Call: "omp declare target"})
	p.mappings = append(p.mappings, m)
	return m
}

// noteMappings asks the runtime where the current directive has put its items.
func (t *thread) noteMappings() {
	d := t.directive
	for i, item := range d.items {
		if len(d.made) == 0 || !item.hasMemory() || t.mappingAt(d.device, item.host) != nil {
			continue
		}
		at, _ := t.callRuntime("omp_get_mapped_ptr", item.host.Offset, uint64(d.device)) // 0 is in no allocation
		a := t.memory.Find(address(at))
		if a == nil || !slices.Contains(d.made, a.Address) || a.Size-a.Offset(address(at)) < item.host.Size {
			continue
		}
		m := &mapping{device: d.device, host: item.host, allocation: a, life: t.journal.Of(a), padding: a.Offset(address(at)), agreed: a.Data}
		m.Mapping = d.mappingOf(i, m.padding)
		m.life.Mapping, m.life.Symbol = m.Mapping, variableOf(m.Mapping)
		a.Name, t.mappings = func() string { return m.life.Symbol }, append(t.mappings, m)
		t.checkHostObject(m, item.base)
	}
	d.made = nil
}

var (
	sections   = regexp.MustCompile(`(\[[^\[\]]*:[^\[\]]*\])+$`)
	lastMember = regexp.MustCompile(`(\.|->)\w+(\[.*\])?$`)
)

// variableOf returns what a mapping is a section of, or its members are members of.
func variableOf(m *launch.Mapping) string {
	if len(m.Members) > 0 {
		return lastMember.ReplaceAllString(m.Members[0].Expression, "")
	}
	name := sections.ReplaceAllString(m.Expression, "")
	if open := strings.Index(name, "["); open > 0 && strings.Contains(name, ":") { // with brackets in its bounds
		return name[:open]
	}
	return name
}

// noteTransfer is told of a copy that has been made.
func (t *thread) noteTransfer(to, from address, size uint64) {
	if m := t.mappingOf(t.memory.Find(from)); m != nil {
		if m.earlyRead != nil && t.directive != nil && t.directive.at.Function == m.earlyRead[0].At.Function {
			t.confirmHostRead(m)
		}
		m.writer, m.earlyRead = nil, nil
		m.agree(m.allocation.Offset(from), to, size)
	}
	if m := t.mappingOf(t.memory.Find(to)); m != nil {
		m.agree(m.allocation.Offset(to), from, size)
	}
}

func (m *mapping) agree(offset uint64, host address, size uint64) {
	switch {
	case uint64(host)-m.host.Offset != offset-m.padding:
	case size == m.allocation.Size:
		m.agreed = m.allocation.Data
	default:
		m.agreed = m.agreed.Patched(m.allocation.Data.Cut(offset, size))
	}
}

// endMapping is told of an allocation that has been freed.
func (p *process) endMapping(a *resident.Allocation) {
	m := p.mappingOf(a)
	if m == nil || m.Type == launch.MapDeclared {
		return
	}
	p.mappings = slices.DeleteFunc(p.mappings, func(other *mapping) bool { return other == m })
	p.checkSaved(m)
	p.ended = append(p.ended[max(0, len(p.ended)+1-maxUnmapped):], &mapping{device: m.device, host: m.host, life: m.life})
}

// formerMapping returns the life of the last mapping that held an address of the host's, or nil.
func (p *process) formerMapping(at uint64) *journal.Life {
	for _, m := range slices.Backward(p.ended) {
		if at-m.host.Offset < m.host.Size {
			return m.life
		}
	}
	return nil
}

// bindSections has the pointer to a section name that section's buffer, though it points before it.
func (t *thread) bindSections(l *launch.Launch) {
	for _, m := range t.mappings {
		if m.Type == launch.MapDeclared {
			continue
		}
		pointer := uint64(m.allocation.Address) + m.padding - uint64(m.Skipped)
		for i, arg := range l.Args {
			if arg.Kind == launch.PointerArg && arg.Bits == pointer {
				b := slices.IndexFunc(l.Buffers, func(b launch.Buffer) bool { return b.Address == uint64(m.allocation.Address) })
				l.Args[i] = launch.Arg{Kind: launch.BufferArg, Buffer: l.Buffers[b].Name, Offset: int64(m.padding) - m.Skipped}
			}
		}
	}
}
