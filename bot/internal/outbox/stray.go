package outbox

import (
	"context"
	"math"
	"time"
)

// A Stray is a comment that GitHub may still create, from a call that got no answer.
type Stray struct {
	Searches int       `json:"searches,omitempty"`
	Next     time.Time `json:"next,omitzero"`
}

// maxSearches, at growing intervals, last about twenty minutes.
const maxSearches = 16

func (s *Stray) postpone() {
	s.Next = time.Now().Add(time.Duration(math.Pow(1.5, float64(s.Searches)) * float64(time.Second)))
	s.Searches++
}

// removeStray deletes a late copy of the entry's comment, if it is time to look for one.
func (e *Entry) removeStray(ctx context.Context, to Destination) {
	if e.Stray == nil || e.RemoteID == 0 || time.Now().Before(e.Stray.Next) {
		return
	}
	e.Stray.postpone()
	kept, err := keepOne(ctx, to, e.mark(to), e.RemoteID)
	if e.Stray.Searches >= maxSearches {
		e.Stray = nil
	}
	if err == nil && kept != 0 && kept != e.RemoteID { // the older one is the late one, and has an old text
		e.RemoteID, e.Sent = kept, ""
	}
}

// NextSearch returns when the box should be flushed again although all is sent, if ever.
func (b Box) NextSearch() (at time.Time, wanted bool) {
	for _, entry := range b {
		if entry.Stray != nil && entry.RemoteID != 0 {
			return entry.Stray.Next, true
		}
	}
	return time.Time{}, false
}
