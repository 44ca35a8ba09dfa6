package kernel

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/analysis"
	"github.com/gpu-reduce/gpu-reduce/reducer/internal/failure"
)

// A Property is what a reduction keeps instead of a failure.
type Property struct {
	// Output matches what a script prints.
	Output *regexp.Regexp
	limit  analysis.Name
	access *accessProperty
	value  *valueProperty
}

// IsValue reports whether, without a script, it names an element of the output.
func (p Property) IsValue() bool { return p.value != nil }

// A valueProperty asks where one element of the output comes from.
type valueProperty struct {
	buffer string
	index  uint64
}

// An accessProperty asks for an uncoalesced access or a bank conflict: anywhere, if line is 0.
type accessProperty struct {
	kind failure.Kind
	file string
	line int
}

// ParseProperty reads the value of --property.
func ParseProperty(text string) (Property, error) {
	name, value, hasValue := strings.Cut(text, "=")
	switch {
	case text == "":
		return Property{}, nil
	case name == "limit":
		limit, err := analysis.ParseName(value)
		if err != nil {
			return Property{}, fmt.Errorf("--property limit=NAME: %w", err)
		}
		return Property{limit: limit}, nil
	case name == "value" && element.MatchString(value):
		parts := element.FindStringSubmatch(value)
		index, _ := strconv.ParseUint(parts[2], 10, 64) // the pattern bounds it
		output, _ := regexp.Compile("(?m)" + text)      // which it is if there is a script
		return Property{Output: output, value: &valueProperty{parts[1], index}}, nil
	case failure.Kind(name).IsSlowAccess():
		access := &accessProperty{kind: failure.Kind(name)}
		if hasValue {
			place := sourcePlace.FindStringSubmatch(value)
			if place == nil {
				return Property{}, fmt.Errorf("--property %s: %q is no place in the source; give FILE:LINE, such as kernel.cu:42", name, value)
			}
			access.file = place[1]
			access.line, _ = strconv.Atoi(place[2])
		}
		return Property{access: access}, nil
	}
	output, err := regexp.Compile("(?m)" + strings.TrimPrefix(text, "output="))
	if err != nil {
		return Property{}, fmt.Errorf("--property: %w", err)
	}
	return Property{Output: output}, nil
}

// sourcePlace allows a column after the line, as analyze prints one.
var sourcePlace = regexp.MustCompile(`^(.+?):([1-9]\d{0,8})(?::\d+)?$`)

var element = regexp.MustCompile(`^\s*([A-Za-z_]\S*?)\s*\[\s*(\d{1,18})\s*\]\s*$`)
