package command

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Wrappers is what env, prlimit --as and timeout in front of a program ask for.
type Wrappers struct {
	Tool         int      // the index of the program
	Env          []string // NAME=VALUE
	AddressSpace uint64   // in bytes, or 0
	Timeout      time.Duration
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// Unwrap reads the wrappers at the start of argv. One with options that it does
// not know counts as the program.
func Unwrap(argv []string) Wrappers {
	var w Wrappers
	for w.Tool+2 < len(argv) {
		arg := argv[w.Tool+1]
		switch name := path.Base(argv[w.Tool]); {
		case name == "env" && assignment.MatchString(arg):
			for w.Tool++; w.Tool+1 < len(argv) && assignment.MatchString(argv[w.Tool]); w.Tool++ {
				w.Env = append(w.Env, argv[w.Tool])
			}
			continue
		case name == "prlimit" && strings.HasPrefix(arg, "--as="):
			bytes, err := strconv.ParseUint(strings.TrimPrefix(arg, "--as="), 10, 64)
			if err != nil || strings.HasPrefix(argv[w.Tool+2], "-") {
				return w
			}
			w.AddressSpace = bytes
		case name == "timeout":
			if !strings.ContainsAny(arg, "smh") {
				arg += "s"
			}
			limit, err := time.ParseDuration(arg)
			if err != nil || limit < 0 {
				return w
			}
			w.Timeout = limit
		default:
			return w
		}
		w.Tool += 2
	}
	return w
}
