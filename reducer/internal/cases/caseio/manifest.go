package caseio

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
)

const (
	manifestVersion = 1
	moduleName      = "kernel.ll" // the default, and what Write uses
	ptxName         = "kernel.ptx"

	exactBounds    = "exact"
	inferredBounds = "inferred"
)

// A manifest is a launch.json.
type manifest struct {
	Version     number             `json:"version"`
	Module      string             `json:"module"`
	Kernel      string             `json:"kernel"`
	Grid        jsontext.Value     `json:"grid"` // a number, or a list of up to three
	Block       jsontext.Value     `json:"block"`
	Cluster     jsontext.Value     `json:"cluster,omitzero"`
	SharedBytes number             `json:"shared_bytes"`
	Bounds      string             `json:"bounds,omitzero"`
	Cooperative bool               `json:"cooperative,omitzero"`
	StackBytes  uint64             `json:"stack_bytes,omitzero"`
	HeapBytes   uint64             `json:"heap_bytes,omitzero"`
	Schedule    uint32             `json:"schedule,omitzero"`
	Strict      bool               `json:"strict,omitzero"`
	Ignore      []string           `json:"ignore,omitempty"`
	Tolerance   launch.Tolerance   `json:"tolerance,omitzero"`
	Buffers     []bufferEntry      `json:"buffers"`
	Globals     []globalEntry      `json:"globals,omitempty"`
	Textures    []launch.Texture   `json:"textures,omitempty"`
	Args        []argEntry         `json:"args"`
	Sources     map[string]string  `json:"sources,omitzero"` // from the name in debug information to a file
	Triton      *launch.TritonCall `json:"triton,omitzero"`
}

type bufferEntry struct {
	Name    string       `json:"name"`
	Size    number       `json:"size,omitzero"`
	Address number       `json:"address,omitzero"`
	State   launch.State `json:"state,omitzero"`
	contents
	Unwritten jsontext.Value `json:"unwritten,omitzero"`
	Expect    *expectation   `json:"expect,omitzero"`
}

type globalEntry struct {
	Name    string `json:"name"`
	Size    number `json:"size,omitzero"`
	Address number `json:"address,omitzero"`
	contents
}

// contents are a file or else zeros, with patches on top.
type contents struct {
	File    string       `json:"file,omitzero"`
	Patches []patchEntry `json:"patches,omitempty"`
}

type patchEntry struct {
	Offset number `json:"offset"`
	Bytes  string `json:"bytes"`
}

// An expectation is contents, for which the file's name alone may stand.
type expectation contents

func (e *expectation) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '{' {
		return json.UnmarshalDecode(decoder, (*contents)(e))
	}
	return json.UnmarshalDecode(decoder, &e.File)
}

func (e *expectation) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if e.File != "" && e.Patches == nil {
		return json.MarshalEncode(encoder, e.File)
	}
	return json.MarshalEncode(encoder, (*contents)(e))
}

// An argEntry has one launch.ArgKind as a key. Only a buffer has an offset and a tensor's keys.
type argEntry struct {
	Name   string                    `json:"name,omitzero"`
	Value  map[string]jsontext.Value `json:",embed"`
	Offset number                    `json:"offset,omitzero"`
	launch.Tensor
}

// MarshalJSONTo puts the name and the value first.
func (e argEntry) MarshalJSONTo(encoder *jsontext.Encoder) error {
	type plain argEntry
	head, errHead := json.Marshal(plain{Name: e.Name, Value: e.Value})
	tail, errTail := json.Marshal(plain{Offset: e.Offset, Tensor: e.Tensor})
	if len(tail) > len("{}") {
		head = slices.Concat(head[:len(head)-1], []byte(","), tail[1:])
	}
	return cmp.Or(errHead, errTail, encoder.WriteValue(head))
}

var argKeys = []string{"name", "offset", "dtype", "shape", "strides"}
