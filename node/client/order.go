package client

import (
	"context"
	"encoding/json"
	"io"
	"net/url"
	"strconv"

	"github.com/grovegrid/grove/node/api"
)

// Order revokes a node, or changes its role.
func (c *Client) Order(ctx context.Context, order api.Change) (api.Ordered, error) {
	body, err := json.Marshal(order)
	if err != nil {
		return api.Ordered{}, err
	}
	return call[api.Ordered](ctx, c, api.RouteOrder, nil, body)
}

// Leave takes the node out of its grid, and returns once it has stopped.
func (c *Client) Leave(ctx context.Context, force bool) (left api.Left, err error) {
	body, err := c.open(ctx, api.RouteLeave, url.Values{api.ParamForce: {strconv.FormatBool(force)}}, nil)
	if err != nil {
		return left, err
	}
	defer func() { _ = body.Close() }()
	if err := json.NewDecoder(body).Decode(&left); err != nil {
		return left, lost(ctx, err)
	}
	_, _ = io.Copy(io.Discard, body) // as in Down
	return left, ctx.Err()
}
