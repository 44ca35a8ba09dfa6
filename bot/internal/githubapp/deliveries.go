package githubapp

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v60/github"
)

// A Delivery is one attempt by GitHub to send us an event.
type Delivery struct {
	ID     int64
	GUID   string // the same for all attempts at one event
	At     time.Time
	Status int // of our answer, or 0
}

// asApp returns a client that speaks for the App itself, not for an installation.
func (a *App) asApp() (*github.Client, error) {
	const noInstallation = 0
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.limits[noInstallation] == nil {
		a.limits[noInstallation] = &rateLimiter{next: connections, now: time.Now}
	}
	transport, err := ghinstallation.NewAppsTransport(a.limits[noInstallation], a.id, a.key)
	if err != nil {
		return nil, err
	}
	client := github.NewClient(&http.Client{Transport: deadline{transport, callTimeout}, CheckRedirect: a.checkRedirect})
	client.BaseURL, client.UserAgent = a.root, "gpu-reduce"
	return client, nil
}

// ErrKeyRejected means that GitHub does not take the key for the App's.
var ErrKeyRejected = errors.New("GitHub rejects the App's key; check --app-id, --private-key and this machine's clock")

// CheckKey returns ErrKeyRejected, or the error that kept GitHub from saying.
func (a *App) CheckKey(ctx context.Context) error {
	client, err := a.asApp()
	if err != nil {
		return err
	}
	_, _, err = client.Apps.Get(ctx, "")
	if IsRefusal(err) || statusOf(err) == http.StatusUnauthorized {
		return ErrKeyRejected
	}
	return err
}

// Deliveries lists the attempts since a time, newest first.
func (a *App) Deliveries(ctx context.Context, since time.Time) ([]Delivery, error) {
	client, err := a.asApp()
	if err != nil {
		return nil, err
	}
	var deliveries []Delivery
	for options := (&github.ListCursorOptions{PerPage: 100}); ; {
		page, response, err := client.Apps.ListHookDeliveries(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, d := range page {
			if d.GetDeliveredAt().Before(since) {
				return deliveries, nil
			}
			deliveries = append(deliveries, Delivery{d.GetID(), d.GetGUID(), d.GetDeliveredAt().Time, d.GetStatusCode()})
		}
		if options.Cursor = response.Cursor; options.Cursor == "" {
			return deliveries, nil
		}
	}
}

// Redeliver asks GitHub to send an event again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	client, err := a.asApp()
	if err != nil {
		return err
	}
	_, _, err = client.Apps.RedeliverHookDelivery(ctx, id)
	if _, accepted := errors.AsType[*github.AcceptedError](err); accepted {
		return nil
	}
	return err
}

// connections keeps one for each turn that runs at once; the default is two, and a handshake for the rest.
var connections = func() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	return transport
}()
