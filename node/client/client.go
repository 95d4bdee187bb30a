// Package client calls the node that runs in a home. A node's refusals come back
// as *api.Error.
//
// It may import node/api, node/catalog, node/config, node/job and node/wire.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
)

var (
	// ErrNoNode means that no node runs in the home.
	ErrNoNode = errors.New("no node is running")
	// ErrDisconnected means that the node went away before it had answered in full.
	ErrDisconnected = errors.New("lost the connection to the node")
)

// answerTimeout is how long a node has to answer a Dial. One that is still
// starting holds the call until it is ready.
const answerTimeout = 30 * time.Second

// Client is safe for concurrent use. It dials again after a node restarts, and
// keeps a background node from exiting until it is closed.
type Client struct {
	http    *http.Client
	version int
	home    config.Home // its socket's address may hold only while this is kept
}

// Open connects to the node whose home is dir or, if that is empty, $GROVE_HOME or
// this host's usual directory, or else the machine's system node. It starts no node, and returns ErrNoNode if none runs.
func Open(dir string) (*Client, error) {
	home, _, err := config.ChooseHome(dir)
	if err != nil {
		return nil, err
	}
	c, err := Dial(home)
	if errors.Is(err, ErrNoNode) {
		return nil, fmt.Errorf("%w in %s: start one with `grove up`", err, home.Dir)
	}
	return c, err
}

// Dial connects to the node of a home, or returns ErrNoNode.
func Dial(home config.Home) (*Client, error) {
	socket := home.Socket()
	c := &Client{home: home, http: &http.Client{Transport: &http.Transport{
		DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}}}
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	info, err := c.Info(ctx)
	switch {
	case err == nil:
		c.version = info.Version
		return c, nil
	case errors.Is(err, ErrDisconnected):
		return nil, ErrNoNode
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the node at %s did not answer within %v: is its process suspended? Resume it, or end it and run `grove up`", socket, answerTimeout)
	}
	return nil, err
}

// Close lets go of the node.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Info describes the node.
func (c *Client) Info(ctx context.Context) (api.Info, error) {
	return call[api.Info](ctx, c, api.RouteInfo, nil, nil)
}

// Nodes surveys the grid. The rows are sorted by site, cluster and name.
func (c *Client) Nodes(ctx context.Context) ([]api.Node, error) {
	return call[[]api.Node](ctx, c, api.RouteNodes, nil, nil)
}

// Invite returns a token that admits nodes to the grid.
func (c *Client) Invite(ctx context.Context, terms api.Terms) (string, error) {
	body, err := json.Marshal(terms)
	if err != nil {
		return "", err
	}
	invitation, err := call[api.Invitation](ctx, c, api.RouteInvite, nil, body)
	return invitation.Token, err
}

// Down stops the node, and returns once another can start in its home.
func (c *Client) Down(ctx context.Context) error {
	body, err := c.open(ctx, api.RouteDown, nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	// The node's hanging up, in whatever way, is the answer.
	_, _ = io.Copy(io.Discard, body)
	return ctx.Err()
}

// call makes a request whose answer is one JSON value.
func call[T any](ctx context.Context, c *Client, route api.Route, query url.Values, body []byte) (T, error) {
	var answer T
	data, err := c.fetch(ctx, route, query, body)
	if err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(data, &answer)
}

func (c *Client) fetch(ctx context.Context, route api.Route, query url.Values, body []byte) ([]byte, error) {
	answer, err := c.open(ctx, route, query, body)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answer.Close() }()
	data, err := io.ReadAll(answer)
	if err != nil {
		return nil, lost(ctx, err)
	}
	return data, nil
}

func (c *Client) open(ctx context.Context, route api.Route, query url.Values, body []byte) (io.ReadCloser, error) {
	return c.send(ctx, route, query, bytes.NewReader(body))
}

func (c *Client) send(ctx context.Context, route api.Route, query url.Values, body io.Reader) (io.ReadCloser, error) {
	if c.version != api.Version && route != api.RouteInfo && route != api.RouteDown {
		return nil, api.Errorf(api.Refused, "the running node speaks version %d of the local API and this command version %d: restart it with `grove down` and `grove up`", c.version, api.Version)
	}
	method, path, _ := strings.Cut(string(route), " ")
	target := url.URL{Scheme: "http", Host: "grove", Path: path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), body)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, lost(ctx, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	refusal := new(api.Error)
	if err := json.NewDecoder(response.Body).Decode(refusal); err != nil {
		return nil, api.Errorf(api.Failed, "the node answered %s to %s", response.Status, route)
	}
	return nil, refusal
}

// lost explains a failure of the connection itself.
func lost(ctx context.Context, err error) error {
	var op *net.OpError
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errRefused):
		return ErrNoNode
	case errors.As(err, &op) && op.Op == "dial":
		return fmt.Errorf("cannot reach the node: %w", op)
	}
	return ErrDisconnected
}
