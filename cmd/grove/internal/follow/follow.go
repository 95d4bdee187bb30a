// Package follow prints a job's results as they come, exactly once each even if
// the node restarts or another copy of the job takes over, and ends as run, wait, retry and logs do. It may import
// node/client and the other packages of the command.
package follow

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/grovegrid/grove/cmd/grove/internal/console"
	"github.com/grovegrid/grove/cmd/grove/internal/outputs"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/cmd/grove/internal/summary"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/job"
)

const (
	drawEvery = 200 * time.Millisecond
	hintAfter = 3 * time.Second
)

// Options says what to follow, and how to print it.
type Options struct {
	Home  config.Home
	Job   job.ID
	Spec  *job.Spec
	Watch api.Watch
	Tag   bool // start each line with the task's values
	// Collected is how many results before Watch.From the user has had already.
	Collected int
	// Files writes the files that tasks created. It is nil if only their output is wanted.
	Files *outputs.Writer
	// Delivered is the tasks whose files the user has had before.
	Delivered job.Set
	// Command is how to call grove for this home, in the commands that are suggested.
	Command string
	// Since is when the wait is timed from; zero means the job's submission.
	Since time.Time
	// Owns means that the job is cancelled if the user or the reader gives up on it.
	Owns bool
	// Warned means that the user has been told why nothing starts.
	Warned bool
}

type follower struct {
	Options
	node       *client.Client
	background bool
	fruitless  int
	away       bool // the user has been told that no copy answers

	console  *console.Console
	template *job.Template
	summary  *summary.Summary // nil if only the output is wanted
	progress api.Progress
	bar      console.Bar
	buffer   *bufio.Reader
	printed  int
	unseen   bool // some result has files, and Files is nil
	seen     seen
	streams  [2]written // of the result that is being printed
	handled  job.Set    // the tasks whose files catchUp has written
}

func newFollower(ctx context.Context, node *client.Client, o Options) (*follower, error) {
	f := &follower{Options: o, console: console.New(os.Stdout, os.Stderr), template: job.NewTemplate(o.Spec)}
	return f, f.use(ctx, node)
}

// Logs prints the output that o.Watch asks for, and returns the number of results.
func Logs(ctx context.Context, node *client.Client, o Options) (int, error) {
	f, err := newFollower(ctx, node, o)
	if err == nil {
		err = f.printAll(ctx)
	}
	return f.printed, err
}

// printAll marks the job collected if that leaves none of its results unseen.
func (f *follower) printAll(ctx context.Context) error {
	defer f.console.Erase()
	var gone <-chan struct{}
	if f.Watch.Follow {
		gone = f.console.ReaderGone()
	}
	hint := make(chan api.Why, 1)
	if node := f.node; f.summary != nil && !f.Warned {
		survey := time.AfterFunc(hintAfter, func() {
			if why, err := node.Why(ctx, string(f.Job)); err == nil { // a hint is not worth an error
				hint <- why
			}
		})
		defer survey.Stop()
	}
	// A retry prints only what is new, but the earlier results' files may never have been written.
	if f.Files != nil && f.Watch.From.Arrival > 0 && len(f.Spec.Delivery.Outputs) > 0 {
		if err := f.catchUp(ctx, func(r *job.Result) bool { return r.Outcome == job.Succeeded }); err != nil {
			return err
		}
	}
	err := f.persist(ctx, func(node *client.Client) error { return f.watch(ctx, node, gone, hint) })
	if err != nil || !f.collected() {
		return err
	}
	return f.persist(ctx, func(node *client.Client) error { return node.Collected(ctx, f.Job) })
}

func (f *follower) collected() bool {
	return f.progress.State.Ended() && f.Collected+f.printed >= f.progress.Succeeded+f.progress.Failed && !f.unseen && (f.Files == nil || f.Files.Complete())
}

// watch prints from one connection. Only this goroutine touches the console.
func (f *follower) watch(ctx context.Context, node *client.Client, gone <-chan struct{}, hint <-chan api.Why) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	updates, ended := make(chan client.Update), make(chan error, 1)
	go func(watch api.Watch) {
		ended <- node.Watch(ctx, string(f.Job), watch, func(u client.Update) error {
			select {
			case updates <- u:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}(f.Watch)
	draw := time.NewTicker(drawEvery)
	defer draw.Stop()
	for {
		select {
		case u := <-updates:
			if err := f.print(ctx, u); err != nil {
				return err
			}
		case now := <-draw.C:
			if f.summary != nil && f.progress.Total > 0 {
				f.bar.Observe(now, f.progress)
				f.console.Draw(&f.bar)
			}
		case why := <-hint:
			if text := show.Hint(why); text != "" && f.progress.Queued > 0 {
				f.console.Notef("grove: %s", text)
			}
		case <-gone:
			return syscall.EPIPE
		case err := <-ended:
			return err
		}
	}
}

func (f *follower) print(ctx context.Context, u client.Update) error {
	for _, r := range u.Results {
		if f.seen.has(&r) {
			continue
		}
		f.streams = [2]written{}
		err := f.withOutputs(ctx, &r, func() error {
			if f.Files == nil {
				f.unseen = f.unseen || r.Outcome == job.Succeeded && r.Files.Size > 0
			} else if err := f.deliver(ctx, &r); err != nil {
				return err
			}
			return f.printResult(ctx, r)
		})
		if err != nil {
			return err
		}
		f.seen.add(&r)
		f.printed++
	}
	f.Watch.From, f.progress, f.fruitless, f.away = u.Cursor, u.Progress, 0, false
	f.bar.Observe(time.Now(), u.Progress)
	return f.console.Flush()
}

func (f *follower) printResult(ctx context.Context, r job.Result) (err error) {
	stdout, stderr := f.console.Stdout, f.console.Stderr
	if f.Tag {
		tag := strings.Join(f.template.Values(r.Index), " ")
		if len(f.Spec.Axes) == 0 {
			tag = fmt.Sprint(r.Index)
		}
		stdout, stderr = console.Tagged(stdout, tag), console.Tagged(stderr, tag)
	}
	if f.summary != nil && r.Outcome != job.Succeeded {
		tail := new(summary.Tail)
		stderr = io.MultiWriter(stderr, tail)
		defer func() {
			if err == nil {
				f.summary.AddFailure(r, tail)
			}
		}()
	}
	if err := f.copyOutput(ctx, stdout, r.Stdout, f.resume(0, r.Index, r.Stdout)); err != nil {
		return err
	}
	return f.copyOutput(ctx, stderr, r.Stderr, f.resume(1, r.Index, r.Stderr))
}
