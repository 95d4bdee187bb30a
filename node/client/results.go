package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/url"
	"strconv"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

// SubmitJob is the easy way to submit. It returns the job's ID once the job is on disk.
// Submit and Upload take larger inputs, and strings that are not UTF-8.
func (c *Client) SubmitJob(ctx context.Context, j api.Job) (job.ID, error) {
	body, err := json.Marshal(j)
	if err != nil {
		return "", err
	}
	submitted, err := call[api.Submitted](ctx, c, api.RouteSubmitJSON, nil, body)
	return submitted.ID, err
}

// Wait returns a job's status once it has ended. A job that failed is not an error.
func (c *Client) Wait(ctx context.Context, ref string) (api.Status, error) {
	past := api.Watch{Order: api.ByIndex, Follow: true, From: api.Cursor{Index: math.MaxUint32}}
	err := resuming(func() (heard bool, err error) {
		err = c.Watch(ctx, ref, past, func(u Update) error {
			ref, heard = string(u.Job), true
			return nil
		})
		return heard, err
	})
	if err != nil {
		return api.Status{}, err
	}
	return c.Status(ctx, ref)
}

// Results calls fn with each of a job's results in index order, waiting for those to come,
// until the job ends. A task that was cancelled has none.
func (c *Client) Results(ctx context.Context, ref string, fn func(api.Result) error) error {
	query := url.Values{api.ParamJob: {ref}, api.ParamFollow: {"true"}}
	var refused error // by fn, which may itself call the node
	err := resuming(func() (heard bool, err error) {
		answer, err := c.open(ctx, api.RouteResults, query, nil)
		if err != nil {
			return false, err
		}
		defer func() { _ = answer.Close() }()
		for lines := json.NewDecoder(answer); ; heard = true {
			var line api.Results
			if err := lines.Decode(&line); err != nil {
				return heard, lost(ctx, err)
			}
			if line.Error != nil {
				return heard, line.Error
			}
			for _, result := range line.Results {
				if refused = fn(result); refused != nil {
					return heard, nil
				}
			}
			if line.Last {
				return heard, nil
			}
			query.Set(api.ParamJob, string(line.Job))
			query.Set(api.ParamAfter, strconv.Itoa(int(line.Cursor.Index)))
		}
	})
	return cmp.Or(refused, err)
}

// resuming asks again whenever an answer is cut off after it began, as when a job moves to a keeper.
func resuming(ask func() (heard bool, err error)) error {
	for {
		if heard, err := ask(); !heard || !errors.Is(err, ErrDisconnected) {
			return err
		}
	}
}

func aboutTask(ref string, task job.Index) url.Values {
	return url.Values{api.ParamJob: {ref}, api.ParamTask: {strconv.Itoa(int(task))}}
}

// Log opens all that a task which has ended wrote to one stream.
func (c *Client) Log(ctx context.Context, ref string, task job.Index, stream api.Stream) (io.ReadCloser, error) {
	query := aboutTask(ref, task)
	query.Set(api.ParamStream, string(stream))
	return c.open(ctx, api.RouteOutput, query, nil)
}

// Files lists what a task which has ended created or changed.
func (c *Client) Files(ctx context.Context, ref string, task job.Index) ([]api.File, error) {
	return call[[]api.File](ctx, c, api.RouteFiles, aboutTask(ref, task), nil)
}

// File opens one of a task's Files.
func (c *Client) File(ctx context.Context, ref string, task job.Index, path string) (io.ReadCloser, error) {
	query := aboutTask(ref, task)
	query.Set(api.ParamPath, path)
	return c.open(ctx, api.RouteFile, query, nil)
}
