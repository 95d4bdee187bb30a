package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/summary"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/client"
)

const (
	cancelTimeout = 10 * time.Second
	// drainTime is how long the results that beat a Ctrl-C have to be printed.
	drainTime = time.Second
	// tidyTime is how long a file that is then half written has to be removed.
	tidyTime = 200 * time.Millisecond
)

// Wait prints a job's output, a bar while it runs, and its summary. The error gives
// the exit code. The end of ctx is an interruption by the user.
//
// A hang-up is not handled: it ends this process and leaves the job running.
func Wait(ctx context.Context, node *client.Client, o Options) error {
	// Printing outlasts ctx, and has its own goroutine since a write can block for ever.
	printing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	f, err := newFollower(printing, node, o)
	if err != nil {
		return err
	}
	f.summary = summary.New(o.Spec)
	done := make(chan error, 1)
	go func() { done <- f.printAll(printing) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		return f.interrupted(printing, stop, node, done)
	}

	switch {
	case err == nil:
		return f.conclude(ctx)
	case !errors.Is(err, syscall.EPIPE):
		return fmt.Errorf("%w; to see job %s again: %s wait %[2]s", err, o.Job, o.Command)
	case !o.Owns && f.progress.State.Ended():
		return outcome(f.progress)
	case !o.Owns:
		return exit.Interrupted
	}
	status, err := o.cancel(f.node)
	if err == nil && ctx.Err() != nil { // Ctrl-C ended the reader too, and that was noticed first
		f.console.Notef("%s", summary.RetryLine(o.Job, o.Command))
		return exit.Interrupted
	}
	return cmp.Or(err, outcome(status.Progress))
}

func (f *follower) conclude(ctx context.Context) error {
	var status api.Status
	err := f.persist(ctx, func(node *client.Client) (err error) {
		status, err = node.Status(ctx, string(f.Job))
		return err
	})
	if err != nil {
		return err
	}
	elapsed := status.Finished.Sub(status.Submitted)
	if !f.Since.IsZero() {
		elapsed = time.Since(f.Since)
	}
	lines := f.Files.Report(status, f.Command)
	if !status.Remote {
		lines = append(lines, f.summary.Missed(sync.OnceValues(func() (*catalog.Catalog, error) { return f.node.Catalog(ctx, string(f.Job)) }))...)
	}
	f.console.Notef("%s", f.summary.Text(status, elapsed, f.Command, lines...))
	return cmp.Or(outcome(status.Progress), f.Files.Err())
}

func outcome(p api.Progress) error {
	if p.State != api.StateSucceeded {
		return exit.TaskFailed
	}
	return nil
}

// interrupted may use the follower's state only once done has given its result.
func (f *follower) interrupted(printing context.Context, stop func(), node *client.Client, done <-chan error) error {
	last := fmt.Sprintf("Job %s goes on. To stop it: %s cancel %[1]s", f.Job, f.Command)
	cancelled := false
	if f.Owns {
		if _, err := f.cancel(node); err != nil {
			last = "grove: " + err.Error()
		} else {
			last, cancelled = summary.RetryLine(f.Job, f.Command), true
		}
	}
	if !cancelled {
		stop()
	}
	select {
	case err := <-done:
		if err == nil {
			err = f.conclude(printing)
		}
		if err != nil && !errors.As(err, new(exit.Code)) {
			f.console.Notef("%s", last)
		}
	case <-time.After(drainTime):
		_, _ = fmt.Fprintf(os.Stderr, "\n%s\n", last)
		stop()
		select {
		case <-done: //nolint:errcheck // it is the interruption
		case <-time.After(tidyTime):
		}
	}
	return exit.Interrupted
}

func (o *Options) cancel(node *client.Client) (api.Status, error) {
	ctx, stop := context.WithTimeout(context.Background(), cancelTimeout)
	defer stop()
	status, err := node.Cancel(ctx, string(o.Job))
	if err != nil {
		return status, fmt.Errorf("job %s was not cancelled: %w; to stop it: %s cancel %[1]s", o.Job, err, o.Command)
	}
	return status, nil
}
