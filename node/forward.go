package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

const (
	// A route is used this long before its job's holders are asked again. One that
	// ends at a copy that only follows is soon outdated by a takeover.
	routeLife    = 10 * time.Second
	followerLife = time.Second
	nameTimeout  = time.Second
)

// A route is where a job's copies were last found.
type route struct {
	copies []sighting // best first
	until  time.Time
}

// directory is what the node remembers of other nodes and their jobs.
type directory struct {
	routes *lru.Cache[job.ID, route]
	names  *lru.Cache[overlay.ID, string]
}

func newDirectory() directory {
	// lru.New fails only on a size that is not positive.
	routes, _ := lru.New[job.ID, route](256)
	names, _ := lru.New[overlay.ID, string](4096)
	return directory{routes, names}
}

// name fills in the names of a job's holders, and asks those that it does not know.
func (n *node) name(ctx context.Context, status *api.Status, s *ledger.Summary) {
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	var asks sync.WaitGroup
	fill := func(h *api.Holder, c overlay.Contact) {
		if h.Name = n.info.Name; h.ID == n.self.ID {
			return
		}
		asks.Go(func() {
			if !n.directory.names.Contains(c.ID) {
				_, _ = n.ask(ctx, c, question{ref: string(s.ID)}) // a node that is away goes by its ID
				n.directory.names.ContainsOrAdd(c.ID, "")
			}
			h.Name, _ = n.directory.names.Get(c.ID)
		})
	}
	fill(&status.Origin, s.Origin)
	for k := range status.Keepers {
		fill(&status.Keepers[k], s.Keepers[k])
	}
	asks.Wait()
}

// locate finds the copies of a job that was submitted on another node.
func (n *node) locate(ctx context.Context, ref string) ([]sighting, error) {
	id, q := job.ID(ref), question{ref: ref, others: ref != job.Last, recent: ref == job.Last}
	known, met := n.directory.routes.Get(id)
	if time.Now().Before(known.until) {
		return known.copies, nil
	}
	var holders []overlay.Contact
	for _, s := range known.copies {
		for _, c := range append(slices.Clone(s.Holders), s.At) {
			if c.ID != n.self.ID && !slices.ContainsFunc(holders, func(h overlay.Contact) bool { return h.ID == c.ID }) {
				holders = append(holders, c)
			}
		}
	}
	found, err := n.search(ctx, holders, q)
	away := found.silent
	if err == nil && (!met || found.jobs[id] == nil) {
		if holders, err = n.members(ctx); err == nil {
			found, err = n.search(ctx, holders, q)
		}
	}
	if err != nil {
		return nil, err
	}
	if id, err = found.resolve(ref, n.identity.User()); err != nil && (away || found.silent) {
		return nil, api.Errorf(api.Unreachable, "no node that answers has a job %q, and some do not answer: see `grove nodes`", ref)
	} else if err != nil {
		return nil, err
	}
	copies, life := found.jobs[id], followerLife
	if best := copies[0]; best.leads() || best.Status.State.Ended() {
		life = routeLife
	}
	n.directory.routes.Add(id, route{copies, time.Now().Add(life)})
	return copies, nil
}

// doubt has the next request look for a job's copies again.
func (d directory) doubt(copies []sighting) { d.routes.Add(copies[0].Status.ID, route{copies: copies}) }

// forwarding serves the asker's jobs on this node with h. It passes a request about any other to its best copy,
// but only for the node's owner, since other nodes take the request as the owner's.
func (n *node) forwarding(route api.Route, h handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		query := r.URL.Query()
		ref := query.Get(api.ParamJob)
		by := accountOf(r.Context())
		id, err := n.ledger.Find(ref, by)
		if err == nil {
			return h(w, withID(r, id))
		}
		if unknown, ok := errors.AsType[*ledger.UnknownJobError](err); !ok || ref == "" || len(unknown.Matches) > 0 || by != job.Owner {
			return err
		}
		body, err := readBody(r)
		if err != nil {
			return err
		}
		const tries = 3
		for range tries {
			copies, err := n.locate(r.Context(), ref)
			if err != nil {
				return err
			}
			best := copies[0]
			ref = string(best.Status.ID)
			query.Set(api.ParamJob, ref)
			if route == api.RouteRemove {
				n.directory.doubt(copies)
			}
			if route == api.RouteRemove || route == api.RouteCollected {
				n.spread(r.Context(), copies, route, query)
			}
			if best.At.ID == n.self.ID {
				r.Body = io.NopCloser(bytes.NewReader(body))
				err = h(w, withID(r, best.Status.ID))
			} else {
				err = n.relay(r.Context(), w, copies, route, query, body)
			}
			if !errors.Is(err, errElsewhere) && !errors.As(err, new(*ledger.UnknownJobError)) {
				return err
			}
			n.directory.doubt(copies)
		}
		return api.Errorf(api.Unreachable, "the nodes that have job %s do not answer: see `grove nodes`", ref)
	}
}

// spread takes a request to a job's other copies, if they would not hear of it from the best.
func (n *node) spread(ctx context.Context, copies []sighting, route api.Route, query url.Values) {
	if copies[0].leads() {
		return
	}
	for _, s := range copies[1:] {
		// One that does not hear keeps its copy, which loses nothing.
		if s.At.ID != n.self.ID {
			if response, err := n.call(ctx, s.At, route, query, nil); err == nil {
				_ = response.Body.Close()
			}
			continue
		}
		r := (&http.Request{URL: &url.URL{RawQuery: query.Encode()}}).WithContext(ctx)
		if route == api.RouteRemove {
			_, _ = n.remove(r)
		} else {
			_, _ = n.collected(r)
		}
	}
}

var errElsewhere = errors.New("the job must be looked for elsewhere")

// relay copies another node's answer. If that is cut off, so is this one, and the client asks again.
func (n *node) relay(ctx context.Context, w http.ResponseWriter, copies []sighting, route api.Route, query url.Values, body []byte) error {
	response, err := n.call(ctx, copies[0].At, route, query, body)
	if err != nil {
		return cmp.Or(ctx.Err(), errElsewhere)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotFound {
		return errElsewhere
	}
	if response.StatusCode != http.StatusOK {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(flushing{w}, response.Body); err != nil {
		n.directory.doubt(copies)
		panic(http.ErrAbortHandler)
	}
	return nil
}

type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	written, err := f.w.Write(p)
	return written, cmp.Or(err, http.NewResponseController(f.w).Flush())
}

// withID returns r with a job's whole ID in place of what it was called.
func withID(r *http.Request, id job.ID) *http.Request {
	query := r.URL.Query()
	query.Set(api.ParamJob, string(id))
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return r
}

// atOrigin serves with h only the jobs that the asker submitted on this node. Not even root may retry a
// caller's job, as that reads files from a folder of the caller's choosing.
func (n *node) atOrigin(h handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		id, err := n.ledger.Find(r.URL.Query().Get(api.ParamJob), accountOf(r.Context()))
		if err != nil {
			return err
		}
		return h(w, withID(r, id))
	}
}
