package caseio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/cases"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/launch"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// A document is a JSON object that can say on which line a field is.
type document struct {
	name string
	text []byte
	top  map[string]jsontext.Value
}

func parseDocument(name string, data []byte) (*document, error) {
	d := &document{name: name, text: decodeText(data)}
	if len(bytes.TrimSpace(d.text)) == 0 {
		return nil, faultf(name, "is empty; it should hold a JSON object that describes the launch")
	}
	return d, d.decode(&d.top)
}

func (d *document) has(key string) bool { return d.top[key] != nil }

// decode is json.Unmarshal with errors for users.
func (d *document) decode(into any, options ...json.Options) error {
	err := json.Unmarshal(d.text, into, options...)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return d.syntaxFault(syntax)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := fieldName(semantic.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return d.faultf(field, "unknown field; %s", prose.Suggest(semantic.JSONPointer.LastToken(), keysOf(semantic.GoType)))
	}
	return d.faultf(field, "must be %s", jsonKind(semantic.GoType))
}

func (d *document) syntaxFault(err *jsontext.SyntacticError) error {
	offset := min(int(err.ByteOffset), len(d.text))
	if before := bytes.TrimSpace(d.text[:offset]); bytes.HasSuffix(before, []byte(",")) && bytes.IndexAny(d.text[offset:], "]}") == 0 {
		offset = bytes.LastIndexByte(d.text[:offset], ',') // point at a trailing comma, not past it
	}
	fault := &cases.InputError{File: d.name}
	fault.Line, fault.Column = d.position(offset)
	rest := string(d.text[offset:min(offset+16, len(d.text))])
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		fault.Field, fault.Message = fieldName(err.JSONPointer), "given twice; remove one of them"
	case errors.Is(err, io.ErrUnexpectedEOF):
		fault.Message = "the JSON ends early; close its brackets, or copy the file again"
	case strings.HasPrefix(rest, "/"), strings.HasPrefix(rest, "#"):
		fault.Message = "JSON has no comments; remove this one"
	case strings.HasPrefix(rest, "NaN"), strings.HasPrefix(rest, "Inf"), strings.HasPrefix(rest, "x"):
		fault.Message = `JSON has no such number; put it in quotes, as in "NaN", "-inf" or "0x10"`
	case strings.HasPrefix(rest, `\`):
		fault.Message = `not a JSON escape; write / or \\ between the parts of a path`
	case strings.HasPrefix(rest, ","):
		fault.Message = "not valid JSON: no value goes with this comma; remove it"
	default:
		fault.Message = fmt.Sprintf("not valid JSON: %v", err.Err)
	}
	return fault
}

func (d *document) position(offset int) (line, column int) {
	before := d.text[:offset]
	return bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
}

func (d *document) faultf(field, format string, args ...any) error {
	return &cases.InputError{File: d.name, Line: d.lineOf(field), Field: field, Message: fmt.Sprintf(format, args...)}
}

// blame reports a fault at the field that led to it.
func (d *document) blame(field string, err error) error {
	if interrupted(err) {
		return err
	}
	if invalid, ok := errors.AsType[*launch.FieldError](err); ok {
		return d.faultf(invalid.Field, "%s", invalid.Message)
	}
	if file, ok := errors.AsType[*cases.InputError](err); ok {
		return d.faultf(field, "%s %s", file.File, file.Message)
	}
	return d.faultf(field, "%v", err)
}

// lineOf returns where a field is or, if it is absent, the object that lacks it.
func (d *document) lineOf(field string) int {
	offset := 0
	for decoder := jsontext.NewDecoder(bytes.NewReader(d.text)); ; {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
		here := fieldName(decoder.StackPointer())
		if here == field {
			offset = int(decoder.InputOffset())
			break
		}
		if offset == 0 && here != "" && field[:max(strings.LastIndexByte(field, '.'), 0)] == here {
			offset = int(decoder.InputOffset())
		}
	}
	if offset == 0 {
		return 0
	}
	line, _ := d.position(offset)
	return line
}

// fieldName turns /buffers/2/size into buffers[2].size.
func fieldName(pointer jsontext.Pointer) string {
	var name strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			name.WriteString("[" + token + "]")
		} else {
			name.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func jsonKind(t reflect.Type) string {
	switch {
	case t == nil, t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "an object, in { }"
	case t.Kind() == reflect.Slice:
		return "a list, in [ ]"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uint64:
		return "a whole number that is not negative"
	case t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64:
		return "a whole number"
	case t.Kind() == reflect.Float64:
		return "a number"
	}
	return "a string, in quotes"
}
