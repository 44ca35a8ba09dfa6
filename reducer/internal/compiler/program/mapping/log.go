// Package mapping reads the errors and the map-entry log of an OpenMP offload
// runtime, and explains an illegal mapping in the program's terms. It knows
// libomptarget, in its old and its new spelling, and Cray's runtime.
package mapping

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/ir"
)

// LogEnv makes libomptarget print directives, their arguments and the changes to its table.
const LogEnv = "LIBOMPTARGET_INFO=11"

// A Range is some bytes of host memory.
type Range struct{ Begin, Size uint64 }

// End is just past the last byte.
func (r Range) End() uint64 { return r.Begin + r.Size }

// An Item is one argument of a directive.
type Item struct {
	Name string // as the source spells it; "" for a combined entry
	Size uint64
}

// A Directive is one execution of a construct.
type Directive struct {
	At    ir.Location
	Items []Item
}

// An Entry is a range that is present on the device.
type Entry struct {
	Range
	Base uint64     // where its variable starts, or 0
	By   *Directive // that made it, or nil
}

// An Error is the first thing that the runtime complained of.
type Error struct {
	Message   string // without addresses or sizes
	Directive *Directive
	// Wanted is the range that the directive asked for, if the message has one.
	Wanted Range
	// Present is what it collides with, or nil.
	Present *Entry
}

const extension = "explicit extension not allowed"

var (
	runtimeLine = regexp.MustCompile(`^(?:(\S+?):(\d+):(\d+): )?(?i:(?:lib)?omptarget|"?PluginInterface"?) (?:device -?\d+ )?(info|message|error|fatal error \d+): (.*)`)
	entering    = regexp.MustCompile(`^(?:Entering|Exiting|Updating) OpenMP .* at (\S+?):(\d+):(\d+) with \d+ arguments`)
	argument    = regexp.MustCompile(`^(\w+)\((.*)\)\[(\d+)\]`)
	creating    = regexp.MustCompile(`^Creating new map entry with (?:HstPtrBase= ?0x(\w+), )?HstPtrBegin= ?0x(\w+),.* Size=(\d+)`)
	extending   = regexp.MustCompile(extension + `: host address specified is 0x(\w+) \((\d+) bytes\), but device allocation maps to host at 0x(\w+) \((\d+) bytes\)`)
	hostAddress = regexp.MustCompile(` (?:for )?host address 0x(\w+) \((\d+) bytes\)`)
	incidental  = regexp.MustCompile(`0x[0-9a-fA-F]+|\b\d+\b`)

	crayStart   = regexp.MustCompile(`^ACC: Start transfer \d+ items? from (\S+?):(\d+)()`)
	crayItem    = regexp.MustCompile(`^ACC: .*'(.*)' \((\d+) bytes\)`)
	crayOverlap = regexp.MustCompile(`CRAY_ACC_ERROR - Host region \((\w+) to (\w+)\) overlaps present region \((\w+) to (\w+).* for '(.*)' from (\S+?):(\d+)()`)
)

func hex(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64) // 0 if the log is garbled
	return n
}

func decimal(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 10, 64)
	return n
}

func location(parts []string) ir.Location {
	if parts[0] == "unknown" {
		return ir.Location{}
	}
	return ir.Location{File: parts[0], Line: int(decimal(parts[1])), Column: int(decimal(parts[2]))}
}

type reader struct {
	directive *Directive
	entries   map[uint64]*Entry // the latest at each address
	err       *Error
}

// Read returns the runtime's first error, or nil. Without a log, as LogEnv asks
// for, and without debug information, that has no names.
func Read(log string) *Error {
	r := &reader{directive: &Directive{}, entries: map[uint64]*Entry{}}
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		if m := runtimeLine.FindStringSubmatch(line); m == nil {
			if r.err == nil {
				r.cray(line)
			}
		} else if r.libomptarget(m[4], m[5]); strings.HasPrefix(m[4], "fatal") {
			if m[1] != "" {
				r.err.Directive.At = location(m[1:4])
			}
			break
		}
	}
	return r.err
}

func (r *reader) libomptarget(level, text string) {
	if r.err != nil {
		return
	}
	if level != "info" {
		r.err = &Error{Directive: r.directive, Message: incidental.ReplaceAllString(hostAddress.ReplaceAllString(text, ""), "N")}
		if m := extending.FindStringSubmatch(text); m != nil {
			r.collide(Range{hex(m[1]), decimal(m[2])}, Range{hex(m[3]), decimal(m[4])})
		} else if m := hostAddress.FindStringSubmatch(text); m != nil {
			r.err.Wanted = Range{hex(m[1]), decimal(m[2])}
		}
	} else if m := entering.FindStringSubmatch(text); m != nil {
		r.directive = &Directive{At: location(m[1:])}
	} else if m := argument.FindStringSubmatch(text); m != nil && m[1] != "attach" && m[1] != "firstprivate" {
		r.addItem(m[2], decimal(m[3]))
	} else if m := creating.FindStringSubmatch(text); m != nil {
		r.entries[hex(m[2])] = &Entry{Range{hex(m[2]), decimal(m[3])}, hex(m[1]), r.directive}
	}
}

func (r *reader) addItem(name string, size uint64) {
	if name == "unknown" {
		name = ""
	}
	if item := (Item{name, size}); !slices.Contains(r.directive.Items, item) {
		r.directive.Items = append(r.directive.Items, item)
	}
}

func (r *reader) collide(wanted, present Range) {
	r.err = &Error{Message: extension, Directive: r.directive, Wanted: wanted, Present: &Entry{Range: present}}
	if entry := r.entries[present.Begin]; entry != nil && entry.Range == present {
		r.err.Present = entry
	}
}

func (r *reader) cray(line string) {
	if m := crayStart.FindStringSubmatch(line); m != nil {
		r.directive = &Directive{At: location(m[1:])}
	} else if m := crayOverlap.FindStringSubmatch(line); m != nil {
		r.collide(Range{hex(m[1]), hex(m[2]) - hex(m[1])}, Range{hex(m[3]), hex(m[4]) - hex(m[3])})
		r.directive.At = location(m[6:])
		// It logs no addresses for an allocation, so this one is known by its size.
		if slices.Contains(r.directive.Items, Item{Size: r.err.Present.Size}) {
			r.err.Present.By = r.directive
		}
		r.addItem(m[5], r.err.Wanted.Size)
	} else if m := crayItem.FindStringSubmatch(line); m != nil {
		r.addItem(m[1], decimal(m[2]))
	}
}
