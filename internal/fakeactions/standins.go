package fakeactions

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// standIn does what one of GitHub's own actions would, and returns its outputs.
func (j *job) standIn(action string, with map[string]string) map[string]string {
	run := func(argv ...string) {
		cmd := exec.CommandContext(j.t.Context(), argv[0], argv[1:]...)
		cmd.Dir = j.workspace
		if output, err := cmd.CombinedOutput(); err != nil {
			j.t.Fatalf("%s: %v: %s", action, err, output)
		}
	}
	cached := filepath.Join(j.cache, with["key"])
	switch action {
	case "actions/checkout":
		run("git", "init", "-q")
		run("git", "fetch", "-q", "--depth=1", "file://"+j.GitHub.GitDir(), cmp.Or(with["ref"], "main"))
		run("git", "checkout", "-q", "FETCH_HEAD")
	case "actions/cache/restore":
		if _, err := os.Stat(cached); err == nil {
			run("cp", cached, with["path"])
			return map[string]string{"cache-hit": "true"}
		}
	case "actions/cache/save":
		if !strings.HasPrefix(j.event, "issue") { // whose runs may only read the cache
			run("cp", with["path"], cached)
		}
	case "actions/upload-artifact":
		run("test", "-e", with["path"])
		j.result.Artifacts[with["name"]] = with["path"]
	case "actions/setup-go": // the tests run with that Go
	default:
		j.t.Fatalf("there is no stand-in for %s", action)
	}
	return nil
}

// An Annotation is one that a step has logged.
type Annotation struct {
	Level, File string
	Line        int
	Message     string
}

var logCommand = regexp.MustCompile(`^\s*::([^\s:]+) ?(.*?)::(.*)`)

// Annotations reads the log as a runner does.
func (r *Result) Annotations() (annotations []Annotation) {
	unescape := func(text string) string {
		plain, _ := url.PathUnescape(text)
		return plain
	}
	resumeAt := ""
	for line := range strings.Lines(r.Log) {
		switch command := logCommand.FindStringSubmatch(line); {
		case command == nil:
		case command[1] == resumeAt:
			resumeAt = ""
		case resumeAt != "":
		case command[1] == "stop-commands":
			resumeAt = command[3]
		case command[1] == "error" || command[1] == "warning" || command[1] == "notice":
			properties := map[string]string{}
			for property := range strings.SplitSeq(command[2], ",") {
				name, value, _ := strings.Cut(property, "=")
				properties[name] = unescape(value)
			}
			number, _ := strconv.Atoi(properties["line"])
			annotations = append(annotations, Annotation{command[1], properties["file"], number, unescape(command[3])})
		}
	}
	return annotations
}
