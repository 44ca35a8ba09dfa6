package gpu

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// offloadID matches the part of an OpenMP kernel's name that comes from the
// source file's inode, and so differs from one machine to the next.
var offloadID = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.*)_l\d+.*`)

// SourceName returns the name of a function or variable as a reader of the source knows it.
func SourceName(symbol string) string {
	name := offloadID.ReplaceAllString(symbol, "$1")
	if plain, err := demangle.ToString(name, demangle.NoParams, demangle.MaxLength(10)); err == nil {
		return plain
	}
	return name
}

var notInPlainName = regexp.MustCompile(`<.*>|.*::|\W`)

// PlainName is SourceName without namespaces and template arguments.
func PlainName(symbol string) string {
	return notInPlainName.ReplaceAllString(SourceName(SourceName(symbol)), "")
}

// NamesKernel reports whether what a user typed means the kernel with this
// symbol: the symbol itself, its name in the source with or without namespaces
// and template arguments, or for OpenMP the function and line, as in "main_l12".
func NamesKernel(typed, symbol string) bool {
	name := SourceName(symbol)
	plain, _, _ := strings.Cut(name, "<")
	return typed == symbol || typed == name || typed == plain || strings.HasSuffix(plain, "::"+typed) ||
		offloadID.MatchString(symbol) && strings.HasSuffix(symbol, "_"+typed)
}
