// Package testsarif holds logs against OASIS's schema for SARIF 2.1.0.
package testsarif

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaID = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// Reader returns a function that validates a log, and reads it with a library that shares no code with our writer.
func Reader(t testing.TB) func(log []byte) (*sarif.Report, error) {
	t.Helper()
	schema := loadSchema(t)
	return func(log []byte) (*sarif.Report, error) {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(log))
		if err != nil {
			return nil, err
		}
		if err := schema.Validate(document); err != nil {
			return nil, err
		}
		return sarif.FromBytes(log)
	}
}

// loadSchema takes the schema from the library's source. The library itself validates
// only what it has parsed, by when a misspelt key is gone.
func loadSchema(t testing.TB) *jsonschema.Schema {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	must(err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	must(err)
	text := source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]
	if !bytes.Contains(text, []byte(schemaID)) {
		t.Fatal("the library's schema is not that of OASIS")
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	must(err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	must(compiler.AddResource(schemaID, document))
	schema, err := compiler.Compile(schemaID)
	must(err)
	return schema
}
