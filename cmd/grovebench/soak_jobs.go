package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/testbed"
)

// Each task prints its job and number. One in largeEvery also prints too much to
// travel with its result, and one in slowEvery takes a second, so that faults find it running.
const (
	largeEvery, largeSize, slowEvery = 100, 2 * job.MaxInline, 50

	soakScript = `echo $GROVE_JOB $1; [ $(($1%%%d)) != 0 ] || printf %%%ds; [ $(($1%%%d)) != 1 ] || exec sleep %s`
)

func soakOutput(id job.ID, i job.Index) string {
	output := fmt.Sprintln(id, i)
	if i%largeEvery == 0 {
		output += strings.Repeat(" ", largeSize)
	}
	return output
}

// tally counts tasks by what became of them.
type tally struct {
	jobs, submitted int
	right           int // one result, which succeeded with the task's own output
	wrong           int // one result, but not that
	doubled         int // a second result, or another one at the second reading
}

func (t *tally) add(u tally) {
	t.jobs, t.submitted = t.jobs+u.jobs, t.submitted+u.submitted
	t.right, t.wrong, t.doubled = t.right+u.right, t.wrong+u.wrong, t.doubled+u.doubled
}

func (t tally) String() string {
	return fmt.Sprintf("%d tasks in %d jobs: %d right, %d failed or wrong, %d with two results, %d with none",
		t.submitted, t.jobs, t.right, t.wrong, t.doubled, t.submitted-t.right-t.wrong-t.doubled)
}

func (t tally) check() error {
	if t.right != t.submitted {
		return fmt.Errorf("%d tasks did not end with their one right result", t.submitted-t.right)
	}
	return nil
}

// submitJobs returns once every job has been checked and removed, or ctx has ended.
func (s *soak) submitJobs(ctx context.Context, dice *rand.Rand) {
	tasks, every := s.size(1000, largeEvery), time.Duration(s.size(6000, 600))*time.Millisecond
	script := fmt.Sprintf(soakScript, largeEvery, largeSize, slowEvery, fmt.Sprint(every.Seconds()/6))
	spec := &job.Spec{
		Program: job.ShellPath, Args: []string{"sh", "-c", script, "sh", "{}"}, Path: testbed.SystemPath(),
		Axes: []job.Axis{{First: 1, Step: 1, Count: uint32(tasks)}},
	}
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for at := time.Duration(0); at < s.span && s.await(ctx, at); at += every {
		i := s.claim(ctx, dice)
		if i < 0 {
			return
		}
		jobs.Go(func() {
			j := soakJob{origin: s.bed.Nodes[i], sound: &s.sound[i], tasks: make([]soakTask, tasks)}
			if err := j.play(ctx, spec); err != nil {
				s.fail(fmt.Errorf("job %s of %s: %w", j.id, j.origin.Name, err))
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.tasks.add(j.tally())
		})
	}
}

type soakJob struct {
	origin *testbed.Node
	sound  *sync.Mutex // the origin's
	id     job.ID
	tasks  []soakTask
}

type soakTask struct {
	results int
	worker  string
	attempt job.Attempt
	flaw    error
}

// play follows the job through its origin's faults. It is called with sound locked.
func (j *soakJob) play(ctx context.Context, spec *job.Spec) error {
	err := j.call(ctx, func(c *client.Client) (err error) {
		j.id, err = c.Submit(ctx, spec)
		return err
	})
	j.sound.Unlock()
	if err != nil {
		return err
	}
	watch, progress := api.Watch{Order: api.ByArrival, Follow: true}, api.Progress{}
	for {
		err := j.call(ctx, func(c *client.Client) error {
			return c.Watch(ctx, string(j.id), watch, func(u client.Update) error {
				for i := range u.Results {
					j.count(&u.Results[i])
				}
				watch.From, progress = u.Cursor, u.Progress
				return nil
			})
		})
		if err == nil {
			break
		}
		if _, refused := errors.AsType[*api.Error](err); refused {
			return err
		}
		if !sleep(ctx, 200*time.Millisecond) {
			return fmt.Errorf("did not end in time: %+v", progress)
		}
	}
	j.sound.Lock()
	defer j.sound.Unlock()
	return j.call(ctx, func(c *client.Client) error { return j.collect(ctx, c) })
}

func (j *soakJob) call(ctx context.Context, fn func(*client.Client) error) error {
	c, err := j.origin.Dial(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	return fn(c)
}

// count notes a result as it arrives.
func (j *soakJob) count(r *job.Result) {
	t := &j.tasks[r.Index-1]
	t.results++
	t.worker, t.attempt, t.flaw = r.Node, r.Attempt, errors.New("its result was gone at the second reading")
}

// collect reads the results a second time, with their outputs, and removes the job.
func (j *soakJob) collect(ctx context.Context, c *client.Client) error {
	err := c.Watch(ctx, string(j.id), api.Watch{Order: api.ByIndex}, func(u client.Update) error {
		for i := range u.Results {
			r := &u.Results[i]
			t := &j.tasks[r.Index-1]
			if t.worker != r.Node || t.attempt != r.Attempt {
				t.results++
			}
			t.flaw = j.inspect(ctx, c, r)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.Collected(ctx, j.id); err != nil {
		return err
	}
	if _, err := c.Remove(ctx, string(j.id), false); err != nil {
		return err
	}
	for i, t := range j.tasks {
		if t.flaw != nil {
			return fmt.Errorf("task %d: %w", i+1, t.flaw)
		}
	}
	return nil
}

func (j *soakJob) inspect(ctx context.Context, c *client.Client, r *job.Result) error {
	if r.Outcome != job.Succeeded {
		return fmt.Errorf("try %d failed on %s with code %d: %s", r.Attempt.Try, r.Node, r.Code, r.Reason)
	}
	stdout, err := c.Output(ctx, j.id, &r.Stdout)
	if err != nil {
		return err
	}
	defer func() { _ = stdout.Close() }()
	printed, err := io.ReadAll(stdout)
	if err == nil && string(printed) != soakOutput(j.id, r.Index) {
		return fmt.Errorf("it printed %.40q", printed)
	}
	return err
}

func (j *soakJob) tally() tally {
	sum := tally{jobs: 1, submitted: len(j.tasks)}
	for _, t := range j.tasks {
		switch {
		case t.results > 1:
			sum.doubled++
		case t.flaw != nil:
			sum.wrong++
		case t.results == 1:
			sum.right++
		}
	}
	return sum
}
