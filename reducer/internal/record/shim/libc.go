package shim

import (
	"errors"
	"math"
	"os"
)

// A hostSymbol is something of the C library's, or of ours, that a process tells us the address of.
type hostSymbol int

const (
	libcMalloc hostSymbol = iota
	libcFree
	libcMmap
	libcMprotect
	libcMadvise
	libcStrlen
	libcRealpath
	libcFwrite
	libcStdout
	libcWrite
	libcDlopen
	libcDlsym
	libcBacktrace
	patchedEntry
	catchFaults
)

var hostSymbols = [...]string{
	libcMalloc: "malloc", libcFree: "free", libcMmap: "mmap", libcMprotect: "mprotect", libcMadvise: "madvise", libcStrlen: "strlen",
	libcRealpath: "realpath", libcFwrite: "fwrite", libcStdout: "stdout", libcDlopen: "dlopen", libcDlsym: "dlsym", patchedEntry: "patched_entry",
	libcWrite: "write", libcBacktrace: "backtrace", catchFaults: "catch_faults",
}

// These are Linux's, whatever system this is compiled for.
const (
	protRead, protWrite, protExec = 1, 2, 4
	mapPrivateAnonymous           = 0x22
	mapNoReserve                  = 0x4000
	mapFixedNoReplace             = 0x100000
	mapFailed                     = math.MaxUint64
	madvDontNeed                  = 4
	rtldDefault, rtldNext         = 0, math.MaxUint64
	rtldLazy, rtldNoLoad          = 1, 4
	largestPage                   = 64 << 10
)

// ErrNoMemory says that the program's process has run out of memory.
var ErrNoMemory = errors.New("the program is out of host memory")

func (t *Thread) libc(function hostSymbol, args ...uint64) (uint64, error) {
	return t.Call(t.Process.symbols[function], args...)
}

// Allocate returns memory on the program's heap.
func (t *Thread) Allocate(size uint64) (Address, error) {
	address, err := t.libc(libcMalloc, max(size, 1))
	if err == nil && address == 0 {
		err = ErrNoMemory
	}
	return Address(address), err
}

// Place copies data to the program's heap.
func (t *Thread) Place(data []byte) (Address, error) {
	address, err := t.Allocate(uint64(len(data)))
	if err == nil {
		t.Write(address, data)
	}
	return address, err
}

// Release frees what Allocate or Place returned.
func (t *Thread) Release(address Address) {
	_, _ = t.libc(libcFree, uint64(address)) // a process that is gone needs nothing freed
}

// Intern returns a copy of a string that lasts as long as the process.
func (t *Thread) Intern(text string) (Address, error) {
	if address, known := t.Process.strings[text]; known {
		return address, nil
	}
	address, err := t.Place(append([]byte(text), 0))
	if err == nil { // a write is only queued, and other threads must not get the address before it is made
		_, err = t.ReadAt(make([]byte, 1), int64(address))
	}
	if err == nil {
		t.Process.strings[text] = address
	}
	return address, err
}

// Map returns new pages of zeros in the program.
func (t *Thread) Map(size uint64) (Address, error) {
	address, err := t.libc(libcMmap, 0, size, protRead|protWrite, mapPrivateAnonymous|mapNoReserve, math.MaxUint64, 0)
	if err == nil && address == mapFailed {
		return 0, ErrNoMemory
	}
	return Address(address), err
}

// Discard gives the pages of a Map back to the system. Their addresses stay taken, and fault.
func (t *Thread) Discard(address Address, size uint64) {
	_, _ = t.libc(libcMadvise, uint64(address), size, madvDontNeed) // at worst the pages stay
	t.Protect(address, size, NoAccess)
}

// A Protection says what the program may do with some pages.
type Protection uint64

// The values of Protection.
const (
	NoAccess  Protection = 0
	ReadOnly  Protection = protRead
	ReadWrite Protection = protRead | protWrite
)

// Protect changes what the program may do with pages of a Map.
func (t *Thread) Protect(address Address, size uint64, p Protection) {
	_, _ = t.libc(libcMprotect, uint64(address), size, uint64(p)) // at worst an access goes unseen
}

// IsMapped reports whether an address is one of the process's own.
func (t *Thread) IsMapped(address Address) bool {
	const madvNormal = 0
	status, err := t.libc(libcMadvise, uint64(address)&^uint64(os.Getpagesize()-1), 1, madvNormal)
	return err == nil && int32(status) == 0
}

// Fault is the name of the request that a bad access makes once CatchFaults has been
// called. It has the address, and its result says whether to try the access again.
const Fault = "gpu_reduce_fault"

// CatchFaults has the process tell us of its bad accesses.
func (t *Thread) CatchFaults() {
	if !t.Process.catchesFaults {
		t.Process.catchesFaults = true
		_, _ = t.libc(catchFaults) // a process that is gone has none
	}
}

// ReadFile reads a file that the program names, from its own working directory.
func (t *Thread) ReadFile(name String) ([]byte, error) {
	path, err := t.libc(libcRealpath, uint64(name.Address), 0)
	if err != nil {
		return nil, err
	}
	defer t.Release(Address(path))
	text, err := StringAt(t, Address(path)).Get()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(text)
}

// Print writes to the program's standard output, in order with what it prints itself.
func (t *Thread) Print(text []byte) error {
	address, err := t.Place(text)
	if err != nil {
		return err
	}
	defer t.Release(address)
	_, err = t.libc(libcFwrite, uint64(address), 1, uint64(len(text)), uint64(t.Process.symbols[libcStdout]))
	return err
}

// Warn writes to the program's standard error, past any buffer.
func (t *Thread) Warn(text string) error {
	const stderr = 2
	address, err := t.Place([]byte(text))
	if err != nil {
		return err
	}
	defer t.Release(address)
	_, err = t.libc(libcWrite, stderr, uint64(address), uint64(len(text)))
	return err
}

// Exported returns the function that the program would get by a name, or 0.
func (t *Thread) Exported(name string) (Address, error) {
	text, err := t.Intern(name)
	if err != nil {
		return 0, err
	}
	found, err := t.CallAside(t.Process.symbols[libcDlsym], rtldDefault, uint64(text))
	return Address(found), err
}

// Hidden returns the definition of a function that our library hides, or 0.
func (t *Thread) Hidden(name string) (Address, error) {
	if address, known := t.Process.hidden[name]; known {
		return address, nil
	}
	text, err := t.Intern(name)
	if err != nil {
		return 0, err
	}
	// The loader has a lock of its own, which a thread that waits for us may hold.
	found, err := t.CallAside(t.Process.symbols[libcDlsym], rtldNext, uint64(text))
	for _, path := range t.Process.providers {
		if err != nil || found != 0 {
			break
		}
		found, err = t.lookUp(path, text)
	}
	if found != 0 {
		t.Process.hidden[name] = Address(found)
	}
	return Address(found), err
}

// lookUp finds a function in a library that was loaded outside the global scope.
func (t *Thread) lookUp(library string, name Address) (uint64, error) {
	path, err := t.Intern(library)
	if err != nil {
		return 0, err
	}
	handle, err := t.CallAside(t.Process.symbols[libcDlopen], uint64(path), rtldLazy|rtldNoLoad)
	if err != nil || handle == 0 {
		return 0, err
	}
	return t.CallAside(t.Process.symbols[libcDlsym], handle, uint64(name))
}
