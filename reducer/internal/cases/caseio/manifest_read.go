package caseio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/gpu"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A manifestReader builds the launch that a launch.json describes.
type manifestReader struct {
	*document
	folder   *folder
	manifest manifest
	launch   launch.Launch

	device, patched quota
}

func loadManifest(ctx context.Context, f *folder, doc *document) (*cases.Case, error) {
	r := &manifestReader{
		document: doc, folder: f,
		device:  quota{maxDeviceBytes, fmt.Errorf("buffers and globals exceed the limit of %s in all; give sizes in bytes", sizeText(maxDeviceBytes))},
		patched: quota{maxResidentBytes, fmt.Errorf(`patches touch more than the limit of %s; give the contents in a "file"`, sizeText(maxResidentBytes))},
	}
	if err := r.readFields(); err != nil {
		return nil, err
	}
	for _, read := range []func(context.Context) error{r.readModule, r.readBuffers, r.readGlobals} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	l := r.launch
	if l.Module.LiftedFrom != "" {
		l.RetypeArgs()
	}
	if err := l.Validate(); err != nil {
		return nil, r.blame("", err)
	}
	l.NameParams()
	gpu.MarkTritonFiles(l.Module)
	if gpu.IsTriton(l.Func()) {
		gpu.NameTarget(l.Module, "")
	}
	sources, err := r.readSources(ctx)
	if err != nil {
		return nil, err
	}
	return &cases.Case{Launch: &l, Sources: sources}, nil
}

// readFields reads all that needs no other file.
func (r *manifestReader) readFields() (err error) {
	// The version comes first, as it explains any unknown field.
	if n := r.top["version"]; given(n) {
		if version, err := parseInteger(n, 1, math.MaxUint32); err != nil {
			return r.faultf("version", "%s is not a version; write %d", brief(n), manifestVersion)
		} else if version > manifestVersion {
			return r.faultf("version", "%d is newer than this gpu-reduce, which reads version %d; update gpu-reduce", version, manifestVersion)
		}
	}
	m, l := &r.manifest, &r.launch
	if err := r.decode(m, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	l.Kernel, l.Cooperative, l.Textures, l.Triton = m.Kernel, m.Cooperative, m.Textures, m.Triton
	l.Checks = launch.Checks{Strict: m.Strict, Schedule: m.Schedule, StackBytes: m.StackBytes, HeapBytes: m.HeapBytes, Tolerance: m.Tolerance}
	for i, text := range m.Ignore {
		rule, err := failure.ParseRule(text)
		if err != nil {
			return r.blame(fmt.Sprintf("ignore[%d]", i), err)
		}
		l.Ignore = append(l.Ignore, rule)
	}
	if l.Grid, err = parseDim(m.Grid); err != nil {
		return r.blame("grid", err)
	}
	if l.Block, err = parseDim(m.Block); err != nil {
		return r.blame("block", err)
	}
	if given(m.Cluster) {
		l.Cluster, err = parseDim(m.Cluster)
		if err != nil {
			return r.blame("cluster", err)
		}
	}
	if given(m.SharedBytes) {
		if l.SharedBytes, err = parseInteger(m.SharedBytes, 0, launch.MaxSharedBytes); err != nil {
			return r.blame("shared_bytes", err)
		}
	}
	switch m.Bounds {
	case "", exactBounds:
	case inferredBounds:
		l.Bounds = launch.InferredBounds
	default:
		return r.faultf("bounds", "%q is unknown; %s", m.Bounds, prose.Suggest(m.Bounds, []string{exactBounds, inferredBounds}))
	}
	for i, entry := range m.Args {
		arg, err := r.readArg(fmt.Sprintf("args[%d]", i), entry)
		if err != nil {
			return err
		}
		l.Args = append(l.Args, arg)
	}
	return nil
}

func parseDim(value jsontext.Value) (launch.Dim, error) {
	const cure = "give x, [x, y] or [x, y, z]"
	dim := launch.Dim{1, 1, 1}
	extents := []number{value}
	switch {
	case !given(value):
		return dim, errors.New("missing; " + cure)
	case value.Kind() == '{':
		return dim, errors.New("is an object; " + cure)
	case value.Kind() == '[':
		extents = nil
		if err := json.Unmarshal(value, &extents); err != nil || len(extents) == 0 || len(extents) > len(dim) {
			return dim, fmt.Errorf("has %d extents; "+cure, len(extents))
		}
	}
	for i, n := range extents {
		extent, err := parseInteger(n, 1, math.MaxUint32)
		if err != nil {
			return dim, err
		}
		dim[i] = uint32(extent)
	}
	return dim, nil
}

var argKinds = []string{
	string(launch.BufferArg), string(launch.PointerArg), string(launch.BytesArg),
	string(launch.I8Arg), string(launch.I16Arg), string(launch.I32Arg), string(launch.I64Arg),
	string(launch.F32Arg), string(launch.F64Arg),
}

func (r *manifestReader) readArg(field string, entry argEntry) (launch.Arg, error) {
	arg := launch.Arg{Name: entry.Name, Tensor: entry.Tensor}
	for _, key := range slices.Sorted(maps.Keys(entry.Value)) {
		switch {
		case !slices.Contains(argKinds, key):
			return arg, r.faultf(field+"."+key, "unknown field; %s", prose.Suggest(key, slices.Concat(argKinds, argKeys)))
		case arg.Kind != "":
			return arg, r.faultf(field, "has both %q and %q; give each argument an object of its own", arg.Kind, key)
		default:
			arg.Kind = launch.ArgKind(key)
		}
	}
	if arg.Kind == "" {
		return arg, r.faultf(field, "has no value; give one of %s", prose.List(argKinds))
	}
	if err := parseArgValue(&arg, entry.Value[string(arg.Kind)]); err != nil {
		return arg, r.blame(field+"."+string(arg.Kind), err)
	}
	if arg.DType != "" && arg.Kind != launch.BufferArg {
		return arg, r.faultf(field+".dtype", `goes only with "buffer"; remove it`)
	}
	if given(entry.Offset) {
		if arg.Kind != launch.BufferArg {
			return arg, r.faultf(field+".offset", `goes only with "buffer"; remove it`)
		}
		offset, err := parseInteger(entry.Offset, math.MinInt64, math.MaxInt64)
		if err != nil {
			return arg, r.blame(field+".offset", err)
		}
		arg.Offset = int64(offset)
	}
	return arg, nil
}

func parseArgValue(arg *launch.Arg, value jsontext.Value) (err error) {
	switch arg.Kind {
	case launch.BufferArg, launch.BytesArg:
		var text string
		if value.Kind() != '"' || json.Unmarshal(value, &text) != nil {
			return errors.New("must be a string, in quotes")
		}
		if arg.Kind == launch.BufferArg {
			arg.Buffer = text
		} else {
			arg.Bytes, err = parseHex(text)
		}
	case launch.F32Arg, launch.F64Arg:
		arg.Bits, err = parseFloat(value, arg.Kind.Bits())
	default:
		arg.Bits, err = parseBits(value, arg.Kind.Bits())
	}
	return err
}

func (r *manifestReader) readModule(ctx context.Context) error {
	name := cmp.Or(r.manifest.Module, moduleName)
	data, err := r.folder.document(ctx, name, maxModuleBytes)
	if err != nil {
		return r.blame("module", err)
	}
	r.launch.Module, err = parseCheckedModule(ctx, name, data)
	return err
}

func (r *manifestReader) readBuffers(ctx context.Context) error {
	for i, entry := range r.manifest.Buffers {
		field := fmt.Sprintf("buffers[%d]", i)
		size, err := r.readSize(field, entry.Size, entry.File)
		if err != nil {
			return err
		}
		b := launch.Buffer{Name: entry.Name, State: entry.State}
		if b.State != launch.Live && b.State != launch.Freed && b.State != launch.OnHost {
			return r.faultf(field+".state", "%q is unknown; %s", b.State, prose.Suggest(string(b.State), []string{string(launch.Freed), string(launch.OnHost)}))
		}
		if b.Data, err = r.readContents(ctx, field, entry.contents, size); err != nil {
			return err
		}
		b.Data, err = r.withUnwritten(ctx, field, entry.Unwritten, b.Data)
		if err != nil {
			return err
		}
		if entry.Expect != nil {
			if b.Expect, err = r.readContents(ctx, field+".expect", contents(*entry.Expect), size); err != nil {
				return err
			}
		}
		if given(entry.Address) {
			if b.Address, err = parseInteger(entry.Address, 0, math.MaxUint64); err != nil {
				return r.blame(field+".address", err)
			}
		}
		r.launch.Buffers = append(r.launch.Buffers, b)
	}
	return nil
}

func (r *manifestReader) readGlobals(ctx context.Context) error {
	layout := r.launch.Module.Layout()
	for i, entry := range r.manifest.Globals {
		field := fmt.Sprintf("globals[%d]", i)
		variable, err := launch.FindVariable(r.launch.Module, entry.Name)
		if err != nil {
			return r.blame(field+".name", err)
		}
		if !given(entry.Size) && entry.File == "" {
			entry.Size = unsignedNumber(layout.Size(variable.ValueType))
		}
		size, err := r.readSize(field, entry.Size, entry.File)
		if err != nil {
			return err
		}
		data, err := r.readContents(ctx, field, entry.contents, size)
		if err != nil {
			return err
		}
		g := launch.Global{Name: entry.Name, Data: data}
		if given(entry.Address) {
			g.Address, err = parseInteger(entry.Address, 0, math.MaxUint64)
			if err != nil {
				return r.blame(field+".address", err)
			}
		}
		r.launch.Globals = append(r.launch.Globals, g)
	}
	return nil
}

// readSize returns an entry's "size", which defaults to that of its file.
func (r *manifestReader) readSize(field string, n number, file string) (size uint64, err error) {
	switch {
	case given(n):
		field += ".size"
		size, err = parseInteger(n, 0, math.MaxUint64)
	case file != "":
		field += ".file"
		size, err = r.folder.size(file)
	default:
		err = errors.New(`has neither "size" nor "file"; give its size in bytes`)
	}
	if err == nil {
		err = r.device.spend(size)
	}
	if err != nil {
		return 0, r.blame(field, err)
	}
	return size, nil
}

func (r *manifestReader) readContents(ctx context.Context, field string, c contents, size uint64) (data *launch.Bytes, err error) {
	if c.File == "" {
		data = launch.Zeros(size)
	} else if data, err = r.readFile(ctx, c.File, size); err != nil {
		return nil, r.blame(field, err)
	}
	if len(c.Patches) == 0 {
		return data, nil
	}
	patches := make([]launch.Patch, len(c.Patches))
	touched := map[uint64]bool{}
	for i, entry := range c.Patches {
		field := fmt.Sprintf("%s.patches[%d]", field, i)
		patch := &patches[i]
		if patch.Offset, err = parseInteger(entry.Offset, 0, maxDeviceBytes); err != nil {
			return nil, r.blame(field+".offset", err)
		}
		if patch.Bytes, err = parseHex(entry.Bytes); err != nil {
			return nil, r.blame(field+".bytes", err)
		}
		end := patch.Offset + uint64(len(patch.Bytes))
		if end > size {
			return nil, r.faultf(field, `%d bytes at offset %d end past the size of %d; move the patch or raise "size"`, len(patch.Bytes), patch.Offset, size)
		}
		for page := patch.Offset / launch.PageSize; page*launch.PageSize < end; page++ {
			touched[page] = true
		}
	}
	if err := r.patched.spend(min(size, uint64(len(touched))*launch.PageSize)); err != nil {
		return nil, r.blame(field+".patches", err)
	}
	return data.Patched(patches...), nil
}

func (r *manifestReader) readFile(ctx context.Context, name string, size uint64) (*launch.Bytes, error) {
	actual, err := r.folder.size(name)
	switch {
	case err != nil:
		return nil, err
	case actual != size:
		return nil, faultf(name, `has %d bytes, but the size is %d; save the whole buffer as raw bytes, or correct "size"`, actual, size)
	}
	return r.folder.bytes(ctx, name, size)
}

func (r *manifestReader) readSources(ctx context.Context) (map[string][]byte, error) {
	paths := r.manifest.Sources
	if paths == nil {
		paths = findSources(r.folder, r.launch.Module)
	}
	sources, err := readSources(ctx, r.folder, r.launch.Module, paths)
	if err != nil {
		return nil, r.blame("sources", err)
	}
	return sources, nil
}
