package shim

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"golang.org/x/arch/x86/x86asm"
)

// A function of a static runtime is intercepted by a jump over its first
// instructions. Some are too short for a jump that reaches our library, so it
// goes to a slot on an island of memory near the object:
//
//	slot:      movq xmm0, [hook]     says which function this is
//	           jmp [entry]           to patched_entry in c/relay.c
//	hook:      the slot's address
//	entry:     patched_entry's
//	original:  the instructions that the jump replaced
//	           jmp to the rest of the function
const (
	jumpBytes      = 5
	slotBytes      = 64
	originalOffset = 32
	// movedBytes is the most that a jump can displace: it may end in the first byte of the longest instruction.
	movedBytes = jumpBytes - 1 + 15
)

// A hook is a function that has been patched.
type hook struct {
	name      string
	cuda      int                // the major version of its runtime
	originals map[string]Address // where each function of its runtime can still be called
}

func (t *Thread) patch(o *Object) error {
	if o.file.machine != elf.EM_X86_64 {
		return errors.New("that can be intercepted only on x86-64")
	}
	functions := o.file.functions
	first := o.base + Address(functions[0].Value)
	last := o.base + Address(functions[len(functions)-1].Value)
	code := make([]byte, last-first+movedBytes)
	if _, err := t.ReadAt(code, int64(first)); err != nil {
		return err
	}
	island, err := t.mapNear(first, uint64(len(functions))*slotBytes)
	if err != nil {
		return err
	}
	var slots []byte
	jumps, originals := map[Address][]byte{}, map[string]Address{}
	for _, f := range functions {
		start := o.base + Address(f.Value)
		originals[f.Name] = start
		if !t.Process.server.kind.relays(f.Name) || f.Size < jumpBytes { // one so short does nothing
			continue
		}
		slot := island + Address(len(slots))
		moved, err := relocate(code[start-first:], start, slot+originalOffset)
		if err != nil {
			return fmt.Errorf("the start of %s is not as expected (%w)", f.Name, err)
		}
		slots = append(slots, slotCode(slot, t.Process.symbols[patchedEntry], moved)...)
		jumps[start], originals[f.Name] = jump(start, slot), slot+originalOffset
		t.Process.hooks[slot] = hook{f.Name, o.file.cuda, originals}
	}
	t.Write(island, slots)
	if err := t.protect(island, island+Address(len(slots)), protRead|protExec); err != nil {
		return err
	}
	if err := t.protect(first, last+jumpBytes, protRead|protWrite|protExec); err != nil {
		return err
	}
	for start, code := range jumps {
		t.Write(start, code)
	}
	return t.protect(first, last+jumpBytes, protRead|protExec)
}

// mapNear returns new memory that a 32-bit jump from an address reaches.
func (t *Thread) mapNear(address Address, size uint64) (Address, error) {
	const step, reach = 1 << 20, 1 << 30
	for distance := Address(step); distance < reach; distance += max(step, distance/8) {
		for _, near := range []Address{address - min(distance, address), address + distance} {
			wish := uint64(near) &^ (largestPage - 1)
			if wish == 0 {
				continue
			}
			got, err := t.libc(libcMmap, wish, size, protRead|protWrite, mapPrivateAnonymous|mapFixedNoReplace, math.MaxUint64, 0)
			if err != nil || got == wish {
				return Address(got), err
			}
		}
	}
	return 0, errors.New("no memory near it is free")
}

func (t *Thread) protect(from, to Address, protection uint64) error {
	const page = 4 << 10
	from &^= page - 1
	status, err := t.libc(libcMprotect, uint64(from), uint64(to-from), protection)
	if err == nil && int32(status) != 0 {
		return errors.New("this system forbids changing its code")
	}
	return err
}

func jump(from, to Address) []byte {
	return binary.LittleEndian.AppendUint32([]byte{0xe9}, uint32(to-from-jumpBytes))
}

func slotCode(slot, entry Address, original []byte) []byte {
	code := bytes.Repeat([]byte{0xcc}, slotBytes)
	copy(code, []byte{0xf3, 0x0f, 0x7e, 0x05, 8, 0, 0, 0}) // movq xmm0, [rip+8]
	copy(code[8:], []byte{0xff, 0x25, 10, 0, 0, 0})        // jmp [rip+10]
	binary.LittleEndian.PutUint64(code[16:], uint64(slot))
	binary.LittleEndian.PutUint64(code[24:], uint64(entry))
	copy(code[originalOffset:], original)
	return code
}

var endBranch = []byte{0xf3, 0x0f, 0x1e, 0xfa}

// relocate returns code for the address "to" that does what the function at "from" does.
func relocate(code []byte, from, to Address) ([]byte, error) {
	var moved []byte
	if bytes.HasPrefix(code, endBranch) { // which the decoder does not know
		moved = append(moved, endBranch...)
	}
	for len(moved) < jumpBytes {
		at := len(moved)
		in, err := x86asm.Decode(code[at:], 64)
		if err != nil {
			return nil, err
		}
		moved = append(moved, code[at:at+in.Len]...)
		switch in.PCRel {
		case 0:
		case 4:
			field := moved[at+in.PCRelOff:]
			binary.LittleEndian.PutUint32(field, binary.LittleEndian.Uint32(field)+uint32(from-to))
		default:
			return nil, errors.New("a short jump")
		}
	}
	size := Address(len(moved))
	return append(moved, jump(to+size, from+size)...), nil
}
