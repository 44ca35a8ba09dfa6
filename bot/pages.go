package bot

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/casebook"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/pages"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/reduced"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

const maxListedJobs = 200

// pagePath is the folder of resultPath, so that a page can link its files wherever a proxy mounts it.
func pagePath(key string) string { return "/results/" + key + "/" }

// site serves the HTML pages.
type site struct {
	book          *casebook.Book
	ledger        *ledger.Ledger
	jobs          queueJobs
	operatorToken string
	github        url.URL // the root of its pages
}

func (s site) register(mux *http.ServeMux) {
	mux.HandleFunc("GET "+pagePath("{key}")+"{$}", s.withJob(pages.Job.Write))
	mux.HandleFunc("GET "+pagePath("{key}")+"report.json", s.withJob(writeReport))
	mux.HandleFunc("GET /status", s.status)
}

func (s site) withJob(write func(pages.Job, http.ResponseWriter)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), redisPatience)
		defer cancel()
		if job, err := s.job(ctx, r.PathValue("key")); err != nil {
			unavailable(w, err)
		} else if job == nil {
			reply(w, http.StatusNotFound, "there is no such job, or it has expired")
		} else {
			write(*job, w)
		}
	}
}

func (s site) job(ctx context.Context, key string) (*pages.Job, error) {
	page, err := s.book.Page(ctx, key)
	if page == nil {
		return nil, err
	}
	job := &pages.Job{Issue: page.Issue, Names: page.Names, IssueURL: s.issue(page.Issue).URL}
	if job.Status, err = s.jobs.Status(ctx, page.Job); err != nil {
		return nil, err
	}
	if job.Samples, err = s.jobs.Progress(ctx, page.Job); err != nil || !job.Status.State.Ended() {
		return job, err
	}
	archive, err := s.jobs.archive(ctx, page.Job, key)
	if errors.Is(err, fs.ErrNotExist) {
		return job, nil
	}
	// The reduced case outlives the queue's record of its job.
	job.Files, job.Download = reduced.Read(archive), "reduced.zip"
	if job.Status.State != runners.Reduced {
		job.Status = runners.Status{State: runners.Reduced, ReportJSON: []byte(job.Files["report.json"])}
	}
	return job, err
}

// openResult asks Redis only for what the store lacks, so that downloads outlast an outage of either.
func (s site) openResult(ctx context.Context, key string) (io.ReadSeekCloser, error) {
	archive, err := s.jobs.OpenResult(ctx, key)
	if err == nil {
		return archive, nil
	}
	asking, cancel := context.WithTimeout(ctx, redisPatience)
	defer cancel()
	if page, _ := s.book.Page(asking, key); page != nil {
		return s.jobs.open(ctx, page.Job, key)
	}
	return nil, err
}

func writeReport(job pages.Job, w http.ResponseWriter) {
	if len(job.Status.ReportJSON) == 0 {
		reply(w, http.StatusNotFound, "the job has no report")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "private")
	_, _ = w.Write(job.Status.ReportJSON)
}

// isOperator takes the token as a bearer token, or as the password that a browser asks for.
func (s site) isOperator(r *http.Request) bool {
	_, given, isBasic := r.BasicAuth()
	if !isBasic {
		given = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(s.operatorToken))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (s site) status(w http.ResponseWriter, r *http.Request) {
	if s.operatorToken == "" {
		reply(w, http.StatusNotFound, "this page is off until the server is given GPU_REDUCE_OPERATOR_TOKEN")
		return
	}
	if !s.isOperator(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="gpu-reduce operator"`)
		reply(w, http.StatusUnauthorized, "give the operator's token as the password, with any user name")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), redisPatience)
	defer cancel()
	load, loadErr := s.jobs.Load(ctx)
	jobs, jobsErr := s.jobs.Unfinished(ctx, maxListedJobs)
	live, runnersErr := s.jobs.Runners(ctx)
	history, historyErr := s.ledger.History(ctx)
	var ids []string
	for _, job := range jobs {
		ids = append(ids, ledger.RequestOf(job.ID))
	}
	requests, requestsErr := s.ledger.Peek(ctx, ids)
	if err := errors.Join(loadErr, jobsErr, runnersErr, historyErr, requestsErr); err != nil {
		unavailable(w, err)
		return
	}
	page := pages.Status{Load: load, Runners: live}
	for _, job := range jobs {
		issue := pages.Issue{Name: job.Repository}
		if request, known := requests[ledger.RequestOf(job.ID)]; known {
			issue = s.issue(request.Trigger.Issue.String())
		}
		page.Jobs = append(page.Jobs, pages.Unfinished{Summary: job, Issue: issue})
	}
	for _, end := range history {
		page.History = append(page.History, pages.Ended{ID: end.Request, Issue: s.issue(end.Issue.String()), User: end.Sender, Outcome: string(end.Outcome), At: end.At})
	}
	page.Write(w)
}

// issue takes a name of the form OWNER/NAME#N.
func (s site) issue(name string) pages.Issue {
	return pages.Issue{Name: name, URL: s.github.JoinPath(strings.Replace(name, "#", "/issues/", 1)).String()}
}

func unavailable(w http.ResponseWriter, err error) {
	slog.Error("cannot read what a page shows", "error", err)
	reply(w, http.StatusServiceUnavailable, "the page cannot be shown now; try again")
}
