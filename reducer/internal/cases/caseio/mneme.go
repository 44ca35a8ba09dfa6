package caseio

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// mnemePrologue matches the snapshot before a launch. Its hashes name the kernel and the launch's shape.
var mnemePrologue = regexp.MustCompile(`^DeviceState\.prologue\.(\d+)\.(\d+)\.mneme$`)

// mnemeJSON describes a kernel and the launches of it that ended.
type mnemeJSON struct {
	KernelName string
	Modules    []string
	Instances  map[string]struct {
		GridDims, BlockDims mnemeDim
		SharedMem           number
	} `json:"instances"`
}

type mnemeDim struct {
	X number `json:"x"`
	Y number `json:"y"`
	Z number `json:"z"`
}

func (d mnemeDim) parse() (launch.Dim, error) {
	if !given(d.X) || !given(d.Y) || !given(d.Z) {
		return launch.Dim{}, errors.New(`missing; write {"x": 1, "y": 1, "z": 1} with the launch's size`)
	}
	return parseDim(fmt.Appendf(nil, "[%s,%s,%s]", []byte(d.X), []byte(d.Y), []byte(d.Z)))
}

// mnemeLaunchesOf returns the prologues that lie beside a kernel's JSON file, if name is one.
func mnemeLaunchesOf(name string, files []string) []candidate {
	var found []candidate
	for _, file := range files {
		if hashes := mnemePrologue.FindStringSubmatch(file); hashes != nil && hashes[1]+".json" == name {
			found = append(found, candidate{name: file})
		}
	}
	return found
}

// loadMneme reads the launch whose prologue is the manifest.
func (at *location) loadMneme(ctx context.Context) (*cases.Case, error) {
	hashes := mnemePrologue.FindStringSubmatch(at.manifest)
	name, instance := hashes[1]+".json", hashes[2]
	lost := faultf(at.manifest, "has no entry in %s, which Mneme writes only once a launch has ended, so the grid of a launch that faults is lost; "+
		`%s, or write the entry: {"KernelName": "SYMBOL", "instances": {"%s": {"GridDims": {"x": 1, "y": 1, "z": 1}, "BlockDims": {...}, "SharedMem": 0}}}`,
		name, recordAgain, instance)
	if !at.has(name) {
		return nil, lost
	}
	doc, err := at.parsed(ctx, name)
	if err != nil {
		return nil, err
	}
	var j mnemeJSON
	if err := doc.decode(&j); err != nil {
		return nil, err
	}
	at.kernel, at.packedAs = j.KernelName, at.manifest
	entry, ended := j.Instances[instance]
	switch {
	case !ended:
		return nil, lost
	case j.KernelName == "":
		return nil, doc.faultf("KernelName", "missing; give the kernel's symbol")
	}

	l := &launch.Launch{Kernel: j.KernelName}
	field := "instances[" + instance + "]."
	if l.Grid, err = entry.GridDims.parse(); err != nil {
		return nil, doc.blame(field+"GridDims", err)
	}
	if l.Block, err = entry.BlockDims.parse(); err != nil {
		return nil, doc.blame(field+"BlockDims", err)
	}
	if given(entry.SharedMem) {
		if l.SharedBytes, err = parseInteger(entry.SharedMem, 0, launch.MaxSharedBytes); err != nil {
			return nil, doc.blame(field+"SharedMem", err)
		}
	}
	// Mneme writes the paths of the machine that it ran on.
	preferred := []string{"RecordedIR_" + hashes[1] + ".bc", "RecordedIR_" + hashes[1] + ".ll"}
	if len(j.Modules) == 1 {
		preferred = append(preferred, path.Base(j.Modules[0]))
	}
	if l.Module, err = findModule(ctx, at.folder, j.KernelName, preferred, name); err != nil {
		return nil, err
	} else if l.Module == nil {
		return nil, doc.faultf("Modules", "no .bc or .ll file of the case defines %s; add %s", j.KernelName, preferred[0])
	}
	notes, err := at.readMnemeMemory(ctx, l, strings.Replace(at.manifest, "prologue", "epilogue", 1))
	if err != nil {
		return nil, err
	}
	if err := l.Validate(); err != nil {
		return nil, faultf(at.manifest, "does not fit the kernel: %v", err)
	}
	sources, err := readSources(ctx, at.folder, l.Module, findSources(at.folder, l.Module))
	return &cases.Case{Launch: l, Sources: sources, Notes: notes}, err
}

func (at *location) readMnemeMemory(ctx context.Context, l *launch.Launch, epilogue string) (notes []string, err error) {
	before, err := readMnemeSnapshot(ctx, at.folder, at.manifest, nil)
	if err != nil {
		return nil, err
	}
	after := &mnemeSnapshot{}
	if at.has(epilogue) {
		if after, err = readMnemeSnapshot(ctx, at.folder, epilogue, before); err != nil {
			return nil, err
		}
	}
	kernel := l.Func()
	slots := launch.Slots(l.Module, kernel)
	if !slices.EqualFunc(before.args, slots, func(arg []byte, s launch.Slot) bool { return uint64(len(arg)) == s.Size }) {
		return nil, faultf(at.manifest, "its %d arguments do not fit the kernel's %d parameters; use the IR of the build that was recorded", len(before.args), len(slots))
	}
	var approximate []uint64
	for _, a := range before.allocations {
		b := launch.Buffer{Address: a.address, Data: a.data}
		if end := rangeAt(after.allocations, a.address); a.tolerant {
			approximate = append(approximate, a.address)
		} else if end != nil {
			b.Expect = end.data
		}
		l.Buffers = append(l.Buffers, b)
	}
	for _, g := range before.globals {
		if l.Module.Global(g.name) != nil {
			l.Globals = append(l.Globals, launch.Global{Name: g.name, Data: g.data})
		}
		// A launch's variables have no addresses, so one that is passed by its address becomes a buffer.
		for i, param := range kernel.Params {
			if arg := launch.ArgOf(param, before.args[i], nil); arg.Kind == launch.PointerArg && arg.Bits-g.address < g.data.Size() {
				l.Buffers = append(l.Buffers, launch.Buffer{Address: g.address, Data: g.data})
				break
			}
		}
	}
	l.NameBuffers(before.args, nil)
	for _, b := range l.Buffers {
		if slices.Contains(approximate, b.Address) {
			notes = append(notes, fmt.Sprintf("%s is not compared with its recorded output, as Mneme has a tolerance for it.", prose.Code(b.Name)))
		}
	}
	return notes, nil
}
