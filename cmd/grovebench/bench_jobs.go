package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/sim/testbed"
)

var (
	jobsBenchmark = benchmark{"jobs", "many separate jobs on one node, queued and then ended",
		planJobs("one node with 2 slots", "[[site]]\nname = \"lab\"\ncluster = [{ nodes = 1, slots = 2 }]\n")}
	keptJobsBenchmark = benchmark{"kept-jobs", "the same through 2 workers, which keep a copy of each",
		planJobs("a node with no slots and 2 workers with 1 each", fmt.Sprintf(originAndWorkers, 2))}
)

// atTwoSizes enters Grove with an input and with a tenth of it, to show what grows.
func (r *rig) atTwoSizes(full, quick int, once func(context.Context, int) ([]figure, error)) (list []contender) {
	sizes := []int{full / 10, full}
	if r.quick {
		sizes = []int{quick}
	}
	for _, size := range sizes {
		list = append(list, contender{fmt.Sprint("grove, ", size), func(ctx context.Context) ([]figure, error) { return once(ctx, size) }})
	}
	return list
}

// A stopwatch collects the figures of a run's steps, and skips those after a failure.
type stopwatch struct {
	rig     *rig
	ctx     context.Context
	home    string
	figures []figure
	err     error
}

func (s *stopwatch) do(step func() error) {
	if s.err == nil {
		s.err = step()
	}
}

func (s *stopwatch) note(name metric, value float64) {
	s.figures = append(s.figures, figure{name, value})
}

// time notes the median of some tries of a step.
func (s *stopwatch) time(name string, tries int, step func() error) {
	took := make([]time.Duration, tries)
	for k := range took {
		began := time.Now()
		s.do(step)
		took[k] = time.Since(began)
	}
	slices.Sort(took)
	s.note(metric(name+" (ms)"), milliseconds(took[tries/2]))
}

// grove returns a step that runs a command, which must succeed, and drops its output.
func (s *stopwatch) grove(args ...string) func() error {
	return func() error {
		cmd := s.rig.command(s.ctx, s.rig.groveAt(s.home, args...)...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w\n%.2000s", cmd, err, &stderr)
		}
		return nil
	}
}

func planJobs(where, scenario string) func(context.Context, *rig) (plan, error) {
	return func(_ context.Context, r *rig) (plan, error) {
		return plan{
			title: "so many jobs of one /bin/true on " + where, runs: 1,
			contenders: r.atTwoSizes(10_000, 10, func(ctx context.Context, jobs int) (_ []figure, err error) {
				bed, node, err := r.startGrid(ctx, scenario)
				if err != nil {
					return nil, err
				}
				s := &stopwatch{rig: r, ctx: ctx, home: node.home}
				s.manyJobs(node, bed.Nodes[0], jobs)
				return s.figures, errors.Join(s.err, bed.Close())
			}),
		}, nil
	}
}

// manyJobs queues jobs behind one that takes both slots, and then lets them run.
func (s *stopwatch) manyJobs(node *origin, process *testbed.Node, jobs int) {
	const submitters = 16
	tries := s.rig.size(5, 1)
	await := func(holds func(api.Recent) bool) error {
		for ; ; time.Sleep(20 * time.Millisecond) {
			if recent, err := node.Recent(s.ctx); err != nil || holds(recent) {
				return err
			}
		}
	}
	look := func(state string) {
		window := time.Duration(s.rig.size(int(s.rig.window), int(time.Millisecond)))
		s.do(func() error {
			time.Sleep(window) // to come to rest
			pid := process.Process().Pid
			before := processCPU(fmt.Sprint(pid)) // its cells may end meanwhile
			time.Sleep(window)
			resident, err := memoryOf(pid, "VmRSS")
			s.note(metric(state+": ")+idleCPU, 100*(processCPU(fmt.Sprint(pid))-before).Seconds()/window.Seconds())
			s.note(metric(state+": ")+idleMemory, float64(resident)/1e6)
			return err
		})
		s.time(state+": status of the oldest, by name", tries, s.grove("status", "hog"))
		s.time(state+": jobs", tries, s.grove("jobs"))
		s.time(state+": the dashboard's list", tries, func() error { return await(func(api.Recent) bool { return true }) })
	}
	restart := func(state string) {
		s.time(state+": restart", 1, func() error { process.Stop(); return process.Start(s.ctx) })
	}

	s.do(s.grove("submit", "--name", "hog", "--", "sleep", ":::", "3600", "3600"))
	s.do(func() error { return await(func(r api.Recent) bool { return r.Jobs[0].Running == 2 }) })
	s.do(func() error {
		var all errgroup.Group
		all.SetLimit(submitters)
		began, count := time.Now(), jobs-1-tries
		for range count {
			all.Go(func() error {
				_, err := node.SubmitJob(s.ctx, api.Job{Command: []string{"/bin/true"}, Priority: -1})
				return err
			})
		}
		err := all.Wait()
		s.note("submitted through the API (jobs/s)", float64(count)/time.Since(began).Seconds())
		return err
	})
	s.time("queued: submit", tries, s.grove("submit", "--priority", "-1", "--", "/bin/true"))
	look("queued")
	restart("queued")
	s.do(func() error {
		began := time.Now()
		err := cmp.Or(s.grove("cancel", "hog")(), await(func(r api.Recent) bool { return r.Unfinished == 0 }))
		s.note("run (jobs/s)", float64(jobs-1)/time.Since(began).Seconds())
		return err
	})
	s.do(func() error {
		list, err := node.Jobs(s.ctx)
		if list = slices.DeleteFunc(list, func(j api.Status) bool { return j.State != api.StateSucceeded }); err == nil && len(list) != jobs-1 {
			return fmt.Errorf("%d jobs have succeeded, and not %d", len(list), jobs-1)
		}
		return err
	})
	look("ended")
	s.time("ended: run -- true", tries, s.grove("run", "--", "true"))
	s.time("ended: rm", tries, s.grove("rm", "last"))
	s.time("ended: history", 1, s.grove("history"))
	restart("ended")
}
