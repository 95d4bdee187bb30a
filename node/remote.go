package node

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// Between nodes, a request about jobs is one HTTP exchange on a bulk stream of its own.
const (
	// routeCopies lists the copies that the caller may see. It takes ParamJob, and ParamAll.
	routeCopies api.Route = "GET /copies"
	// membershipHeader carries the caller's membership, in base64.
	membershipHeader = "Grove-Membership"

	maxPeerRequest = 4 << 10 // of a body, and of the headers
	// peerSilence is how long a node may send nothing in answer to a call.
	peerSilence = 10 * time.Second
)

type callerKey struct{}

// callerOf returns on whose behalf a request is made.
func (n *node) callerOf(ctx context.Context) trust.Signer {
	if caller, ok := ctx.Value(callerKey{}).(trust.Signer); ok {
		return caller
	}
	return trust.Signer{ID: n.self.ID, Role: n.identity.Role(), User: n.identity.User()}
}

// userOf returns whose job it is. The node's own may date from before it had a user.
func (n *node) userOf(s *ledger.Entry) string {
	if s.Copy {
		return s.User
	}
	return n.identity.User()
}

// owns reports whether a request is made for whoever submitted the job.
func (n *node) owns(ctx context.Context, s *ledger.Entry) bool {
	account := accountOf(ctx)
	return s.Caller == account && n.callerOf(ctx).User == n.userOf(s) && (account == job.Owner || !s.Copy)
}

// maySee adds the node's owner, for the jobs submitted on it, and admins. A system node's callers
// do not have its role.
func (n *node) maySee(ctx context.Context, s *ledger.Entry) bool {
	caller := n.callerOf(ctx)
	oversees := caller.Role == overlay.RoleAdmin || (caller.ID == n.self.ID && !s.Copy)
	return n.owns(ctx, s) || (oversees && accountOf(ctx) == job.Owner)
}

// jobRoutes returns the handlers that serve one job from this node's ledger, whoever asks.
func (n *node) jobRoutes() map[api.Route]handler {
	return map[api.Route]handler{
		api.RouteStatus:    answer(n.status),
		api.RouteWhy:       answer(n.why),
		api.RouteTimeline:  answer(n.timeline),
		api.RouteCancel:    answer(n.cancel),
		api.RouteCollected: answer(n.collected),
		api.RouteRemove:    answer(n.remove),
		api.RouteSpec:      n.spec,
		api.RouteBlob:      n.blob,
		api.RouteTasks:     n.streamed(n.tasks),
		api.RouteWatch:     n.streamed(n.watch),
		api.RouteResults:   n.results,
		api.RouteOutput:    n.output,
		api.RouteFiles:     answer(n.createdFiles),
		api.RouteFile:      n.createdFile,
	}
}

func (n *node) newPeerMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(string(routeCopies), n.guarded(answer(n.copies)))
	mux.Handle(string(routeGiven), n.guarded(answer(n.given)))
	for route, h := range n.jobRoutes() {
		mux.Handle(string(route), n.guarded(func(w http.ResponseWriter, r *http.Request) error {
			if _, err := n.find(r); err != nil { // before a stream of frames begins, so that the caller can turn elsewhere
				return err
			}
			return h(w, r)
		}))
	}
	return mux
}

// serveCall answers a peer's request, as far as its membership allows.
func (n *node) serveCall(peer overlay.ID, stream io.ReadWriteCloser) error {
	leave, err := n.lanes.calls.enter(n.life, peer)
	if err != nil {
		return err
	}
	defer leave()
	conn, err := newStreamConn(stream, 0)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: n.guarded(func(w http.ResponseWriter, r *http.Request) error {
			membership, _ := base64.StdEncoding.DecodeString(r.Header.Get(membershipHeader)) // Check refuses what is left
			caller, err := n.identity.Check(membership)
			if err != nil || caller.ID != peer {
				return api.Errorf(api.Refused, "the request does not carry its node's membership of this grid")
			}
			if r.ContentLength > maxPeerRequest {
				return api.Errorf(api.Invalid, "a request from another node may have at most %d bytes", maxPeerRequest)
			}
			n.clients.seen.Store(true)
			n.peerMux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
			return nil
		}),
		ReadHeaderTimeout: peerSilence, MaxHeaderBytes: maxPeerRequest, ErrorLog: n.apiLog(),
	}
	server.SetKeepAlivesEnabled(false)
	_ = server.Serve(&soleListener{conn: conn}) // it returns once the stream is closed
	return nil
}

// call makes a request of another node. Closing the response's body, or the end of ctx, ends it.
func (n *node) call(ctx context.Context, to overlay.Contact, route api.Route, query url.Values, body []byte) (*http.Response, error) {
	method, path, _ := strings.Cut(string(route), " ")
	target := url.URL{Scheme: "http", Host: "grove", Path: path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set(membershipHeader, base64.StdEncoding.EncodeToString(n.identity.Membership()))
	transport := http.Transport{
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxPeerRequest,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			opening, cancel := context.WithTimeout(ctx, peerSilence)
			defer cancel()
			stream, err := n.openStream(opening, to, forJobs)
			if err != nil {
				return nil, err
			}
			return newStreamConn(stream, peerSilence)
		},
	}
	return transport.RoundTrip(request)
}

// timedStream is a net.Conn but for its addresses.
type timedStream interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// streamConn is a bulk stream as net/http takes it.
type streamConn struct {
	timedStream
	silence time.Duration // of each read; 0 leaves the deadlines to its user
	close   func() error
	closed  chan struct{}
}

func newStreamConn(stream io.ReadWriteCloser, silence time.Duration) (*streamConn, error) {
	timed, ok := stream.(timedStream)
	if !ok {
		return nil, errors.Join(errors.New("the stream has no deadlines"), stream.Close())
	}
	c := &streamConn{timedStream: timed, silence: silence, closed: make(chan struct{})}
	c.close = sync.OnceValue(func() error {
		defer close(c.closed)
		return stream.Close()
	})
	return c, nil
}

func (c *streamConn) Read(p []byte) (int, error) {
	if c.silence > 0 {
		_ = c.SetReadDeadline(time.Now().Add(c.silence)) // if the stream is broken, Read says so
	}
	return c.timedStream.Read(p)
}

func (c *streamConn) Close() error         { return c.close() }
func (c *streamConn) LocalAddr() net.Addr  { return &net.UnixAddr{} }
func (c *streamConn) RemoteAddr() net.Addr { return &net.UnixAddr{} }

// soleListener accepts one stream, and closes with it.
type soleListener struct {
	conn  *streamConn
	taken bool
}

func (l *soleListener) Accept() (net.Conn, error) {
	if l.taken {
		<-l.conn.closed
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *soleListener) Close() error   { return nil }
func (l *soleListener) Addr() net.Addr { return l.conn.LocalAddr() }
