// Package dispatch carries each stored request to its end, in turns. A turn does
// what is still undone (admit the request, bring its comment up to date), and
// any turn may be cut short and repeated. This is the only writer of comments.
package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gpu-reduce/gpu-reduce/bot/internal/desk"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/githubapp"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/ledger"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/outbox"
	"github.com/gpu-reduce/gpu-reduce/bot/internal/spare"
	"github.com/gpu-reduce/gpu-reduce/runners"
)

const (
	// maxTurns at once stays well under GitHub's limit of 100 concurrent calls.
	maxTurns = 8
	// pollInterval is how late a retry, or another server's request, may be noticed.
	pollInterval = 250 * time.Millisecond
	// jobPollInterval is how late a change in a job may be noticed if its signal is lost.
	jobPollInterval = 10 * time.Second

	maxBackOff = 5 * time.Minute
	// writeGrace is how long a call to GitHub may go on after its turn has been cut short.
	writeGrace  = 10 * time.Second
	maxFailures = 300 // about a day of retries
	// maxRefusals, about an hour of them, are sat out only for a comment or check that would stay unfinished.
	maxRefusals = 20
)

// Config holds what a Dispatcher works with.
type Config struct {
	Ledger *ledger.Ledger
	Queue  *runners.Queue
	GitHub *githubapp.App
	Desk   *desk.Desk
	Spares *spare.Copies

	OnRetry func()
	OnEnd   func(ledger.Outcome)
}

// Dispatcher takes turns at the requests that are due.
type Dispatcher struct {
	Config
	nudges chan struct{}
}

// New returns a dispatcher that does nothing until Run.
func New(config Config) *Dispatcher {
	return &Dispatcher{Config: config, nudges: make(chan struct{}, 1)}
}

// Nudge says that a request has become due, to spare it the wait for the next poll.
func (d *Dispatcher) Nudge() {
	select {
	case d.nudges <- struct{}{}:
	default:
	}
}

// Run works until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		d.Queue.Watch(ctx, func(id string) {
			_ = d.Ledger.Wake(ctx, ledger.RequestOf(id)) // jobPollInterval covers a failure
			d.Nudge()
		})
	})
	slots := make(chan struct{}, maxTurns)
	for {
		slots <- struct{}{}
		lease := d.next(ctx)
		if lease == nil {
			return
		}
		running.Go(func() {
			d.takeTurn(ctx, lease)
			<-slots
			d.Nudge()
		})
	}
}

// next waits for a due request, and returns nil when ctx ends.
func (d *Dispatcher) next(ctx context.Context) *ledger.Lease {
	for ctx.Err() == nil {
		lease, err := d.Ledger.Take(ctx)
		if lease != nil {
			return lease
		}
		pause := pollInterval
		if err != nil && ctx.Err() == nil {
			slog.Warn("cannot take a request", "error", err)
			pause = time.Second
		}
		select {
		case <-ctx.Done():
		case <-d.nudges:
		case <-time.After(pause):
		}
	}
	return nil
}

func (d *Dispatcher) takeTurn(ctx context.Context, lease *ledger.Lease) {
	request := &lease.Request
	t := turn{d.Config, lease, request, slog.With("job", request.ID, "issue", request.Trigger.Issue.String())}

	leased, endLease := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		defer endLease() // GitHub cannot check a lease, so stop calling it at the first doubt
		t.renew(leased)
	})
	outcome, err := t.work(leased)
	endLease()
	renewing.Wait()

	// Even a server that is stopping hands the request back, with what it has learnt.
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.Ledger.RenewInterval())
	defer cancel()
	if err != nil && ctx.Err() != nil {
		err = lease.BackOff(parting, 0)
	} else {
		err = t.settle(parting, outcome, err)
	}
	if err != nil {
		t.log.Warn("cannot store the request; its turn will be repeated", "error", err)
		if slices.ContainsFunc(request.Outbox, outbox.Entry.Touched) {
			t.confess(ctx)
		}
	}
}

// turn is one leased spell of work on one request.
type turn struct {
	Config
	lease   *ledger.Lease
	request *ledger.Request
	log     *slog.Logger
}

// ongoing is the outcome of a request that has not ended.
const ongoing = desk.Ongoing

// work returns an outcome only once GitHub has every write.
func (t turn) work(ctx context.Context) (ledger.Outcome, error) {
	r := t.request
	if r.Outcome == ongoing {
		if err := t.advance(ctx); err != nil {
			return ongoing, err
		}
	} else if r.Unstored {
		if err := t.Desk.Store(ctx, r); err != nil {
			return ongoing, err
		}
	}
	// A write that is cut off leaves a doubt, so only the next one is prevented.
	writing, cancel := linger(ctx)
	defer cancel()
	save := func(context.Context) error { return t.lease.Save(ctx) }
	return r.Outcome, r.Outbox.Flush(writing, outbox.Destination{GitHub: t.GitHub, Issue: r.Trigger.Issue, Request: r.ID, Save: save})
}

// advance keeps a spare copy of the request as it was accepted, and another once it has a plan.
func (t turn) advance(ctx context.Context) error {
	r := t.request
	if !t.Spares.Has(r.ID) {
		t.Spares.Keep(r)
	}
	before := r.Plan
	outcome, err := t.Desk.Advance(ctx, r)
	if err != nil {
		return err
	}
	r.Outcome = outcome
	if r.Plan != before && outcome == ongoing {
		t.Spares.Keep(r)
	}
	return nil
}

// confess tells whoever has the request now that our writes may have come after theirs.
func (t turn) confess(ctx context.Context) {
	ctx, cancel := linger(ctx)
	defer cancel()
	for t.Ledger.Doubt(ctx, t.request.ID) != nil && ctx.Err() == nil {
		time.Sleep(pollInterval)
	}
}

// linger returns a context that ends writeGrace after ctx does.
func linger(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(writeGrace, cancel) })
	return lingering, func() {
		stop()
		cancel()
	}
}

// renew returns when ctx ends or a renewal fails.
func (t turn) renew(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(t.Ledger.RenewInterval()):
		}
		renewal, cancel := context.WithTimeout(ctx, t.Ledger.RenewInterval())
		err := t.lease.Renew(renewal)
		cancel()
		if err != nil {
			return
		}
	}
}

// settle ends the turn by deciding when the next one is due, if ever.
func (t turn) settle(ctx context.Context, outcome ledger.Outcome, err error) error {
	switch {
	case err == nil && outcome == ongoing:
		t.request.Failures = 0
		return t.lease.Wait(ctx, jobPollInterval)
	case err == nil:
		return t.end(ctx, outcome)
	case t.request.Failures >= maxFailures, githubapp.IsRefusal(err) && (!t.request.Outbox.HasPosted() || t.request.Failures >= maxRefusals):
		t.log.Error("giving up", "error", err)
		return t.end(ctx, ledger.Abandoned)
	}
	delay := min(time.Second<<min(t.request.Failures, 10), maxBackOff)
	if limit, ok := errors.AsType[*githubapp.RateLimitError](err); ok {
		delay = limit.Wait
	} else {
		t.request.Failures++
	}
	t.log.Warn("will retry", "in", delay, "error", err)
	t.OnRetry()
	return t.lease.BackOff(ctx, delay)
}

func (t turn) end(ctx context.Context, outcome ledger.Outcome) error {
	counted := t.request.Counted
	t.request.Outcome, t.request.Counted = outcome, true
	if err := t.planRevisit(ctx); err != nil {
		return err
	}
	if err := t.lease.End(ctx); err != nil || counted {
		return err
	}
	t.Spares.Drop(t.request.ID)
	if len(t.request.Outbox) > 0 || outcome == ledger.Abandoned {
		_ = t.Ledger.AddToHistory(ctx, t.request) // which is only for show
	}
	t.log.Info("request ended", "outcome", outcome, "sender", t.request.Trigger.Sender)
	t.OnEnd(outcome)
	return nil
}

// planRevisit has an ending request come back for what it could not finish.
func (t turn) planRevisit(ctx context.Context) error {
	if at, wanted := t.request.Outbox.NextSearch(); wanted && t.request.Outcome != ledger.Abandoned {
		return t.Ledger.Revisit(ctx, t.request.ID, max(time.Until(at), 0))
	}
	if t.request.Unstored {
		return t.Ledger.Revisit(ctx, t.request.ID, 6*t.Ledger.RenewInterval()) // 30 s by default
	}
	return nil
}
