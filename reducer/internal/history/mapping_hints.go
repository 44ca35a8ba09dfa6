package history

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/explain"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// addMapping lays a failure in OpenMP at its directives, and reports whether it could.
func (x *explainer) addMapping(ctx context.Context, e *explain.Explanation, f *failure.Failure) bool {
	before := len(e.Host)
	say := func(s *launch.Step, format string, args ...any) {
		e.Host = append(e.Host, explain.Hint{Role: explain.Cause, At: s.At.Location(), Text: fmt.Sprintf(format, args...)})
	}
	last, made := x.history.Last(), x.history.Find(launch.Allocate, f.Object.Symbol)
	if x.isLockedInTwoTeams(f) {
		e.Host = append(e.Host, explain.Hint{Role: explain.Cause, At: f.Place(),
			Text: "OpenMP promises that a lock or `critical` holds within one team, and these threads are of two; `atomic` holds across teams"})
	}
	switch {
	case made == nil || made.Mapping == nil:
		if f.Kind == failure.HostPointer && f.InOpenMP() {
			x.addUnmapped(say, f)
		}
	case f.Kind == failure.Mapping:
		x.addMismatch(say, made)
		return true
	case made.Mapping.Type == launch.MapDeclared:
	case f.Kind == failure.HostPointer, f.Kind == failure.UseAfterFree:
		if freed := x.history.Find(launch.Free, f.Object.Symbol); freed != nil {
			say(freed, "%s was unmapped here, and the region has no clause that maps it again", itemOf(made.Mapping, f.ObjectName))
			say(made, "it had been mapped here")
		}
	case f.Kind == failure.StreamRace:
		if i := slices.IndexFunc(x.history, func(s launch.Step) bool { return s.Unordered }); i >= 0 {
			say(last, "this is one of two directives that may run at once")
			say(&x.history[i], "%s", dependOn(made))
		}
	case f.Kind == failure.OutOfBounds:
		say(made, "%s", x.outsideSection(ctx, made, f))
	case f.Kind == failure.Uninitialized:
		say(made, "%s", x.notCopied(made, f))
	case f.Kind == failure.DataRace && x.isUpdateOfScalar(made, f):
		say(last, "all threads share %s; if they combine their values in it, use %s", prose.Code(f.ObjectName), prose.Code(x.reductionOf(f)))
	}
	return len(e.Host) > before
}

// accessed names what the failing instruction goes through, if the source has a member there.
func (x *explainer) accessed(f *failure.Failure) string {
	at := f.Place()
	return x.sources.File(at.File).Subscripted(at.Line, at.Column).String()
}

func (x *explainer) addUnmapped(say func(*launch.Step, string, ...any), f *failure.Failure) {
	last, pointer := x.history.Last(), x.accessed(f)
	switch {
	case strings.ContainsAny(pointer, ".>"):
		say(last, "%s is copied as it is, and what it points at is never mapped; add %s", prose.Code(pointer), prose.Code("map("+pointer+"[0:LENGTH])"))
	case slices.Contains(last.Unmapped, pointer) || len(last.Unmapped) == 1:
		if len(last.Unmapped) == 1 {
			pointer = last.Unmapped[0]
		}
		say(last, "nothing that %s points at is mapped; add %s", prose.Code(pointer), prose.Code("map("+pointer+"[0:LENGTH])"))
	case pointer != "":
		say(last, "%s leads to memory that is not mapped: a map clause copies the pointers in an object or array as they are, and what each points at needs a section of its own", prose.Code(pointer))
	default:
		say(last, "no clause maps what this pointer points at; mapping the object that holds a pointer does not")
	}
}

var endsInDifference = regexp.MustCompile(`^(.*\S)\s*-\s*(\d+)\]$`)

func (x *explainer) outsideSection(ctx context.Context, made *launch.Step, f *failure.Failure) string {
	m, item := made.Mapping, itemOf(made.Mapping, f.ObjectName)
	if len(m.Members) > 0 {
		return x.unmappedMember(m, f, "outside")
	}
	length := func(bytes uint64) string {
		if bytes%f.Size == 0 && m.Size%f.Size == 0 && strings.HasSuffix(m.Expression, "]") {
			return prose.Count(bytes/f.Size, "element")
		}
		return prose.Count(bytes, "byte")
	}
	if f.Offset < 0 {
		return fmt.Sprintf("the section %s begins %s too late for this %s", item, length(uint64(-f.Offset)), f.Access)
	}
	needed, isAll := x.reachOf(ctx, f)
	if !isAll {
		return fmt.Sprintf("%s maps %s, and this %s needs at least %s", item, length(m.Size), f.Access, length(uint64(f.Offset)+f.Size))
	}
	lacking := needed - min(m.Size, needed)
	text := fmt.Sprintf("%s maps %s, which is %s too few for the region", item, length(m.Size), length(lacking))
	if parts := endsInDifference.FindStringSubmatch(m.Expression); parts != nil && parts[2] == strconv.FormatUint(lacking/f.Size, 10) {
		text += "; " + prose.Code(fmt.Sprintf("map(%s: %s])", m.Type, parts[1])) + " would hold it"
	}
	return text
}

// reachOf runs the launch with a far larger buffer, and if it then passes returns how much of that it uses.
func (x *explainer) reachOf(ctx context.Context, f *failure.Failure) (bytes uint64, passes bool) {
	const farAway, times = 0x4f80_0000_0000, 64
	if x.launch == nil || x.launch.Buffer(f.Object.Symbol) == nil || x.launch.NeedsAddresses() {
		return 0, false
	}
	l := new(*x.launch)
	l.Buffers = slices.Clone(launch.WithoutExpect(l.Buffers))
	b := l.Buffer(f.Object.Symbol)
	b.Address, b.Data = farAway, launch.Zeros(min(times*b.Data.Size(), 1<<34)+1<<20).Patched(b.Data.Patches()...)
	if run, err := emulator.Run(ctx, l, emulator.Options{VerdictOnly: true}); err != nil || run.Failure() != nil {
		return 0, false
	}
	uses, err := Footprint(ctx, l)
	for _, use := range uses {
		for _, r := range use.Addresses.Clipped(launch.Range{Offset: farAway, Size: b.Data.Size()}) {
			bytes = max(bytes, r.End()-farAway)
		}
	}
	return bytes, err == nil && bytes > f.ObjectSize
}

func (x *explainer) unmappedMember(m *launch.Mapping, f *failure.Failure, where string) string {
	var mapped []string
	for _, member := range m.Members {
		mapped = append(mapped, itemOf(&launch.Mapping{Expression: member.Expression}, f.ObjectName))
	}
	member := "the member that is used"
	if name := x.accessed(f); name != "" {
		member = prose.Code(name)
	}
	return fmt.Sprintf("%s lies %s the members that are mapped, %s; add it to the clause", member, where, strings.Join(mapped, " and "))
}

func (x *explainer) notCopied(made *launch.Step, f *failure.Failure) string {
	m := made.Mapping
	if len(m.Members) > 0 {
		i := slices.IndexFunc(m.Members, func(member launch.Member) bool { return uint64(f.Offset)-member.Offset < member.Size })
		if i < 0 {
			return x.unmappedMember(m, f, "between")
		}
		m = &launch.Mapping{Expression: m.Members[i].Expression, Type: m.Members[i].Type}
	}
	right := map[bool]launch.MapType{true: launch.MapToFrom, false: launch.MapTo}[m.Type == launch.MapFrom]
	return fmt.Sprintf("%s is mapped as %s, which copies nothing to the device; %s would",
		itemOf(m, f.ObjectName), prose.Code(string(m.Type)), clause(right, &launch.Step{Mapping: m}))
}

func (x *explainer) isLockedInTwoTeams(f *failure.Failure) bool {
	return f.Kind == failure.DataRace && f.InOpenMP() && f.Block != f.Other.Block && x.sources.File(f.Place().File).IsLocked(f.Place().Line)
}

func (x *explainer) isUpdateOfScalar(made *launch.Step, f *failure.Failure) bool {
	return made.Mapping.Size == f.Size && (f.Other.Access == failure.Read || x.operatorOf(f) != "")
}

func (x *explainer) operatorOf(f *failure.Failure) string {
	return x.sources.File(f.Place().File).Combines(f.Place().Line, f.ObjectName)
}

func (x *explainer) reductionOf(f *failure.Failure) string {
	if operator := x.operatorOf(f); operator != "" {
		return fmt.Sprintf("reduction(%s: %s)", operator, f.ObjectName)
	}
	return "reduction"
}
