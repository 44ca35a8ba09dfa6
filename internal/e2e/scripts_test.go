//go:build linux

package e2e

import (
	"bufio"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Redis asks that a script be given each key that it touches, but only a cluster or a proxy holds it to that.
func TestScriptsDeclareTheirKeys(t *testing.T) {
	s := startSite(t)
	monitor, err := new(net.Dialer).DialContext(t.Context(), "unix", strings.TrimPrefix(s.redis.URL, "unix://"))
	check(t, err)
	defer func() { check(t, monitor.Close()) }()
	_, err = io.WriteString(monitor, "MONITOR\r\n")
	check(t, err)
	commands := bufio.NewScanner(monitor)
	commands.Buffer(nil, 1<<24)
	commands.Scan() // +OK

	s.startRunner()
	s.ask(s.issueWithCase(), "")
	const end = "end-of-the-test"
	check(t, s.redis.Client.Echo(t.Context(), end).Err())

	quoted := regexp.MustCompile(`"((?:\\.|[^"\\])*)"`)
	var declared, seen []string
	for commands.Scan() && !strings.Contains(commands.Text(), end) {
		var words []string
		for _, match := range quoted.FindAllStringSubmatch(commands.Text(), -1) {
			words = append(words, match[1])
		}
		switch {
		case strings.HasPrefix(strings.ToLower(words[0]), "eval"):
			count, _ := strconv.Atoi(words[2])
			declared = words[3 : 3+count]
		case strings.Contains(commands.Text(), " [0 lua] ") && len(words) > 1:
			seen = append(seen, words[0])
			if !slices.Contains(declared, words[1]) {
				t.Errorf("a script calls %s on %s, and was given %q", words[0], words[1], declared)
			}
		}
	}
	if !slices.Contains(seen, "XADD") {
		t.Errorf("no script wrote to the stream: %q, %v", seen, commands.Err())
	}
}
