package reported

import (
	"regexp"
	"strings"
)

var (
	complaint = regexp.MustCompile(`(?i)\b(error|fatal|panic)\s*:|Assertion.* failed`)
	// afterword is what a driver or a build system adds to any failure.
	afterword = regexp.MustCompile(`(?i)command failed|unable to execute|exit (code|status)|could not compile|^\W*(g?make|ninja|cmake|collect2)\b|: *$`)
)

// readComplaint is for logs with an error in no form that we know, as from ptxas. It rules out other failures of a compiler.
func (r *Report) readComplaint(logs string) {
	for line := range strings.Lines(logs) {
		line = strings.TrimSpace(line)
		if complaint.MatchString(line) && !afterword.MatchString(line) {
			r.complaint, r.Quote = line, line+"\n"+strings.Replace(r.Quote, line+"\n", "", 1)
			return
		}
	}
}
