package client

import (
	"context"
	"encoding/json"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
)

// Welcome says whether the node runs other nodes' tasks now.
func (c *Client) Welcome(ctx context.Context) (api.Welcome, error) {
	return call[api.Welcome](ctx, c, api.RouteWelcome, nil, nil)
}

// Wish pauses, drains or resumes the node.
func (c *Client) Wish(ctx context.Context, w config.Wish) (api.Welcome, error) {
	body, err := json.Marshal(w)
	if err != nil {
		return api.Welcome{}, err
	}
	return call[api.Welcome](ctx, c, api.RouteWish, nil, body)
}
