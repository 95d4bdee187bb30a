package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/user"
	"slices"
	"strconv"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

// openRoutes are all that a system node's callers may use, so a new route is closed to them until
// it is listed. Each reaches jobs only through ledger.Find, maySee or owns.
var openRoutes = []api.Route{
	api.RouteInfo, api.RouteNodes, api.RouteReach, api.RouteWelcome, api.RouteOpenAPI,
	api.RouteDelays, api.RouteMigrations, api.RouteTimeline,
	api.RouteOffer, api.RouteUpload, api.RouteSubmit, api.RouteSubmitJSON, api.RouteJobs,
	api.RouteResults, api.RouteOutput, api.RouteFiles, api.RouteFile,
	api.RouteSafety, api.RouteStatus, api.RouteWhy, api.RouteSpec, api.RouteCatalog, api.RouteTasks, api.RouteWatch, api.RouteBlob,
	api.RouteCancel, api.RouteRetry, api.RouteCollected, api.RouteRemove,
}

var errNotOwner = api.Errorf(api.Refused, "this is the machine's system node, where only root and the node's user may do that: "+
	"use sudo, or name the --home of a node of your own")

type accountKey struct{}

// An account is who opened a connection, as the kernel tells it.
type account struct {
	caller job.Caller
	err    error
}

// accountOf returns which of the machine's accounts makes a request. Another node's is job.Owner.
func accountOf(ctx context.Context) job.Caller {
	a, _ := ctx.Value(accountKey{}).(account)
	return a.caller
}

// tellCallers has a system node's server tell its callers apart, and keep them to the open routes.
func (n *node) tellCallers(server *http.Server) {
	if n.System == nil {
		return
	}
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		uid, err := peerUser(conn)
		if int64(uid) == int64(os.Geteuid()) {
			uid = job.Owner
		}
		return context.WithValue(ctx, accountKey{}, account{uid, err})
	}
	routes := server.Handler
	server.Handler = n.guarded(func(w http.ResponseWriter, r *http.Request) error {
		a, _ := r.Context().Value(accountKey{}).(account)
		if a.err != nil {
			return api.Errorf(api.Refused, "cannot tell which account is calling: %v", a.err)
		}
		if a.caller != job.Owner && !slices.Contains(openRoutes, api.Route(r.Method+" "+r.URL.EscapedPath())) {
			return errNotOwner
		}
		routes.ServeHTTP(w, r)
		return nil
	})
}

// openDoor has a system node serve its group too, until closeDoor is called.
func (n *node) openDoor(server *http.Server) (closeDoor func(), err error) {
	if n.System == nil {
		return func() {}, nil
	}
	gid, err := groupID(n.System.Group)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "cannot admit the group %q: %v; create it, or give another name or number with --group", n.System.Group, err)
	}
	listener, err := listenShared(n.System.Dir, n.System.Socket(), gid)
	if err != nil {
		return nil, fmt.Errorf("cannot open the system node's socket: %w; `sudo grove service install` sets the machine up for it", err)
	}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = listener.Close() }, nil
}

// groupID takes a number too, because a static program knows only the names in /etc/group.
func groupID(name string) (int, error) {
	if gid, err := strconv.ParseUint(name, 10, 31); err == nil {
		return int(gid), nil
	}
	group, err := user.LookupGroup(name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(group.Gid)
}

// listenShared opens a socket for one group. The folder keeps all others out from the start.
func listenShared(dir, socket string, gid int) (net.Listener, error) {
	if conn, err := net.Dial("unix", socket); err == nil {
		return nil, errors.Join(fmt.Errorf("another system node answers at %s", socket), conn.Close())
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Type() != fs.ModeSocket }) {
		return nil, fmt.Errorf("%s holds other files, and the node needs a folder to itself", dir)
	}
	if err := errors.Join(os.Chown(dir, -1, gid), os.Chmod(dir, 0o750)); err != nil {
		return nil, err
	}
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chown(socket, -1, gid), os.Chmod(socket, 0o660)); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
