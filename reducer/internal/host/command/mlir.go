package command

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// The names by which a command asks for Triton's compiler.
const (
	TritonOpt     = "triton-opt"
	TritonCompile = "triton-compile"
)

// RunReproducer has mlir-opt and its kin take their pipeline from the input.
const RunReproducer = "--run-reproducer"

// ReproducerName is that of the file in which one from a log is kept.
const ReproducerName = "reproducer.mlir"

// An MLIRReproducer is what MLIR's pass manager prints when a pass fails.
type MLIRReproducer struct {
	Text     string // all of it, as a file for RunReproducer
	Module   string // the same without the pipeline
	Pipeline string
}

var (
	reproducerEntry = regexp.MustCompile(`(?s)\bmlir_reproducer: \{.*?\bpipeline: "([^\n]*)".*?\n *\},?`)
	noResources     = regexp.MustCompile(`(?s)\{-#\s*external_resources: \{\s*\}\s*#-\}\n?`)
	moduleStart     = regexp.MustCompile(`^(?:module|"builtin\.module")[ (]`)
	aliasLine       = regexp.MustCompile(`^[#!][\w.]+ = `)
)

// FindMLIRReproducer returns the first reproducer in a file or a log, or nil.
func FindMLIRReproducer(log string) *MLIRReproducer {
	entry := strings.Index(log, "mlir_reproducer: {")
	opening := strings.LastIndex(log[:max(entry, 0)], "{-#")
	length := strings.Index(log[max(entry, 0):], "#-}")
	if opening < 0 || length < 0 {
		return nil
	}
	// CI and pytest put something of one width before each line, such as the time.
	margin := opening - strings.LastIndexByte(log[:opening], '\n') - 1
	lines := strings.Split(log[:entry+length]+"#-}", "\n")
	for i, line := range lines {
		lines[i] = line[min(margin, len(line)):]
	}
	start := len(lines) - 1
	for start > 0 && !moduleStart.MatchString(lines[start]) {
		start--
	}
	for start > 0 && aliasLine.MatchString(lines[start-1]) {
		start--
	}
	text := strings.Join(lines[start:], "\n") + "\n"
	found := reproducerEntry.FindStringSubmatch(text)
	if found == nil {
		return nil
	}
	module := noResources.ReplaceAllString(strings.Replace(text, found[0], "", 1), "")
	return &MLIRReproducer{Text: text, Module: module, Pipeline: found[1]}
}

// Tool returns the program that knows the reproducer's dialects.
func (r *MLIRReproducer) Tool() string {
	if strings.Contains(r.Module, "tt.func") || strings.Contains(r.Module, `"ttg.`) {
		return TritonOpt
	}
	return "mlir-opt"
}

var importsTriton = regexp.MustCompile(`(?m)^\s*(?:import|from) +(?:triton|torch)\b`)

// Implied returns the command that a file calls for by what it holds, or nil.
func Implied(text, name string) *Command {
	var words []string
	switch reproducer := FindMLIRReproducer(text); {
	case LanguageOf(name) == Python && importsTriton.MatchString(text):
		words = []string{"python3"}
	case LanguageOf(name) == MLIR && reproducer != nil:
		words = []string{reproducer.Tool(), RunReproducer}
	case slices.Contains([]string{".ttir", ".ttgir", ".llir"}, path.Ext(name)):
		words = []string{TritonCompile}
	default:
		return nil
	}
	return (&Command{Words: words}).Reading(name, func(string) bool { return false })
}
