package client

import (
	"context"
	"net/url"
	"strconv"

	"github.com/grovegrid/grove/node/api"
)

// Usage returns what the grid's nodes, or only this one if here is set, have given to each submitter.
func (c *Client) Usage(ctx context.Context, here bool) (api.Usage, error) {
	return call[api.Usage](ctx, c, api.RouteUsage, url.Values{api.ParamHere: {strconv.FormatBool(here)}}, nil)
}
