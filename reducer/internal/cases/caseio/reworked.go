package caseio

import (
	"context"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

// The files that differ in the format that follows LLVM 22.
const (
	recordInputExt  = ".record_input"
	recordOutputExt = ".record_output"

	outputDiffMagic = "OMPRRDF1"
	variantMagic    = "OMPRR" // also of indexes into a shared, compressed store
)

// readReworkedSnapshot takes the size from the file, as VAllocSize is only what was reserved.
func (r *recording) readReworkedSnapshot(ctx context.Context) (*snapshot, error) {
	unknownVariant := func(name string) error {
		return faultf(name, "is compressed, or another variant of LLVM's snapshots that is not known; %s, or with an LLVM that writes plain snapshots", recordAgain)
	}
	name := r.stem + recordInputExt
	before, err := r.folder.bytes(ctx, name, maxDeviceBytes)
	if err != nil {
		return nil, err
	}
	if (&cursor{file: before}).magic(variantMagic) {
		return nil, unknownVariant(name)
	}
	s := &snapshot{base: r.base, before: before}
	if name = r.stem + recordOutputExt; !r.folder.has(name) {
		return s, nil
	}
	if s.after, err = r.folder.bytes(ctx, name, maxDeviceBytes); err != nil {
		return nil, err
	}
	c := &cursor{file: s.after}
	switch {
	case c.magic(outputDiffMagic):
		s.after = c.diffOf(before)
		if s.after == nil {
			return nil, faultf(name, "is cut short or belongs to another launch; copy it again, or remove it")
		}
	case c.magic(variantMagic):
		return nil, unknownVariant(name)
	case s.after.Size() < before.Size():
		return nil, faultf(name, "has %d bytes, and the input %d; copy it again, or remove it", s.after.Size(), before.Size())
	}
	return s, nil
}

// reworkedGlobals reads a 32-bit count and then entries of the name's length,
// a 64-bit size, the name with its NUL, and the bytes.
func reworkedGlobals(name string, file *launch.Bytes) ([]launch.Global, error) {
	var globals []launch.Global
	c := &cursor{file: file}
	c.each(4, func() {
		length, size := c.number(4), c.number(8)
		c.broken = c.broken || length == 0
		globals = append(globals, launch.Global{Name: strings.TrimSuffix(string(c.short(length)), "\x00"), Data: c.contents(size)})
	})
	if file.Size() > 0 && !c.finished() {
		return nil, faultf(name, "is cut short or damaged at byte %d; copy the file again", c.at)
	}
	return globals, nil
}

// ReplayOutput returns the memory that LLVM's replay tool has saved, whole or as
// a diff against its input. It is nil if the file is neither.
func ReplayOutput(input, file *launch.Bytes) *launch.Bytes {
	c := &cursor{file: file}
	switch {
	case c.magic(outputDiffMagic):
		return c.diffOf(input)
	case c.magic(variantMagic), file.Size() < input.Size():
		return nil
	}
	return file
}

// diffOf reads what follows outputDiffMagic. It returns nil if that is cut short, or of another input.
func (c *cursor) diffOf(before *launch.Bytes) *launch.Bytes {
	inputSize, outputSize := c.number(8), c.number(8)
	var patches []launch.Patch
	for c.more() {
		// Memory that was allocated while the kernel ran is no part of the launch.
		if patch := c.patch(outputSize); len(patch.Bytes) > 0 && patch.Offset < before.Size() {
			patch.Bytes = patch.Bytes[:min(uint64(len(patch.Bytes)), before.Size()-patch.Offset)]
			patches = append(patches, patch)
		}
	}
	if !c.finished() || inputSize != before.Size() {
		return nil
	}
	return before.Patched(patches...)
}
