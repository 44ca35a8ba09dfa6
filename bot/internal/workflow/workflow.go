// Package workflow is how a step of a GitHub workflow learns of its run, and what it can leave there.
package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"os"
)

// Run is what the GITHUB_ and RUNNER_ variables say of the run.
type Run struct {
	EventName string
	Event     []byte
	// Server is the web host with its scheme, and API the REST root.
	Server, API string
	Repository  string // OWNER/NAME
	ID          string
	Token       string
	// Temp is a folder that is emptied after the job.
	Temp string
}

// Current describes the run that this process is a step of.
func Current() (Run, error) {
	name, path := os.Getenv("GITHUB_EVENT_NAME"), os.Getenv("GITHUB_EVENT_PATH")
	if name == "" || path == "" {
		return Run{}, errors.New("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not set: this command runs inside a GitHub workflow")
	}
	event, err := os.ReadFile(path)
	return Run{
		EventName: name, Event: event,
		Server: cmp.Or(os.Getenv("GITHUB_SERVER_URL"), "https://github.com"), API: cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"),
		Repository: os.Getenv("GITHUB_REPOSITORY"), ID: os.Getenv("GITHUB_RUN_ID"), Token: os.Getenv("GITHUB_TOKEN"),
		Temp: cmp.Or(os.Getenv("RUNNER_TEMP"), os.TempDir()),
	}, err
}

// RepositoryURL is where people and git find the repository.
func (r Run) RepositoryURL() string { return r.Server + "/" + r.Repository }

// ArtifactsURL leads to the run's artifacts, which need a login and expire.
func (r Run) ArtifactsURL() string {
	return fmt.Sprintf("%s/actions/runs/%s#artifacts", r.RepositoryURL(), r.ID)
}

// Summarise adds Markdown to the job's summary.
func Summarise(markdown string) error { return appendTo("GITHUB_STEP_SUMMARY", markdown+"\n") }

// SetOutput gives the step an output of one line.
func SetOutput(name, value string) error { return appendTo("GITHUB_OUTPUT", name+"="+value+"\n") }

func appendTo(variable, text string) error {
	if os.Getenv(variable) == "" {
		return nil
	}
	file, err := os.OpenFile(os.Getenv(variable), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
