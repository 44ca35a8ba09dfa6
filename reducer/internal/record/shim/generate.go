package shim

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// sources returns the files that a kind is built from, by name.
func (k *Kind) sources() map[string]string {
	sources := map[string]string{"protocol.h": k.protocolHeader(), "entries.c": k.entryPoints(), "versions.map": versionScript()}
	entries, _ := fs.ReadDir(files, "c") // they are embedded
	for _, entry := range entries {
		text, _ := files.ReadFile("c/" + entry.Name())
		sources[entry.Name()] = string(text)
	}
	return sources
}

func (k *Kind) protocolHeader() string {
	return fmt.Sprintf("enum { %s };\nenum { WORDS = %d };\n#define HOST_SYMBOLS %s\n#define SOCKET_VARIABLE %q\n#define FAULT %q\n",
		strings.Join(operationNames[:], ", "), len(Words{}), strings.Join(hostSymbols[:], ", "), k.variable, Fault)
}

func (k *Kind) entryPoints() string {
	var text strings.Builder
	text.WriteString("#include \"relay.h\"\n")
	for _, name := range slices.Sorted(maps.Keys(k.functions)) {
		macro := "BARE_ENTRY"
		if k.functions[name] {
			macro = "ENTRY"
		}
		fmt.Fprintf(&text, "%s(%s)\n", macro, name)
	}
	return text.String()
}

// versionScript defines the symbol versions that programs ask the real runtimes
// for. They are empty, since a symbol without a version satisfies any.
func versionScript() string {
	var text strings.Builder
	for _, name := range standInNames {
		if strings.HasPrefix(name, "libcudart.so.") {
			fmt.Fprintf(&text, "%s {};\n", name)
		}
	}
	for major := 4; major <= 7; major++ {
		for minor := range 10 {
			fmt.Fprintf(&text, "hip_%d.%d {};\n", major, minor)
		}
	}
	return text.String()
}
