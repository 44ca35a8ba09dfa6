package history

import (
	"fmt"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// race returns the first conflict of the last step with one that it is not ordered with.
func race(h launch.History) *failure.Failure {
	last := h.Last()
	for i := range h[:len(h)-1] {
		other := &h[i]
		for _, pair := range [][2]*launch.Span{{last.To, other.To}, {last.To, other.From}, {last.From, other.To}} {
			ours, theirs := pair[0], pair[1]
			if !other.Unordered || ours == nil || theirs == nil || ours.Buffer != theirs.Buffer || ours.Within(theirs.Range).Size == 0 {
				continue
			}
			shared := &launch.Span{Buffer: ours.Buffer, Range: ours.Within(theirs.Range)}
			f, second := party(last, ours, shared), party(other, theirs, shared)
			f.Other = second
			f.Message = fmt.Sprintf("%s byte %s of %s%s, but nothing makes that wait for %s, which %s it at %s",
				verb(last, f.Access), prose.Number(shared.Offset), prose.Code(shared.Buffer), during(last), nameOf(other), verb(other, second.Access), prose.Place(second.Location()))
			return f
		}
	}
	return nil
}

func party(s *launch.Step, own, shared *launch.Span) *failure.Failure {
	access := failure.Read
	if own == s.To {
		access = failure.Write
	}
	f := &failure.Failure{Kind: failure.StreamRace, OnHost: true, Stack: []ir.Location{s.At.Location()}}
	if s.In.Line != 0 {
		f.Stack = []ir.Location{s.In.Location(), s.At.Location()}
	}
	return about(f, shared, access)
}

func verb(s *launch.Step, access failure.Access) string {
	switch s.Action {
	case launch.Touch:
		return "touches"
	case launch.Free:
		return "frees"
	}
	return string(access) + "s"
}

func during(s *launch.Step) string {
	if s.Action == launch.Touch {
		return " on the host"
	}
	return " in " + nameOf(s)
}

func nameOf(s *launch.Step) string {
	if s.Action == launch.Run {
		return fmt.Sprintf("launch %d (%s)", s.Number, prose.Code(s.Kernel))
	}
	return prose.Code(s.Call)
}
