// Package history judges, replays and explains a launch.History: what a program
// did before a failure, and the failures that lie in its calls and in no kernel.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// Misuse returns what is wrong with the last call of a history, or nil.
func Misuse(h launch.History) *failure.Failure {
	var f *failure.Failure
	switch last := h.Last(); {
	case slices.ContainsFunc(h, func(s launch.Step) bool { return s.Unordered }):
		return race(h)
	case last.Mismatch != "":
		return mismatch(h)
	case last.Request != nil:
		f = refusal(last)
	case last.Action == launch.Free && last.To != nil:
		f = badFree(h)
	case last.Action == launch.Touch && last.To != nil:
		f = badTouch(h)
	case last.Action == launch.Exit:
		return leak(h)
	case last.Action == launch.Copy, last.Action == launch.Fill:
		f = cmp.Or(badSpan(h, last.To, failure.Write), badSpan(h, last.From, failure.Read), wrongWay(h), unwrittenCopy(h))
	}
	if f != nil {
		f.Stack = []ir.Location{h.Last().At.Location()}
	}
	return f
}

func onHost(kind failure.Kind, format string, args ...any) *failure.Failure {
	return &failure.Failure{Kind: kind, OnHost: true, Message: fmt.Sprintf(format, args...)}
}

func about(f *failure.Failure, span *launch.Span, access failure.Access) *failure.Failure {
	f.Object, f.ObjectName = failure.BufferNamed(span.Buffer), span.Buffer
	f.Access, f.Offset, f.Size = access, int64(span.Offset), span.Size
	return f
}

func badSpan(h launch.History, span *launch.Span, access failure.Access) *failure.Failure {
	if span == nil {
		return nil
	}
	deed := fmt.Sprintf("has %s %s %s", prose.Code(h.Last().Call), access, prose.Count(span.Size, "byte"))
	made := h.Find(launch.Allocate, span.Buffer)
	switch name := prose.Code(span.Buffer); {
	case span.Null:
		return onHost(failure.NullPointer, "%s through a null pointer", deed)
	case span.Pitch < span.Width:
		return onHost(failure.BadCopy, "gives %s rows of %d bytes with a pitch of %d", prose.Code(h.Last().Call), span.Width, span.Pitch)
	case made == nil:
		return nil
	case made.Call == "malloc":
		return about(onHost(failure.BadCopy, "%s of memory that a kernel got from `malloc`, which the host cannot use", deed), span, access)
	case h.Find(launch.Free, span.Buffer) != nil:
		return about(onHost(failure.UseAfterFree, "%s of %s after it was freed", deed, name), span, access)
	case span.Offset > made.To.Size || span.Size > made.To.Size-span.Offset:
		return about(onHost(failure.BadCopy, "%s at byte %s of %s, which has %s", deed, prose.Number(span.Offset), name, prose.Number(made.To.Size)), span, access)
	}
	return nil
}

// wrongWay finds a copy whose pointers are not what its kind says. The runtime
// refuses the host's plain memory for the device's, and usually forgives the reverse.
func wrongWay(h launch.History) (suspect *failure.Failure) {
	last := h.Last()
	from, to, _ := strings.Cut(string(last.Direction), "-to-")
	claim := fmt.Sprintf("tells %s to copy from the %s to the %s", prose.Code(last.Call), from, to)
	if last.Action == launch.Fill {
		to, claim = "device", "calls "+prose.Code(last.Call)
	}
	for _, side := range []struct {
		span       *launch.Span
		role, said string
	}{{last.To, "target", to}, {last.From, "source", from}} {
		if side.span == nil {
			continue
		}
		switch made := h.Find(launch.Allocate, side.span.Buffer); {
		case side.said == "device" && side.span.Buffer == "":
			return onHost(failure.BadCopy, "%s, but the %s is the host's memory", claim, side.role)
		case side.said == "host" && made != nil && !made.Shared:
			suspect = onHost(failure.BadCopy, "%s, but the %s, %s, is on the device", claim, side.role, prose.Code(side.span.Buffer))
			suspect.Doubt = failure.Tolerated
		}
	}
	return suspect
}

func unwrittenCopy(h launch.History) *failure.Failure {
	last := h.Last()
	if last.Unwritten == nil || last.From == nil {
		return nil
	}
	f := onHost(failure.Uninitialized, "copies to the host %s from byte %s of %s on, which nothing has written",
		prose.Count(last.Unwritten.Size, "byte"), prose.Number(last.Unwritten.Offset), prose.Code(last.From.Buffer))
	f.Doubt = failure.Tolerated
	return about(f, &launch.Span{Buffer: last.From.Buffer, Range: *last.Unwritten}, failure.Read)
}

func badFree(h launch.History) *failure.Failure {
	span, call := h.Last().To, prose.Code(h.Last().Call)
	switch made := h.Find(launch.Allocate, span.Buffer); {
	case made == nil || made.Call == "" || made.Call == "malloc":
		return onHost(failure.InvalidFree, "gives %s a pointer that it cannot free", call)
	case span.Offset != 0:
		return about(onHost(failure.InvalidFree, "gives %s a pointer to byte %s of %s, not to its start", call, prose.Number(span.Offset), prose.Code(span.Buffer)), span, "")
	case h.Find(launch.Free, span.Buffer) != nil:
		return about(onHost(failure.DoubleFree, "frees %s a second time", prose.Code(span.Buffer)), span, "")
	}
	return nil
}

func badTouch(h launch.History) *failure.Failure {
	span := h.Last().To
	place := fmt.Sprintf("byte %s of %s", prose.Number(span.Offset), prose.Code(span.Buffer))
	switch made := h.Find(launch.Allocate, span.Buffer); {
	case made == nil:
	case !made.Shared:
		return about(onHost(failure.DevicePointer, "touches %s on the host, but that is device memory", place), span, "")
	case h.Find(launch.Free, span.Buffer) != nil:
		return about(onHost(failure.UseAfterFree, "touches %s on the host after it was freed", place), span, "")
	}
	return nil
}

func leak(h launch.History) *failure.Failure {
	var leaked []launch.Step
	var total uint64
	for _, s := range h {
		if s.Action == launch.Allocate && s.To != nil && h.Find(launch.Free, s.To.Buffer) == nil {
			leaked, total = append(leaked, s), total+s.To.Size
		}
	}
	if len(leaked) == 0 {
		return nil
	}
	first := leaked[0]
	f := onHost(failure.Leak, "allocates %s for %s, which is never freed", prose.Count(first.To.Size, "byte"), prose.Code(first.To.Buffer))
	if len(leaked) > 1 {
		f.Message += fmt.Sprintf("; nor are %s in %s", prose.Count(total-first.To.Size, "byte"), prose.Count(uint64(len(leaked)-1), "other allocation"))
	}
	f.Doubt, f.Stack = failure.Tolerated, []ir.Location{first.At.Location()}
	return about(f, first.To, "")
}

// Refuses reports whether a device refuses a launch, and the name of the limit.
func Refuses(r *launch.Request) (limit string, refused bool) {
	if f := refusal(&launch.Step{Request: r}); f != nil {
		return f.Limit, true
	}
	return "", false
}

// The limits of a launch, as failures name them.
const (
	GridLimit        = "grid"
	BlockLimit       = "threads"
	BoundsLimit      = "launch-bounds"
	SharedLimit      = "shared-bytes"
	CooperativeLimit = "cooperative-blocks"
)

func refusal(s *launch.Step) *failure.Failure {
	r := s.Request
	refuse := func(limit, format string, args ...any) *failure.Failure {
		f := onHost(failure.LaunchLimit, "launches %s with %s", prose.Code(s.Kernel), fmt.Sprintf(format, args...))
		f.Limit = limit
		return f
	}
	exceeds := func(d, most launch.Dim) bool { return d[0] > most[0] || d[1] > most[1] || d[2] > most[2] }
	switch threads := r.Block.Count(); {
	case slices.Contains(r.Grid[:], 0):
		return refuse(GridLimit, "an empty grid, %v", r.Grid[:])
	case slices.Contains(r.Block[:], 0):
		return refuse(BlockLimit, "empty blocks, %v", r.Block[:])
	case threads > r.MaxThreads:
		return refuse(BlockLimit, "%d threads in a block, and a device allows %d", threads, r.MaxThreads)
	case exceeds(r.Block, r.MaxBlock):
		return refuse(BlockLimit, "blocks of %v, and a device allows %v", r.Block[:], r.MaxBlock[:])
	case exceeds(r.Grid, r.MaxGrid):
		return refuse(GridLimit, "a grid of %v, and a device allows %v", r.Grid[:], r.MaxGrid[:])
	case threads > r.LaunchBounds:
		return refuse(BoundsLimit, "%d threads in a block, and its `__launch_bounds__` allow %d", threads, r.LaunchBounds)
	case r.SharedBytes > max(r.OptInBytes, r.MaxSharedBytes):
		return refuse(SharedLimit, "%d bytes of dynamic shared memory, and the device has at most %d for it", r.SharedBytes, max(r.OptInBytes, r.MaxSharedBytes))
	case r.SharedBytes > r.MaxSharedBytes:
		return refuse(SharedLimit, "%d bytes of dynamic shared memory, and it may have %d unless `cudaFuncAttributeMaxDynamicSharedMemorySize` is raised", r.SharedBytes, r.MaxSharedBytes)
	case r.MaxBlocks != 0 && r.Grid.Count() > r.MaxBlocks:
		return refuse(CooperativeLimit, "%d blocks that must run at once, and the device holds %d", r.Grid.Count(), r.MaxBlocks)
	}
	return nil
}
