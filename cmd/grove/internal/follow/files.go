package follow

import (
	"context"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

// Get writes the files of the results that a job has now, and prints no output.
func Get(ctx context.Context, node *client.Client, o Options) error {
	f, err := newFollower(ctx, node, o)
	if err != nil {
		return err
	}
	return f.catchUp(ctx, func(*job.Result) bool { return true })
}

// catchUp writes the files of some of the stored results.
func (f *follower) catchUp(ctx context.Context, wanted func(*job.Result) bool) error {
	watch := api.Watch{Order: api.ByIndex}
	return f.persist(ctx, func(node *client.Client) error {
		return node.Watch(ctx, string(f.Job), watch, func(u client.Update) error {
			for _, r := range u.Results {
				if !wanted(&r) {
					continue
				}
				if err := f.withOutputs(ctx, &r, func() error { return f.deliver(ctx, &r) }); err != nil {
					return err
				}
				f.handled.Insert(r.Index)
			}
			watch.From, f.fruitless = u.Cursor, 0
			return nil
		})
	})
}

// deliver writes one result's files. A pack that is cut off is read again, and what was
// written of it is passed over.
func (f *follower) deliver(ctx context.Context, r *job.Result) error {
	if f.handled.Has(r.Index) || !f.Files.Takes(r) {
		return nil
	}
	return f.persist(ctx, func(node *client.Client) error {
		body, err := node.Output(ctx, f.Job, &r.Files)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		return f.Files.Add(r.Index, f.buffered(ctx, body, r.Files.Size), f.Delivered.Has(r.Index))
	})
}
