package prose

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest ends a message about a name that is not among the known ones: with
// the name that was probably meant, or else with the choices.
func Suggest(name string, known []string) string {
	if near := nearest(name, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(known) == 0 {
		return "there are none"
	}
	return "choose from " + List(known)
}

// List quotes the first few of some names.
func List(names []string) string {
	const shown = 12
	var quoted []string
	for _, name := range names[:min(shown, len(names))] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}

func nearest(name string, known []string) string {
	const longest = 512 // the distance is quadratic
	name = strings.ToLower(name)
	best, least := "", min(len(name)/3+1, len(name)-1)+1
	var containing []string // as a mangled symbol does its source name
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if len(name) > 2 && strings.Contains(lower, name) {
			containing = append(containing, candidate)
		}
		if max(len(name), len(lower)) > longest {
			continue
		}
		if distance := levenshtein.ComputeDistance(name, lower); distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" && len(containing) == 1 {
		return containing[0]
	}
	return best
}
