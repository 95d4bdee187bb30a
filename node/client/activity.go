package client

import (
	"context"

	"github.com/grovegrid/grove/node/api"
)

// Delays gives the forecast and the measured round trips of the node's links.
func (c *Client) Delays(ctx context.Context) ([]api.Delay, error) {
	return call[[]api.Delay](ctx, c, api.RouteDelays, nil, nil)
}

// Migrations lists the latest moves of tasks that the node took part in or was told of, newest first.
func (c *Client) Migrations(ctx context.Context) ([]api.Migration, error) {
	return call[[]api.Migration](ctx, c, api.RouteMigrations, nil, nil)
}

// Timeline says when and where a job's tasks ran. Ask again while it has Unread results.
func (c *Client) Timeline(ctx context.Context, ref string) (api.Timeline, error) {
	return call[api.Timeline](ctx, c, api.RouteTimeline, about(ref), nil)
}
