//go:build !linux

package tool

import (
	"os"
	"os/exec"
	"syscall"
)

// Elsewhere there is only the time cap, and it stops only the program itself.

func isolate(*exec.Cmd) {}

func restrict(int, uint64) {}

func signalGroup(leader *os.Process, signal syscall.Signal) { _ = leader.Signal(signal) }

func usageOf(int) usage { return usage{} }
