package client

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"io"
	"net/url"
	"strconv"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
)

// about names a job by its ID, its name, "last" or the start of its ID.
func about(ref string) url.Values { return url.Values{api.ParamJob: {ref}} }

// Submit returns the ID of a new job once the job is on disk.
func (c *Client) Submit(ctx context.Context, spec *job.Spec) (job.ID, error) {
	return c.submit(ctx, spec, nil)
}

// SubmitAttached is Submit for a caller that goes on to read the results as they come.
// The job gets keepers only if it lasts.
func (c *Client) SubmitAttached(ctx context.Context, spec *job.Spec) (job.ID, error) {
	return c.submit(ctx, spec, url.Values{api.ParamAttached: {"true"}})
}

func (c *Client) submit(ctx context.Context, spec *job.Spec, query url.Values) (job.ID, error) {
	body, err := wire.MarshalSpec(spec)
	if err != nil {
		return "", err
	}
	submitted, err := call[api.Submitted](ctx, c, api.RouteSubmit, query, body)
	return submitted.ID, err
}

// Safety waits briefly for a job to be safe, and says why if it is not.
func (c *Client) Safety(ctx context.Context, id job.ID) (api.Safety, error) {
	return call[api.Safety](ctx, c, api.RouteSafety, about(string(id)), nil)
}

// AllJobs is like Jobs for every user. Only an admin's node answers it.
func (c *Client) AllJobs(ctx context.Context) ([]api.Status, error) {
	return call[[]api.Status](ctx, c, api.RouteJobs, url.Values{api.ParamAll: {"true"}}, nil)
}

// Jobs lists the jobs of this node's user, wherever they were submitted, oldest first.
func (c *Client) Jobs(ctx context.Context) ([]api.Status, error) {
	return call[[]api.Status](ctx, c, api.RouteJobs, nil, nil)
}

// Recent returns the user's newest jobs, and counts them all. It stays quick however many there are.
func (c *Client) Recent(ctx context.Context) (api.Recent, error) {
	return call[api.Recent](ctx, c, api.RouteRecent, nil, nil)
}

// Status describes a job.
func (c *Client) Status(ctx context.Context, ref string) (api.Status, error) {
	return call[api.Status](ctx, c, api.RouteStatus, about(ref), nil)
}

// Why explains a job's placement. If it has queued tasks, that takes a survey of the grid.
func (c *Client) Why(ctx context.Context, ref string) (api.Why, error) {
	return call[api.Why](ctx, c, api.RouteWhy, about(ref), nil)
}

// Spec returns a job as it was submitted, byte for byte.
func (c *Client) Spec(ctx context.Context, ref string) (*job.Spec, error) {
	data, err := c.fetch(ctx, api.RouteSpec, about(ref), nil)
	if err != nil {
		return nil, err
	}
	return wire.UnmarshalSpec(data)
}

// Cancel stops a job, and returns its status once that is on disk. A job that
// has ended stays as it is.
func (c *Client) Cancel(ctx context.Context, ref string) (api.Status, error) {
	return call[api.Status](ctx, c, api.RouteCancel, about(ref), nil)
}

// Retry queues again the tasks that failed or were cancelled.
func (c *Client) Retry(ctx context.Context, ref string) (api.Retried, error) {
	return call[api.Retried](ctx, c, api.RouteRetry, about(ref), nil)
}

// Remove deletes a job and returns its last status. Without force it refuses
// one that is unfinished, or whose results were never collected.
func (c *Client) Remove(ctx context.Context, ref string, force bool) (api.Status, error) {
	query := about(ref)
	query.Set(api.ParamForce, strconv.FormatBool(force))
	return call[api.Status](ctx, c, api.RouteRemove, query, nil)
}

// Collected notes that the user has had all the results of a job that has
// ended. It does nothing to a job that has not.
func (c *Client) Collected(ctx context.Context, id job.ID) error {
	_, err := c.fetch(ctx, api.RouteCollected, about(string(id)), nil)
	return err
}

// Blob opens an output that is too large to be inline.
func (c *Client) Blob(ctx context.Context, id job.ID, hash job.Hash) (io.ReadCloser, error) {
	return c.open(ctx, api.RouteBlob, named(about(string(id)), hash), nil)
}

// Output opens a result's Stdout, Stderr or Files, inline or not.
func (c *Client) Output(ctx context.Context, id job.ID, o *job.Output) (io.ReadCloser, error) {
	if o.Hash == nil {
		return io.NopCloser(bytes.NewReader(o.Inline)), nil
	}
	return c.Blob(ctx, id, *o.Hash)
}

// Tasks calls fn for every task of a job, in index order.
func (c *Client) Tasks(ctx context.Context, ref string, fn func(api.Task) error) error {
	return c.stream(ctx, api.RouteTasks, ref, nil, func(f api.Frame) error {
		var tasks []api.Task
		if err := json.Unmarshal(f.Body, &tasks); err != nil {
			return err
		}
		for _, task := range tasks {
			if err := fn(task); err != nil {
				return err
			}
		}
		return nil
	})
}

// Update is one step of a Watch.
type Update struct {
	Job      job.ID
	Results  []job.Result // may be empty
	Progress api.Progress
	Cursor   api.Cursor // a Watch from here goes on after Results
}

// Watch calls fn with a job's results and progress: at least once, and a few
// times a second while there is news. After ErrDisconnected, watch again from
// the last Update's Cursor to get each result once, unless another copy of the job
// answers by then: see api.Cursor.
func (c *Client) Watch(ctx context.Context, ref string, watch api.Watch, fn func(Update) error) error {
	body, err := json.Marshal(watch)
	if err != nil {
		return err
	}
	return c.stream(ctx, api.RouteWatch, ref, body, func(f api.Frame) error {
		results, err := wire.UnmarshalResults(f.Body)
		if err != nil {
			return err
		}
		return fn(Update{Job: f.Job, Results: results, Progress: f.Progress, Cursor: f.Cursor})
	})
}

func (c *Client) stream(ctx context.Context, route api.Route, ref string, body []byte, fn func(api.Frame) error) error {
	answer, err := c.open(ctx, route, about(ref), body)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Close() }()
	for {
		frame, err := api.ReadFrame(answer)
		if err != nil {
			return lost(ctx, err)
		}
		if frame.Error != nil {
			return frame.Error
		}
		if err := fn(frame); err != nil || frame.Last {
			return err
		}
	}
}
