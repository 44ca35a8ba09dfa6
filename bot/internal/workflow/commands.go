package workflow

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
)

// A Level says how an annotation is shown.
type Level string

// The levels.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Notice  Level = "notice"
)

// An Annotation is shown with the run, and at its line of a pull request if it has one. It needs no token.
type Annotation struct {
	Level          Level
	File           string // relative to the repository's root
	Line           int
	Title, Message string // plain text
}

var (
	messageEscaper  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Print writes the annotation to the step's log, as the command that the runner takes from there.
func (a Annotation) Print(log io.Writer) {
	properties := "title=" + propertyEscaper.Replace(a.Title)
	if a.File != "" && a.Line > 0 {
		properties = fmt.Sprintf("file=%s,line=%d,%s", propertyEscaper.Replace(a.File), a.Line, properties)
	}
	_, _ = fmt.Fprintf(log, "::%s %s::%s\n", a.Level, properties, messageEscaper.Replace(a.Message))
}

// StopCommands keeps the runner from obeying what is logged until resume is called, as that may quote a stranger.
func StopCommands(log io.Writer) (resume func()) {
	secret := rand.Text()
	_, _ = fmt.Fprintf(log, "::stop-commands::%s\n", secret)
	return func() { _, _ = fmt.Fprintf(log, "\n::%s::\n", secret) }
}

// Group folds what is logged until end is called.
func Group(log io.Writer, title string) (end func()) {
	_, _ = fmt.Fprintf(log, "::group::%s\n", messageEscaper.Replace(title))
	return func() { _, _ = fmt.Fprintln(log, "::endgroup::") }
}
