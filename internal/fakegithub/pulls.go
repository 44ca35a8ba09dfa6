package fakegithub

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
)

// Pull makes an issue a pull request.
type Pull struct {
	Base, Head string
	// MergeBase is where Head left the base branch, if that is not Base.
	MergeBase string
	FromFork  bool
	Files     []string
}

// CheckRun is a check run as it stands.
type CheckRun struct {
	ID         int    `json:"id"`
	Name       string `json:"name"`
	Commit     string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	Output     struct {
		Title            string       `json:"title"`
		Summary          string       `json:"summary"`
		Text             string       `json:"text"`
		Annotations      []Annotation `json:"annotations"`
		AnnotationsCount int          `json:"annotations_count"`
	} `json:"output"`
	Actions []struct {
		Label string `json:"label"`
	} `json:"actions"`
}

// Annotation is a check run's mark on a line.
type Annotation struct {
	Path  string `json:"path"`
	Line  int    `json:"start_line"`
	Level string `json:"annotation_level"`
}

// NewPull creates a pull request, and sends no event.
func (g *GitHub) NewPull(body string, pull Pull) *Issue {
	issue := g.NewIssue(body)
	g.mu.Lock()
	defer g.mu.Unlock()
	issue.pull = &pull
	return issue
}

// Proposed is the event of sender opening the pull request.
func (i *Issue) Proposed(sender string) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	return i.event("pull_request.opened.json", sender, map[string]object{"pull_request": i.pullFields()})
}

// Push moves the pull request's head, and returns the event.
func (i *Issue) Push(sender, head string) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	i.pull.Head = head
	return i.event("pull_request.synchronize.json", sender, map[string]object{"pull_request": i.pullFields()})
}

// Rerun is the event of sender asking for a check run again. As for a fork, it names no pull request.
func (i *Issue) Rerun(sender string, run CheckRun) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	return i.event("check_run.rerequested.json", sender, map[string]object{
		"check_run":  {"name": run.Name, "head_sha": run.Commit, "external_id": run.ExternalID, "pull_requests": nil},
		"repository": {"id": RepoID, "name": Repo, "owner": user(Owner)},
	})
}

// RerunAll is the event of sender pressing "Re-run all checks". As for a fork, it names no pull request.
func (i *Issue) RerunAll(sender string) Event {
	i.github.mu.Lock()
	defer i.github.mu.Unlock()
	return sign(i.github.t, "check_suite", object{
		"action": "rerequested", "sender": user(sender), "installation": object{"id": Installation},
		"check_suite": object{"id": 1, "head_sha": i.pull.Head, "head_branch": nil, "pull_requests": []object{}, "app": object{"id": AppID}},
		"repository":  object{"id": RepoID, "name": Repo, "owner": user(Owner)},
	})
}

// CheckRuns returns those of a commit, oldest first.
func (g *GitHub) CheckRuns(commit string) []CheckRun {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.checkRuns(commit)
}

func (g *GitHub) checkRuns(commit string) (runs []CheckRun) {
	for _, run := range g.checks {
		if run.Commit == commit {
			runs = append(runs, *run)
		}
	}
	return runs
}

func (i *Issue) pullFields() object {
	fields, headRepo := i.fields(), RepoID
	if i.pull.FromFork {
		headRepo++
	}
	fields["base"] = object{"sha": i.pull.Base, "repo": object{"id": RepoID}}
	fields["head"] = object{"sha": i.pull.Head, "repo": object{"id": headRepo}}
	return fields
}

func (g *GitHub) routePulls(mux *http.ServeMux) {
	const repo = "/repos/{owner}/{repo}"
	g.route(mux, http.MethodGet, repo+"/pulls/{pull_number}", g.withPull(func(w http.ResponseWriter, pull *Issue) {
		writeJSON(w, http.StatusOK, pull.pullFields())
	}))
	g.route(mux, http.MethodGet, repo+"/pulls/{pull_number}/files", g.withPull(func(w http.ResponseWriter, pull *Issue) {
		files := []object{}
		for _, name := range pull.pull.Files {
			files = append(files, object{"filename": name, "status": "modified"})
		}
		writeJSON(w, http.StatusOK, files)
	}))
	g.route(mux, http.MethodGet, repo+"/compare/{base}...{head}", g.withToken(func(w http.ResponseWriter, r *http.Request) {
		mergeBase := r.PathValue("base")
		for _, issue := range g.issues {
			if issue.pull != nil && issue.pull.Head == r.PathValue("head") {
				mergeBase = cmp.Or(issue.pull.MergeBase, mergeBase)
			}
		}
		writeJSON(w, http.StatusOK, object{"base_commit": object{"sha": r.PathValue("base")}, "merge_base_commit": object{"sha": mergeBase}})
	}))
	g.route(mux, http.MethodPost, repo+"/check-runs", g.withToken(func(w http.ResponseWriter, r *http.Request) {
		g.checks = append(g.checks, &CheckRun{ID: len(g.checks) + 1})
		writeJSON(w, http.StatusCreated, g.updateCheck(r, len(g.checks)))
	}))
	g.route(mux, http.MethodPatch, repo+"/check-runs/{check_run_id}", g.withToken(func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("check_run_id"))
		writeJSON(w, http.StatusOK, g.updateCheck(r, id))
	}))
	g.route(mux, http.MethodGet, repo+"/commits/{ref}/check-runs", g.withToken(func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, object{"check_runs": g.checkRuns(r.PathValue("ref"))})
	}))
}

func (g *GitHub) withPull(handler func(http.ResponseWriter, *Issue)) http.HandlerFunc {
	return g.withToken(func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.PathValue("pull_number"))
		if number < 1 || number > len(g.issues) || g.issues[number-1].pull == nil {
			notFound(w)
			return
		}
		handler(w, g.issues[number-1])
	})
}

// updateCheck adds annotations, as GitHub does, and replaces the rest.
func (g *GitHub) updateCheck(r *http.Request, id int) *CheckRun {
	run := g.checks[id-1]
	earlier := run.Output.Annotations
	run.Output.Annotations, run.Actions = nil, nil
	g.decode(r, run)
	run.Output.Annotations = slices.Concat(earlier, run.Output.Annotations)
	run.Output.AnnotationsCount = len(run.Output.Annotations)
	if len(run.Output.Summary) > maxCommentBytes || len(run.Output.Text) > maxCommentBytes {
		g.t.Errorf("a check run has %d and %d bytes of text", len(run.Output.Summary), len(run.Output.Text))
	}
	return run
}
