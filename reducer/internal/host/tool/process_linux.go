package tool

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// restrict fails only for a process that has ended, or has a lower limit already.
func restrict(pid int, addressSpace uint64) {
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	if addressSpace != 0 {
		_ = unix.Prlimit(pid, unix.RLIMIT_AS, &unix.Rlimit{Cur: addressSpace, Max: addressSpace}, nil)
	}
}

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // fails when the group is already empty
}

// usageOf measures a process and its descendants. A cap on address space
// would not do: sanitizers and GPU runtimes reserve terabytes of it.
func usageOf(pid int) (total usage) {
	// In proc_pid_stat(5), counted from the field after the program's name.
	const firstTime, times, residentPages, tick = 11, 4, 21, 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= residentPages { // it has ended
		return total
	}
	for _, field := range fields[firstTime : firstTime+times] {
		ticks, _ := strconv.Atoi(field)
		total.cpu += time.Duration(ticks) * tick
	}
	pages, _ := strconv.ParseUint(fields[residentPages], 10, 64)
	total.resident = pages * uint64(os.Getpagesize())
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if id, err := strconv.Atoi(child); err == nil {
				used := usageOf(id)
				total.resident, total.cpu = total.resident+used.resident, total.cpu+used.cpu
			}
		}
	}
	return total
}
