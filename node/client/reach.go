package client

import (
	"context"

	"github.com/grovegrid/grove/node/api"
)

// Reach says how the node and its peers reach each other.
func (c *Client) Reach(ctx context.Context) (api.Reach, error) {
	return call[api.Reach](ctx, c, api.RouteReach, nil, nil)
}
