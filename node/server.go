package node

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
)

// startupWait is how long a request waits for a node that is starting.
const startupWait = 10 * time.Second

// handler answers a request, or returns an error before it has written anything.
type handler func(http.ResponseWriter, *http.Request) error

func (n *node) newServer() *http.Server {
	mux := http.NewServeMux()
	mux.Handle("/", n.guarded(noRoute))
	mux.HandleFunc(string(api.RouteDown), n.down)
	mux.Handle(string(api.RouteInfo), n.guarded(answer(n.describe)))
	routes := map[api.Route]handler{
		api.RouteReach:   answer(n.reach),
		api.RouteWelcome: answer(n.welcome),
		api.RouteWish:    answer(n.takeWish),
		api.RouteNodes:   answer(n.nodes),
		api.RouteInvite:  answer(n.invite),
		api.RouteOrder:   answer(n.order),
		api.RouteLeave:   n.leave,
		api.RouteSubmit:  answer(n.submit),
		api.RouteJobs:    answer(n.jobs),
		api.RouteRecent:  answer(n.recentJobs),
		api.RouteSafety:  n.atOrigin(answer(n.safety)),
		api.RouteRetry:   n.atOrigin(answer(n.retry)),
		api.RouteOffer:   n.takeOffer,
		api.RouteUpload:  n.takeUpload,
		api.RouteCatalog: n.atOrigin(n.sendCatalog),

		api.RouteSubmitJSON: answer(n.submitJSON),
		api.RouteUsage:      answer(n.usage),
		api.RouteOpenAPI:    sendOpenAPI,

		api.RouteDelays:     answer(n.delays),
		api.RouteMigrations: answer(n.migrations),
	}
	for route, h := range n.jobRoutes() {
		routes[route] = n.forwarding(route, h)
	}
	for route, h := range routes {
		mux.Handle(string(route), n.guarded(func(w http.ResponseWriter, r *http.Request) error {
			if err := n.awaitReady(r.Context(), startupWait); err != nil {
				return err
			}
			if err := spellFlags(r); err != nil {
				return err
			}
			w.Header().Set("Content-Type", route.MediaType())
			return h(w, r)
		}))
	}
	return &http.Server{
		Handler:   mux,
		ConnState: n.clients.track,
		ErrorLog:  n.apiLog(),
	}
}

func (n *node) apiLog() *log.Logger {
	return n.Log.Named("api").StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Error})
}

func (n *node) awaitReady(ctx context.Context, limit time.Duration) error {
	select {
	case <-n.ready:
	case <-n.ctx.Done():
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(limit):
		return api.Errorf(api.Refused, "the node is still starting, or waiting for its inviter: see its log")
	}
	if n.ctx.Err() != nil {
		return errStopping
	}
	return nil
}

func (n *node) guarded(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			refusal := n.refusal(err)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(refusal.HTTPStatus())
			_ = json.NewEncoder(w).Encode(refusal)
		}
	}
}

// refusal words an error for the client. A node that is stopping hangs up
// instead, so that clients have one case to handle however a node goes away.
func (n *node) refusal(err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if n.ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	if unknown, ok := errors.AsType[*ledger.UnknownJobError](err); ok {
		return api.Errorf(api.NotFound, "%v", unknown)
	}
	return api.Errorf(api.Failed, "%v", err)
}

// answer makes a handler of a function whose result is one JSON value.
func answer[T any](fn func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := fn(r)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(value)
	}
}

// streamed makes a handler of a function that sends frames.
func (n *node) streamed(fn func(*http.Request, func(api.Frame) error) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		send := func(f api.Frame) error {
			if err := api.WriteFrame(w, f); err != nil {
				return err
			}
			return http.NewResponseController(w).Flush()
		}
		if err := fn(r, send); err != nil {
			_ = send(api.Frame{Error: n.refusal(err)})
		}
		return nil
	}
}

func readBody(r *http.Request) ([]byte, error) {
	if r.ContentLength < 0 || r.ContentLength > api.MaxRequest {
		return nil, api.Errorf(api.Invalid, "a request must state its length, of at most %d MiB", api.MaxRequest>>20)
	}
	body := make([]byte, r.ContentLength)
	_, err := io.ReadFull(r.Body, body)
	return body, err
}

func readJSON[T any](r *http.Request) (value T, err error) {
	body, err := readBody(r)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, api.Errorf(api.Invalid, "cannot read the request: %v", err)
	}
	return value, nil
}

// describe answers even while the node waits for its inviter, so that it can be stopped.
func (n *node) describe(r *http.Request) (api.Info, error) {
	const patience = 2 * time.Second
	err := n.awaitReady(r.Context(), patience)
	if _, starting := errors.AsType[*api.Error](err); starting {
		return api.Info{Version: api.Version, PID: os.Getpid(), Background: n.Background, Starting: true}, nil
	}
	if err != nil {
		return api.Info{}, err
	}
	info, place := n.info, *n.place.Load()
	info.Guest = accountOf(r.Context()) != job.Owner
	info.Site, info.Cluster, info.Goroutines = place.Site(), place.Cluster(), runtime.NumGoroutine()
	return info, nil
}

// spellFlags leaves each flag among the parameters as "true" or "false", which Python writes with capitals.
func spellFlags(r *http.Request) error {
	query := r.URL.Query()
	for _, name := range []string{api.ParamForce, api.ParamAll, api.ParamAttached, api.ParamHere, api.ParamFollow} {
		if !query.Has(name) {
			continue
		}
		flag, err := strconv.ParseBool(query.Get(name))
		if err != nil {
			return api.Errorf(api.Invalid, "%s is %.40q: use true or false", name, query.Get(name))
		}
		query.Set(name, strconv.FormatBool(flag))
		r.URL.RawQuery = query.Encode()
	}
	return nil
}

func noRoute(_ http.ResponseWriter, r *http.Request) error {
	return api.Errorf(api.Invalid, "there is no route %.20s %.80q: %s describes those that there are", r.Method, r.URL.Path, api.RouteOpenAPI)
}

func sendOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	_, _ = io.WriteString(w, api.OpenAPI)
	return nil
}

func (n *node) down(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", api.RouteDown.MediaType())
	_ = http.NewResponseController(w).Flush()
	n.stop()
	<-n.released
}

// clients counts the connections to the local API.
type clients struct {
	open atomic.Int32
	seen atomic.Bool
}

func (c *clients) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		c.open.Add(1)
	case http.StateClosed:
		c.seen.Store(true)
		c.open.Add(-1)
	}
}

// visited reports whether a client has been attached at any time since the last call.
func (c *clients) visited() bool { return c.open.Load() > 0 || c.seen.Swap(false) }
