package shim

import (
	_ "embed" // for the list of functions
	"strings"
)

// functionList names what the real runtimes and the driver export.
//
//go:embed functions.txt
var functionList string

// Functions returns the symbols of CUDA's runtime and driver and of HIP.
func Functions() []string {
	var symbols []string
	for line := range strings.Lines(functionList) {
		if !strings.HasPrefix(line, "#") {
			symbols = append(symbols, strings.Fields(line)...)
		}
	}
	return symbols
}

// plainName cuts off the suffix that marks the form of a function whose default stream is the thread's own.
func plainName(symbol string) string {
	for _, suffix := range []string{"_ptsz", "_ptds", "_spt"} {
		if name, found := strings.CutSuffix(symbol, suffix); found {
			return name
		}
	}
	return symbol
}

// A Kind is one of the libraries.
type Kind struct {
	name      string
	variable  string          // that gives the recorder's socket
	functions map[string]bool // whether the recorder needs the arguments
}

const standInName, watcherName = "standin", "watch"

// StandIn returns the library that takes the place of the GPU's runtime and driver.
// It has every function; of those without a row, only the name is relayed.
func (t *Table[R]) StandIn() *Kind {
	k := &Kind{standInName, "GPU_REDUCE_DEVICE_SOCKET", t.symbols()}
	for _, symbol := range Functions() {
		k.functions[symbol] = t.Has(plainName(symbol))
	}
	return k
}

// Watcher returns the library that lies between the program and the real runtime.
// It has only the functions with rows.
func (t *Table[R]) Watcher() *Kind { return &Kind{watcherName, "GPU_REDUCE_WATCH_SOCKET", t.symbols()} }

func (t *Table[R]) symbols() map[string]bool {
	symbols := map[string]bool{}
	for name := range t.methods {
		symbols[name] = true
	}
	for _, symbol := range Functions() {
		if t.Has(plainName(symbol)) {
			symbols[symbol] = true
		}
	}
	return symbols
}

func (k *Kind) relays(symbol string) bool {
	_, found := k.functions[symbol]
	return found
}
