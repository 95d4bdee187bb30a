package follow

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

// seen is the results that have been printed. Another copy of the job gives them again, in its own order.
type seen struct {
	succeeded job.Set
	failed    map[uint32]job.Set // by generation
}

func (s *seen) has(r *job.Result) bool {
	return s.succeeded.Has(r.Index) || (r.Outcome != job.Succeeded && s.failed[r.Attempt.Generation].Has(r.Index))
}

func (s *seen) add(r *job.Result) {
	if r.Outcome == job.Succeeded {
		s.succeeded.Insert(r.Index)
		return
	}
	if s.failed == nil {
		s.failed = map[uint32]job.Set{}
	}
	tasks := s.failed[r.Attempt.Generation]
	tasks.Insert(r.Index)
	s.failed[r.Attempt.Generation] = tasks
}

func refused(err error, kind api.Kind) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Kind == kind
}

// awaitCopy pauses before the next look for a copy of the job.
func (f *follower) awaitCopy(ctx context.Context) error {
	if !f.away {
		f.away = true
		f.console.Notef("grove: no node that has job %s answers. Waiting for one.", f.Job)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Second):
		return nil
	}
}

// withOutputs calls use, which reads r's outputs. If they were lost with their node before
// a keeper had them, it waits for the task's next result, puts that in r, and calls use again.
func (f *follower) withOutputs(ctx context.Context, r *job.Result, use func() error) error {
	for again := true; ; {
		missing := use()
		if !refused(missing, api.Missing) || !again {
			return missing
		}
		lost, watch := r.Attempt, api.Watch{Order: api.ByIndex, Follow: true, From: api.Cursor{Index: r.Index - 1}, Through: r.Index}
		err := f.persist(ctx, func(node *client.Client) error {
			return node.Watch(ctx, string(f.Job), watch, func(u client.Update) error {
				if f.fruitless = 0; len(u.Results) > 0 {
					*r = u.Results[0]
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
		again = r.Attempt != lost // the same result gets one more try: it may just have been copied
	}
}

// written is how much of an output has been printed.
type written struct {
	output job.Output
	bytes  int64
}

// resume returns the count of printed bytes for one of the two streams of a task's result.
func (f *follower) resume(stream int, task job.Index, output job.Output) *int64 {
	w := &f.streams[stream]
	if w.bytes > 0 && !reflect.DeepEqual(w.output, output) {
		f.console.Notef("grove: the rest of task %d's output was lost with its node. It ran again and printed something else, which follows in full.", task)
		w.bytes = 0
	}
	w.output = output
	return &w.bytes
}
