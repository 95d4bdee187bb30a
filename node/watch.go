package node

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"net/http"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/wire"
)

const (
	// progressEvery is how often a watch looks for progress that no commit announces.
	progressEvery = 200 * time.Millisecond
	// reassureEvery is the longest that a watch is silent, so that a node that relays it can tell it from a dead one.
	reassureEvery = peerSilence / 4
	// followerWatch is how long a watch stays with a copy that does not lead, and may have been left behind.
	followerWatch = 5 * time.Second
)

func (n *node) watch(r *http.Request, send func(api.Frame) error) error {
	s, err := n.find(r)
	if err != nil {
		return err
	}
	watch, err := readJSON[api.Watch](r)
	if err = cmp.Or(err, checkWatch(watch, s)); err != nil {
		return err
	}
	return n.followResults(r.Context(), s, watch, ledger.Encoded, func(frame api.Frame, page ledger.Page) (err error) {
		if frame.Body = page.Encoded; frame.Body == nil {
			frame.Body, err = wire.MarshalResults(nil)
		}
		if err != nil {
			return err
		}
		return send(frame)
	})
}

// followResults streams a job's results from the ledger. It holds no transaction and no
// lock while it sends, so a slow reader delays only itself.
func (n *node) followResults(ctx context.Context, s *ledger.Summary, watch api.Watch, form ledger.Form, send func(api.Frame, ledger.Page) error) error {
	if watch.From.Copy != "" && watch.From.Copy != n.self.ID {
		watch.From.Arrival = 0
	}
	query := ledger.Query{
		Arrival: watch.From.Arrival, Form: form, ByIndex: watch.Order == api.ByIndex,
		After: watch.From.Index, Through: watch.Through, Gapless: watch.Follow,
	}
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	var shown api.Progress
	began, sent := time.Now(), time.Now()
	for {
		committed := n.ledger.Changed()
		page, err := n.ledger.Read(s.ID, query)
		if s.Copy && errors.As(err, new(*ledger.UnknownJobError)) {
			panic(http.ErrAbortHandler) // the client asks again, and reaches the keeper that replaced this one
		} else if err != nil {
			return err
		}
		o, err := n.outlookOf(ctx, page.Summary)
		if err != nil {
			return err
		}
		query = page.Next
		frame := api.Frame{
			Job: s.ID, Progress: newProgress(page.Summary, o),
			Cursor: api.Cursor{Arrival: query.Arrival, Index: query.After, Copy: n.self.ID},
			Last:   !page.More && (page.Summary.Done || !watch.Follow || (query.Through != 0 && query.After >= query.Through)),
		}
		if frame.Last || len(page.Results)+len(page.Encoded) > 0 || frame.Progress != shown || time.Since(sent) >= reassureEvery {
			if err := send(frame, page); err != nil || frame.Last {
				return err
			}
			shown, sent = frame.Progress, time.Now()
		}
		if page.More {
			continue
		}
		if s.Copy && page.Summary.Term.Coordinator != n.self.ID && time.Since(began) > followerWatch {
			panic(http.ErrAbortHandler)
		}
		select {
		case <-committed:
		case <-tick.C:
		case <-n.ctx.Done():
			return errStopping
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func checkWatch(watch api.Watch, s *ledger.Summary) error {
	switch {
	case watch.Order != api.ByArrival && watch.Order != api.ByIndex:
		return api.Errorf(api.Invalid, "unknown order %q: use %s or %s", watch.Order, api.ByArrival, api.ByIndex)
	case int(watch.Through) > s.Total:
		return api.Errorf(api.Invalid, "job %s has no task %d: its tasks are 1 to %d", s.ID, watch.Through, s.Total)
	}
	return nil
}

func (n *node) spec(w http.ResponseWriter, r *http.Request) error {
	s, err := n.find(r)
	if err != nil {
		return err
	}
	m, err := n.ledger.Manifest(s.ID)
	if err != nil {
		return err
	}
	data, err := wire.MarshalSpec(&m.Spec)
	if err == nil {
		_, _ = w.Write(data)
	}
	return err
}

func hashParam(r *http.Request) (job.Hash, error) {
	text := r.URL.Query().Get(api.ParamHash)
	hash, err := hex.DecodeString(text)
	if err != nil || len(hash) != len(job.Hash{}) {
		return job.Hash{}, api.Errorf(api.Invalid, "%q is not a SHA-256 hash", text)
	}
	return job.Hash(hash), nil
}

func (n *node) blob(w http.ResponseWriter, r *http.Request) error {
	s, err := n.find(r)
	if err != nil {
		return err
	}
	hash, err := hashParam(r)
	if err != nil {
		return err
	}
	file, err := n.openBlob(s, hash)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// With a stated length, the client notices if the content is cut short.
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}
