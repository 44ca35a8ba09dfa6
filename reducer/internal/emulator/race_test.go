package emulator_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/emulator"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// A script is the input of the kernel "scripted".
type script struct {
	accesses []scriptedAccess
	syncs    [4]int32 // after each phase, an index of syncedThreads
}

var syncedThreads = []int{1, 16, 32, twinThreads}

type scriptedAccess struct {
	thread, phase, offset, size int
	writes                      bool
}

const scriptedBlocks = 9 // too many threads to be tracked exactly at once

func randomScript(r *rand.Rand) script {
	var s script
	for i := range s.syncs {
		s.syncs[i] = r.Int32N(4)
	}
	threads := []int{3, 20, 70, twinThreads * scriptedBlocks}[r.IntN(4)]
	for range 2 + r.IntN(10) {
		size := []int{1, 4, 4, 8}[r.IntN(4)]
		a := scriptedAccess{r.IntN(threads), r.IntN(4), 248 + size*r.IntN(16/size), size, r.IntN(4) == 0}
		if !slices.ContainsFunc(s.accesses, func(b scriptedAccess) bool { return a.thread == b.thread && a.phase == b.phase }) {
			s.accesses = append(s.accesses, a)
		}
	}
	return s
}

// race decides by the definition whether two accesses race.
func (s script) race(a, b scriptedAccess) bool {
	group := 1
	for _, sync := range s.syncs[min(a.phase, b.phase):max(a.phase, b.phase)] {
		group = max(group, syncedThreads[sync])
	}
	return (a.writes || b.writes) && a.offset < b.offset+b.size && b.offset < a.offset+a.size && a.thread/group != b.thread/group
}

func (s script) anyRace(between func(a, b scriptedAccess) bool) bool {
	return slices.ContainsFunc(s.accesses, func(a scriptedAccess) bool {
		return slices.ContainsFunc(s.accesses, func(b scriptedAccess) bool { return s.race(a, b) && between(a, b) })
	})
}

func (s script) launch(t *testing.T) *launch.Launch {
	steps := make([]int32, 4*twinThreads*scriptedBlocks)
	for i, a := range s.accesses {
		if steps[4*a.thread+a.phase] = int32(1 + i | a.size<<8 | a.offset<<16); a.writes {
			steps[4*a.thread+a.phase] |= 1 << 12
		}
	}
	encoded := func(v any) *launch.Bytes { return launch.BytesOf(must(binary.Append(nil, binary.LittleEndian, v))) }
	l := twin(t, "nvptx", "-O2", "scripted", scriptedBlocks, 0)
	l.Buffers = append(l.Buffers, launch.Buffer{Name: "script", Data: encoded(steps)}, launch.Buffer{Name: "syncs", Data: encoded(s.syncs)})
	l.Args = []launch.Arg{buffer("scratch"), buffer("script"), buffer("syncs"), buffer("out")}
	return l
}

// Threads read a word and then write it, which is tracked by footprints alone until some other access meets theirs.
func TestUpdatesInPlaceHideNoRace(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	racy := 0
	for range 300 {
		var s script
		for i, thread := range r.Perm(twinThreads * scriptedBlocks)[:6] {
			thread %= []int{twinThreads, twinThreads * scriptedBlocks}[i%2]
			if !slices.ContainsFunc(s.accesses, func(a scriptedAccess) bool { return a.thread == thread }) {
				read := scriptedAccess{thread, r.IntN(2), 248 + 4*i, 4, false}
				s.accesses = append(s.accesses, read, scriptedAccess{thread, 2 + r.IntN(2), read.offset, 4, true})
			}
		}
		stray := &s.accesses[r.IntN(len(s.accesses))]
		stray.offset = 248 + 4*r.IntN(10)
		got, want := run(t, s.launch(t), emulator.Options{Jobs: 1 + r.IntN(2)}).Failure() != nil, s.anyRace(func(_, _ scriptedAccess) bool { return true })
		if got != want {
			t.Fatalf("a race is found: %v, in %+v", got, s)
		}
		if want {
			racy++
		}
	}
	if racy < 75 || racy > 225 {
		t.Errorf("%d of the scripts race, which tests little", racy)
	}
}

func TestRacesAgreeWithTheirDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	racy := 0
	for range 500 {
		s := randomScript(r)
		l := s.launch(t)
		result := run(t, l, emulator.Options{})
		requireSameResults(t, l, result, run(t, l, emulator.Options{Observer: &bystander{}}))
		is := func(a scriptedAccess, f *failure.Failure) bool {
			return a.thread == int(f.Block[0]*twinThreads+f.Thread[0]) && a.offset == int(f.Offset) && a.writes == (f.Access == failure.Write)
		}
		for _, f := range result.Failures {
			if !s.anyRace(func(a, b scriptedAccess) bool { return is(a, f) && is(b, f.Other) }) {
				t.Fatalf("%+v has no race between %+v and %+v", s, f, f.Other)
			}
		}
		if s.anyRace(func(_, _ scriptedAccess) bool { return true }) {
			if racy++; result.Failure() == nil {
				t.Errorf("the race in %+v was missed", s)
			}
		}
	}
	if racy < 150 || racy > 350 {
		t.Errorf("%d of the scripts race, which tests little", racy)
	}
}
