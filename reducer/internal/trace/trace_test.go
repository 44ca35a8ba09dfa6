package trace_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch/launchtest"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/trace"
)

// In exchange, each thread reads what the other wrote, and thread 0 doubles that.
const exchange = `
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr i32, ptr %in, i32 %tid
  %given = load i32, ptr %slot
  %mine = getelementptr i32, ptr %out, i32 %tid
  store i32 %given, ptr %mine
  call void @llvm.nvvm.barrier0()
  %other = xor i32 %tid, 1
  %theirs = getelementptr i32, ptr %out, i32 %other
  %seen = load i32, ptr %theirs
  %first = icmp eq i32 %tid, 0
  br i1 %first, label %double, label %join
double:
  %twice = add i32 %seen, %seen
  br label %join
join:
  %result = phi i32 [ %twice, %double ], [ %seen, %0 ]
  ret void`

func record(t *testing.T, opts trace.Options) *trace.Trace {
	t.Helper()
	tr, run, err := trace.Record(t.Context(), launchtest.TwoThreads(t, exchange), opts)
	if err != nil || run.Failure() != nil {
		t.Fatal(err, run)
	}
	return tr
}

func place(thread uint32) trace.Place { return trace.Place{Thread: launch.Dim{thread, 0, 0}} }

func eventNamed(t *testing.T, tr *trace.Trace, thread uint32, name string) trace.ID {
	t.Helper()
	id := tr.First(tr.Thread(place(thread)), func(_ trace.ID, e *trace.Event) bool { return e.Instr.Name == name })
	if !id.IsEvent() {
		t.Fatalf("thread %d has no %%%s", thread, name)
	}
	return id
}

func TestLoadDependsOnTheStoreOfAnotherThread(t *testing.T) {
	tr := record(t, trace.Options{})
	seen := eventNamed(t, tr, 0, "seen")
	deps := tr.Deps(seen)
	if len(deps) != 2 || deps[0] != eventNamed(t, tr, 0, "theirs") {
		t.Fatalf("the load depends on %v", deps)
	}
	if store := tr.Event(deps[1]); store.Instr.Op != ir.Store || store.Thread.Place != place(1) || store.Interval != 0 {
		t.Errorf("the writer is %+v", store)
	}
	if tr.Value(seen).Bits != 2 || tr.Event(seen).Interval != 1 || tr.Access(seen).Read.Initial {
		t.Errorf("the load is %+v, with %+v", tr.Event(seen), tr.Access(seen))
	}
	if !tr.Access(eventNamed(t, tr, 0, "given")).Read.Initial {
		t.Error("a load of the input is not marked as one")
	}
}

func TestAddressDependsOnItsParameter(t *testing.T) {
	tr := record(t, trace.Options{})
	if param, ok := tr.Deps(eventNamed(t, tr, 1, "slot"))[0].Param(); !ok || param != 1 {
		t.Errorf("got parameter %d, %v", param, ok)
	}
}

func TestBranchControlsOnlyWhatItCanSkip(t *testing.T) {
	tr := record(t, trace.Options{})
	twice, result := eventNamed(t, tr, 0, "twice"), eventNamed(t, tr, 0, "result")
	branch := tr.Event(twice).Control
	if !branch.IsEvent() || tr.Taken(branch).Name != "double" {
		t.Fatalf("the add is controlled by %v", branch)
	}
	if control := tr.Event(result).Control; control != trace.None {
		t.Errorf("the join is controlled by %v", control)
	}
	if deps := tr.Deps(result); !slices.Equal(deps, []trace.ID{twice, branch}) {
		t.Errorf("the phi depends on %v, and not on %v and %v", deps, twice, branch)
	}
}

func TestThreadsAreFollowedByTheirOriginalPlace(t *testing.T) {
	tr := record(t, trace.Options{
		Original: func(here trace.Place) trace.Place { return place(here.Thread[0] + 10) },
		Follows:  func(p trace.Place) bool { return p == place(11) },
	})
	if len(tr.Threads) != 1 || tr.Threads[0].Here != place(1) || !tr.Threads[0].Returned {
		t.Fatalf("followed %+v", tr.Threads)
	}
	if !tr.Access(eventNamed(t, tr, 11, "seen")).Read.Initial {
		t.Error("what an unfollowed thread wrote does not count as input")
	}
}

func TestCheckEndsTheRun(t *testing.T) {
	enough := errors.New("enough")
	_, _, err := trace.Record(t.Context(), launchtest.TwoThreads(t, exchange), trace.Options{Check: func(*trace.Trace, trace.ID) error { return enough }})
	if !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
}
