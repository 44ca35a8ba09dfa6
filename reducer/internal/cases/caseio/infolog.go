package caseio

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

var (
	logName = regexp.MustCompile(`(?i)\.log(\.gz)?$|^[^.]*(info|log)[^.]*(\.(txt|out|err))?$`)
	// newMapping is what the offload runtime prints under LIBOMPTARGET_INFO=8, or -1.
	newMapping = regexp.MustCompile(`Creating new map entry with HstPtrBase=(0x\w+), HstPtrBegin=(0x\w+), (?:TgtAllocBegin=(0x\w+), )?` +
		`TgtPtrBegin=(0x\w+), Size=(\d+)(?:.*Name=([A-Za-z_][\w.>-]*))?`)
)

// A mapping is an allocation that the log tells of.
type mapping struct {
	allocation
	padding uint64 // allocated before it, to align a struct's member
	pointer uint64 // that kernels get: for the section a[10:n], ten elements before it
}

// boundsFromLog divides the snapshot as an attached log says, or returns nil.
// The launch has buffers, arguments and bounds. The note says what became of the log.
func (r *recording) boundsFromLog(ctx context.Context, s *snapshot, kernel *ir.Func) (l *launch.Launch, note string, err error) {
	for _, name := range r.folder.files(".") {
		if size, err := r.folder.size(name); err != nil || size > maxManifestBytes || !logName.MatchString(name) {
			continue
		}
		text, err := r.folder.document(ctx, name, maxManifestBytes)
		if err != nil {
			return nil, "", err
		}
		matches := newMapping.FindAllStringSubmatch(string(decodeText(text)), -1)
		if matches == nil {
			r.folder.forget(name)
			continue
		}
		mappings, problem := s.mappings(matches)
		if problem == "" {
			l, problem = s.divide(mappings, kernel, r.slots)
		}
		if problem == "" {
			return l, fmt.Sprintf("The bounds of %s were taken from %s.", prose.Count(uint64(len(mappings)), "allocation"), prose.Code(name)), nil
		}
		note = fmt.Sprintf("The bounds in %s were not used: %s.", prose.Code(name), problem)
	}
	return nil, note, nil
}

// mappings returns those inside the snapshot, in order. The others came later.
// A recording never reuses an address, so it does not matter which were removed.
func (s *snapshot) mappings(matches [][]string) (mappings []mapping, problem string) {
	const otherRun = "they do not fit the snapshot, so the log must be of another run"
	found := map[mapping]bool{}
	for _, match := range matches {
		number := func(text string) uint64 {
			n, _ := strconv.ParseUint(text, 0, 64) // what is no number fits no snapshot
			return n
		}
		begin, size := number(match[4]), number(match[5])
		if begin-s.base < s.before.Size() && size > 0 {
			name := strings.TrimPrefix(match[6], "unknown")
			found[mapping{allocation{name, begin - s.base, size}, begin - number(cmp.Or(match[3], match[4])), begin - (number(match[2]) - number(match[1]))}] = true
		}
	}
	mappings = slices.SortedFunc(maps.Keys(found), func(a, b mapping) int { return cmp.Compare(a.offset, b.offset) })
	var end uint64
	for _, m := range mappings {
		if m.padding > m.offset || m.offset-m.padding < end || (m.offset-m.padding)%allocationAlign != 0 || m.size > s.before.Size()-m.offset {
			return nil, otherRun
		}
		end = m.offset + m.size
	}
	if len(mappings) == 0 {
		return nil, otherRun
	}
	return mappings, ""
}

// divide makes a buffer of each mapping, and of each stretch between them, which
// holds allocations that the log does not show. A pointer that might belong to
// two mappings is a problem, since the wrong choice would invent a failure.
func (s *snapshot) divide(mappings []mapping, kernel *ir.Func, slots []uint64) (l *launch.Launch, problem string) {
	const ambiguous = "an array section's pointer lies in another allocation, and nothing says which of them a kernel means"
	l = &launch.Launch{}
	names := map[string]bool{"": true}
	add := func(part allocation) string {
		for n := len(l.Buffers); names[part.name]; n++ {
			part.name = fmt.Sprintf("allocation%d", n)
		}
		names[part.name] = true
		l.Buffers = append(l.Buffers, s.buffer(part))
		return part.name
	}
	var end uint64
	unlisted := func(upTo uint64) {
		if end < upTo {
			add(allocation{"", end, upTo - end})
			l.Bounds = launch.InferredBounds
		}
	}
	passed, strayed := map[uint64]launch.Arg{}, map[uint64]bool{}
	for _, m := range mappings {
		unlisted(m.offset - m.padding)
		end = ir.AlignUp(m.offset+m.size, allocationAlign)
		if _, taken := passed[m.pointer]; taken {
			return nil, ambiguous
		}
		passed[m.pointer] = launch.Arg{Kind: launch.BufferArg, Buffer: add(m.allocation), Offset: int64(m.pointer - s.base - m.offset)}
		if m.pointer != s.base+m.offset && m.pointer-s.base < s.before.Size() {
			strayed[m.pointer] = true
		}
	}
	unlisted(s.before.Size())
	if len(strayed) > 0 && s.holds(func(word uint64) bool { return strayed[word] }) {
		return nil, ambiguous
	}
	for i, param := range kernel.Params {
		arg, known := passed[slots[i]]
		switch {
		case !known || launch.KindOf(param) != launch.PointerArg:
			arg = launch.ArgOf(param, binary.LittleEndian.AppendUint64(nil, slots[i]), l.Buffers)
			if arg.Kind == launch.BufferArg && slices.ContainsFunc(mappings, func(m mapping) bool { return slots[i]-s.base-m.offset-1 < m.size-1 }) {
				return nil, ambiguous
			}
		case strayed[slots[i]] && slices.ContainsFunc(l.Buffers, func(b launch.Buffer) bool { return b.Address == slots[i] }):
			return nil, ambiguous
		}
		l.Args = append(l.Args, arg)
	}
	return l, ""
}
