package cudart

import (
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/record/shim"
)

// Programs ask the runtime for a driver's function so that they need not link with the driver.
var entryRows = []shim.Row{
	shim.On((*thread).entryPoint, "cudaGetDriverEntryPoint"),
	shim.On((*thread).entryPointByVersion, "cudaGetDriverEntryPointByVersion"),
}

// The values of cudaDriverEntryPointQueryResult.
const (
	entryFound int32 = iota
	entryNotFound
)

func (t *thread) entryPointByVersion(symbol shim.String, out shim.Pointer[address], _ uint32, flags uint64, status shim.Pointer[int32]) error {
	return t.entryPoint(symbol, out, flags, status)
}

func (t *thread) entryPoint(symbol shim.String, out shim.Pointer[address], flags uint64, status shim.Pointer[int32]) error {
	const perThreadStream = 2
	name, err := symbol.Get()
	if err != nil {
		return err
	}
	suffixes := []string{"_v3", "_v2", ""}
	if flags == perThreadStream {
		suffixes = append([]string{"_v2_ptsz", "_v2_ptds", "_ptsz", "_ptds"}, suffixes...)
	}
	for _, suffix := range suffixes {
		function, err := t.client.Exported(name + suffix)
		switch {
		case err != nil:
			return err
		case function != 0 && suffix == "_v3":
			return unmodelled("the choice among the versions of " + name)
		case function != 0:
			status.SetIfWanted(entryFound)
			return out.Set(function)
		}
	}
	status.SetIfWanted(entryNotFound)
	return out.Set(0)
}
