package history

import (
	"fmt"
	"slices"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// itemOf names a mapping as its clause does.
func itemOf(m *launch.Mapping, buffer string) string {
	if m.Expression == "" {
		return prose.Code(buffer)
	}
	return prose.Code(m.Expression)
}

// mismatch words what a history's last step says is at odds with a mapping.
func mismatch(h launch.History) *failure.Failure {
	last := h.Last()
	if last.To == nil {
		return nil
	}
	made := h.Find(launch.Allocate, last.To.Buffer)
	if made == nil || made.Mapping == nil {
		return nil
	}
	item, name, at := itemOf(made.Mapping, last.To.Buffer), prose.Code(last.To.Buffer), last.At
	var f *failure.Failure
	switch doubt := failure.Doubt(last.Mismatch); {
	case last.Mismatch == launch.Extends && last.Mapping != nil:
		f = onHost(failure.Mapping, "maps %s (%s), which overlaps %s (%s) and does not lie within it: explicit extension is not allowed",
			itemOf(last.Mapping, last.To.Buffer), prose.Count(last.Mapping.Size, "byte"), item, prose.Count(made.Mapping.Size, "byte"))
	case last.Mismatch == launch.Exceeds:
		f = onHost(failure.Mapping, "maps %s, which is %s, and the host has allocated at most %s of them", item, prose.Count(made.Mapping.Size, "byte"), prose.Number(last.To.Size))
		f.Doubt = doubt
	case last.Mismatch == launch.Unsaved && made.Mapping.Type == launch.MapPrivate:
		f = onHost(failure.Mapping, "writes %s, which no clause maps: the region has a `firstprivate` copy, so the host never sees the result", name)
		f.Doubt, at = doubt, made.At
	case last.Mismatch == launch.Unsaved:
		f = onHost(failure.Mapping, "maps %s as %s, and what the device then writes to it is never copied back", item, prose.Code(string(made.Mapping.Type)))
		f.Doubt, at = doubt, made.At
		if made.Mapping.Type == launch.MapAlloc {
			f.Doubt = failure.Tolerated // as scratch space is
		}
	case last.Mismatch == launch.StaleDevice:
		f = onHost(failure.Mapping, "reads the device's copy of %s, and the host has changed byte %s of its own since the last transfer", name, prose.Number(last.To.Offset))
		f.Doubt = doubt
	case last.Mismatch == launch.StaleHost:
		f = onHost(failure.Mapping, "seems to read %s on the host, while the device has the newer copy", name)
		f.Doubt = doubt
	case last.Mismatch == launch.Unawaited:
		f = onHost(failure.Mapping, "uses %s, which a `nowait` region before it uses too, and no `depend` or `taskwait` seems to order the two", name)
		f.Doubt = doubt
	default:
		return nil
	}
	f.Stack = []ir.Location{at.Location()}
	return about(f, last.To, "")
}

// addMismatch names the other directives, and the cure.
func (x *explainer) addMismatch(say func(*launch.Step, string, ...any), made *launch.Step) {
	last, item := x.history.Last(), itemOf(made.Mapping, made.To.Buffer)
	update := func(direction string) string {
		return prose.Code(fmt.Sprintf("target update %s(%s)", direction, clauseItem(made)))
	}
	region := made
	if i := slices.IndexFunc(x.history, func(s launch.Step) bool { return s.Action == launch.Run }); i >= 0 {
		region = &x.history[i]
	}
	if made.Mapping.Type == launch.MapPrivate {
		say(made, "%s would bring it back, or %s if threads combine their values in it", clause(launch.MapToFrom, made), prose.Code("reduction"))
		say(last, "the host reads %s here", item)
		return
	}
	if made.Mapping.Type == launch.MapDeclared {
		say(region, "%s is `declare target`, so it is always mapped and a map clause copies nothing; %s would", item,
			update(map[bool]string{true: "from", false: "to"}[last.Mismatch == launch.StaleHost]))
		return
	}
	switch last.Mismatch {
	case launch.Extends:
		say(made, "%s is mapped here already; give both directives the larger section", item)
	case launch.Unsaved:
		say(region, "this region is the last to write %s", prose.Code(made.To.Buffer))
		if made.At.Line == last.At.Line {
			say(made, "%s would copy it back", clause(map[bool]launch.MapType{true: launch.MapToFrom, false: launch.MapFrom}[made.Mapping.Type.CopiesIn()], made))
		} else {
			say(last, "it is unmapped here; %s would copy it back", clause(launch.MapFrom, made))
		}
	case launch.StaleDevice:
		say(made, "%s stays mapped from here on, so a later map clause copies nothing; %s before the region would", item, update("to"))
	case launch.StaleHost:
		say(region, "this region writes it")
		say(made, "%s stays mapped from here on, so the region's end copies nothing; %s would", item, update("from"))
	case launch.Unawaited:
		say(region, "%s", dependOn(made))
	}
}

func dependOn(made *launch.Step) string {
	return "this is the other of the two; give both " + prose.Code(fmt.Sprintf("depend(inout: %s)", clauseItem(made)))
}

func clauseItem(made *launch.Step) string {
	if made.Mapping.Expression == "" {
		return "..."
	}
	return made.Mapping.Expression
}

func clause(t launch.MapType, made *launch.Step) string {
	return prose.Code(fmt.Sprintf("map(%s: %s)", t, clauseItem(made)))
}
