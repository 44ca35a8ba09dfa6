package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/reducer/internal/prose"
)

// variableOf returns the start of an item's name: c for c->speed[0:n].
var variableOf = regexp.MustCompile(`^[(*]*(\w*)`)

func (i Item) variable() string { return variableOf.FindStringSubmatch(i.Name)[1] }

var member = regexp.MustCompile(`\.|->`)

// namesOf returns what a directive maps as one range of this size: a list item,
// or the members that the compiler has combined.
func (d *Directive) namesOf(size uint64) (names []string) {
	if d == nil {
		return nil
	}
	i := slices.IndexFunc(d.Items, func(item Item) bool { return item.Size == size })
	if i < 0 {
		return nil
	}
	if first := d.Items[i]; !member.MatchString(first.Name) && !strings.Contains(first.Name, "[") {
		variable := first.variable()
		for _, item := range d.Items[i+1:] {
			if variable == "" {
				variable = item.variable()
			}
			if !member.MatchString(item.Name) || item.variable() != variable {
				break
			}
			names = append(names, item.Name)
		}
	}
	if names == nil && d.Items[i].Name != "" {
		return []string{d.Items[i].Name}
	}
	return names
}

// Variable returns the name of the variable that the directive failed to map, or "".
func (e *Error) Variable() string {
	if names := e.Directive.namesOf(e.Wanted.Size); e.Wanted.Size > 0 && names != nil {
		return Item{Name: names[0]}.variable()
	}
	return ""
}

// ShortEntry reports whether the compiler is at fault: the entry into which it
// combined a directive's members ends before one of these does.
func (e *Error) ShortEntry() bool {
	if e.Present == nil || e.Present.By != e.Directive || e.Wanted.Begin < e.Present.Begin {
		return false
	}
	members := e.Directive.namesOf(e.Present.Size)
	isCombined := slices.ContainsFunc(e.Directive.Items, func(i Item) bool { return i.Size == e.Present.Size && !slices.Contains(members, i.Name) })
	return isCombined && slices.ContainsFunc(e.Directive.Items, func(i Item) bool { return i.Size == e.Wanted.Size && slices.Contains(members, i.Name) })
}

// Signature is equal for a program and its reduction, so it has no lines or sizes.
func (e *Error) Signature() string {
	signature := "mapping: " + e.Message
	if e.ShortEntry() {
		return signature + ": a combined entry does not cover its members"
	} else if variable := e.Variable(); variable != "" {
		return signature + " for " + variable
	}
	return signature
}

// Same reports whether another run, of a program with the same lines, has this error.
func (e *Error) Same(other *Error) bool {
	line := func(e *Error) int {
		if e.Present == nil || e.Present.By == nil {
			return 0
		}
		return e.Present.By.At.Line
	}
	return other != nil && e.Signature() == other.Signature() && e.Directive.At.Line == other.Directive.At.Line && line(e) == line(other)
}

// An Explanation words an error for somebody who has the source.
type Explanation struct {
	Title   string
	Site    string // what the failing directive does
	Earlier string // what the directive that it collides with did, or ""
	Advice  string
}

func list(names []string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, prose.Code(name))
	}
	switch last := len(quoted) - 1; {
	case last < 0:
		return "memory"
	case len(names) > most:
		return strings.Join(quoted, ", ") + " and more"
	case last > 0:
		return strings.Join(quoted[:last], ", ") + " and " + quoted[last]
	}
	return quoted[0]
}

func (d *Directive) place() string {
	if d == nil || d.At.Line == 0 {
		return "a directive"
	}
	return prose.Place(d.At)
}

// Explain words the error.
func (e *Error) Explain() Explanation {
	wanted := e.Directive.namesOf(e.Wanted.Size)
	if e.Present == nil {
		x := Explanation{Title: fmt.Sprintf("The offload runtime stops at %s with %s", e.Directive.place(), prose.Quote(e.Message, 300))}
		if e.Wanted.Size > 0 {
			x.Site = fmt.Sprintf("asks for %s, %s", list(wanted), prose.Count(e.Wanted.Size, "byte"))
		}
		return x
	}
	present := e.Present.By.namesOf(e.Present.Size)
	if e.ShortEntry() {
		return Explanation{
			Title: fmt.Sprintf("The compiler is at fault: at %s it combines %s into an entry of %s, which should have %s",
				e.Directive.place(), list(present), prose.Count(e.Present.Size, "byte"), prose.Number(e.Wanted.End()-e.Present.Begin)),
			Site:   fmt.Sprintf("%s is bytes %s to %s of that entry", list(wanted), prose.Number(e.Wanted.Begin-e.Present.Begin), prose.Number(e.Wanted.End()-e.Present.Begin)),
			Advice: "The map clause is legal. Until the compiler is fixed, map the last member whole, or the whole struct.",
		}
	}
	base, object := min(e.Wanted.Begin, e.Present.Begin), "the two together"
	if e.Present.Base != 0 && e.Present.Base <= base && present != nil {
		base, object = e.Present.Base, prose.Code(Item{Name: present[0]}.variable())
	}
	bytes := func(from, to uint64) string {
		return "bytes " + prose.Number(from-base) + " to " + prose.Number(to-base)
	}
	overlap := bytes(max(e.Wanted.Begin, e.Present.Begin), min(e.Wanted.End(), e.Present.End()))
	earlier := "an earlier directive"
	if e.Present.By != nil && e.Present.By.At.Line != 0 {
		earlier = e.Present.By.place()
	}
	title := fmt.Sprintf("%s maps %s, which would extend what %s has mapped (%s)", e.Directive.place(), list(wanted), earlier, extension)
	return Explanation{
		Title:   strings.ToUpper(title[:1]) + title[1:],
		Site:    fmt.Sprintf("asks for %s as one range: %s of %s. Only %s of these are on the device", list(wanted), bytes(e.Wanted.Begin, e.Wanted.End()), object, overlap),
		Earlier: fmt.Sprintf("has mapped %s as one range: %s of %s", list(present), bytes(e.Present.Begin, e.Present.End()), object),
		Advice: fmt.Sprintf("A mapping cannot grow while it is present. Have the earlier directive cover %s, or end its mapping first.",
			bytes(min(e.Wanted.Begin, e.Present.Begin), max(e.Wanted.End(), e.Present.End()))),
	}
}
