package tool

import (
	"context"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

type caps struct {
	time, cpu              time.Duration
	resident, addressSpace uint64
}

// A usage is what a process and its descendants hold, and have taken.
type usage struct {
	resident uint64
	cpu      time.Duration
}

const (
	memoryPoll = 50 * time.Millisecond
	// dumpGrace is how long a program may take to print its stack.
	dumpGrace = 5 * time.Second
)

// supervise runs cmd, and leaves nothing of its process group.
func supervise(ctx context.Context, cmd *exec.Cmd, limit caps) (Cap, error) {
	// The parent-death signal fires when the starting thread ends, so keep it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	isolate(cmd)
	if err := cmd.Start(); err != nil {
		return None, err
	}
	restrict(cmd.Process.Pid, limit.addressSpace)
	defer signalGroup(cmd.Process, syscall.SIGKILL)

	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	deadline, poll := time.NewTimer(limit.time), time.NewTicker(memoryPoll)
	defer deadline.Stop()
	defer poll.Stop()
	exceeded, cancelled := None, ctx.Done()
	stop := func(at Cap) {
		exceeded = at
		signalGroup(cmd.Process, syscall.SIGABRT)
		deadline.Reset(dumpGrace)
	}
	for {
		select {
		case err := <-ended:
			if cmd.ProcessState != nil {
				err = nil
			}
			return exceeded, err
		case <-cancelled:
			cancelled = nil
			signalGroup(cmd.Process, syscall.SIGKILL)
		case <-deadline.C:
			if exceeded == None {
				stop(Time)
			} else {
				signalGroup(cmd.Process, syscall.SIGKILL)
			}
		case <-poll.C:
			switch used := usageOf(cmd.Process.Pid); {
			case limit.cpu != 0 && used.cpu > limit.cpu:
				exceeded = Time
				signalGroup(cmd.Process, syscall.SIGKILL)
			case used.resident > limit.resident && exceeded == None:
				stop(Memory)
			case used.resident > limit.resident+max(limit.resident/8, 256<<20): // it ignores SIGABRT
				signalGroup(cmd.Process, syscall.SIGKILL)
			}
		}
	}
}
