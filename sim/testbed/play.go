package testbed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/scenario"
)

// Workload is a world's jobs, checked and ready to submit.
type Workload struct{ specs []*job.Spec }

// NewWorkload fails if a job is one that a node would refuse, or that only the simulator plays.
func NewWorkload(w *scenario.World) (Workload, error) {
	if w.HasVolunteers() {
		return Workload{}, errors.New("a testbed has only members: remove [volunteers], or use `grove sim`")
	}
	specs := make([]*job.Spec, len(w.Jobs))
	for j := range specs {
		if j := &w.Jobs[j]; j.Talk != nil || j.CPUs > 1 || j.Memory > 0 || j.Verify > 1 || j.Checkpoint {
			return Workload{}, fmt.Errorf("job %s: a testbed does not play ranks, cpus, memory, verify or checkpoint: remove them from the stream, or use `grove sim`", j.Name)
		}
		var err error
		if specs[j], err = specOf(w, j); err != nil {
			return Workload{}, fmt.Errorf("job %s: %w", w.Jobs[j].Name, err)
		}
	}
	return Workload{specs}, nil
}

// Unplayed names what a world describes and a testbed leaves out.
func Unplayed(w *scenario.World) (parts []string) {
	if slices.ContainsFunc(w.Nodes, func(n scenario.Node) bool { return !n.Dedicated }) {
		parts = append(parts, "owners' load (every node is dedicated)")
	}
	if slices.ContainsFunc(w.Jobs, func(j scenario.Job) bool { return j.SharedInput > 0 || j.TaskInput > 0 }) {
		parts = append(parts, "input sizes (no input is copied)")
	}
	return parts
}

// errAbandoned ends the jobs of an origin that the faults leave down or frozen for good.
var errAbandoned = errors.New("the origin does not come back")

type player struct {
	bed   *Bed
	start time.Time

	mu       sync.Mutex
	tally    tally
	running  int // tasks, in all jobs
	progress func(api.Progress)
}

// Play submits the world's jobs and inflicts its faults, each at its time, until
// every job has ended. It calls progress, never concurrently, as results arrive.
func (b *Bed) Play(ctx context.Context, load Workload, progress func(api.Progress)) (Report, error) {
	ctx, fail := context.WithCancelCause(ctx)
	p := &player{bed: b, start: time.Now(), tally: newTally(b), progress: progress}
	var faults, jobs sync.WaitGroup
	defer faults.Wait()
	defer fail(nil)

	// Each node has its own sequence, so that a slow start delays no other fault.
	lives := make([]context.Context, len(b.Nodes))
	for i, n := range b.Nodes {
		life, end := context.WithCancelCause(ctx)
		lives[i] = life
		faults.Go(func() {
			if err := p.afflict(ctx, i); err != nil {
				fail(err)
			}
			if n.Process() == nil && p.downed(i) || n.frozen.Load() {
				end(errAbandoned)
			}
		})
	}
	faults.Go(func() { p.partition(ctx) })

	for j, described := range b.World.Jobs {
		if p.await(ctx, described.At) != nil {
			break
		}
		jobs.Go(func() {
			life := lives[described.Origin]
			if err := p.follow(life, described, load.specs[j]); err != nil && life.Err() == nil {
				fail(fmt.Errorf("job %s: %w", described.Name, err))
			}
		})
	}
	jobs.Wait()
	return p.tally.report(), context.Cause(ctx)
}

func (p *player) await(ctx context.Context, at time.Duration) error {
	return pause(ctx, at-time.Since(p.start))
}

// downed reports whether any fault ends a node's process.
func (p *player) downed(node int) bool {
	return slices.ContainsFunc(p.bed.World.Faults, func(f scenario.Fault) bool {
		return (f.Kind == scenario.Kill || f.Kind == scenario.Stop) && slices.Contains(f.Nodes, node)
	})
}

// afflict plays the faults of one node's process.
func (p *player) afflict(ctx context.Context, node int) error {
	n := p.bed.Nodes[node]
	for _, f := range p.bed.World.Faults {
		if f.Kind == scenario.Cut || f.Kind == scenario.Heal || !slices.Contains(f.Nodes, node) {
			continue
		}
		if err := p.await(ctx, f.At); err != nil {
			return err
		}
		switch f.Kind {
		case scenario.Kill:
			n.Kill()
		case scenario.Stop:
			n.Stop()
		case scenario.Freeze:
			n.Freeze()
		case scenario.Thaw:
			n.Thaw()
		case scenario.Start:
			if err := n.Start(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// partition plays the faults of the network.
func (p *player) partition(ctx context.Context) {
	for _, f := range p.bed.World.Faults {
		switch {
		case p.await(ctx, f.At) != nil:
			return
		case f.Kind == scenario.Cut:
			p.bed.Cut(f.Nodes...)
		case f.Kind == scenario.Heal:
			p.bed.Heal(f.Nodes...)
		}
	}
}

// follow submits a job and counts its results, outlasting the faults of its origin.
func (p *player) follow(ctx context.Context, described scenario.Job, spec *job.Spec) error {
	origin, arrived := p.bed.Nodes[described.Origin], p.start.Add(described.At)
	var id job.ID
	running := 0
	watch := api.Watch{Order: api.ByArrival, Follow: true}
	try := func() error {
		c, err := origin.Dial(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		if id == "" {
			if id, err = c.Submit(ctx, spec); err != nil {
				return err
			}
		}
		return c.Watch(ctx, string(id), watch, func(u client.Update) error {
			p.count(origin, arrived, u.Results, u.Progress.Running-running)
			watch.From, running = u.Cursor, u.Progress.Running
			return nil
		})
	}
	for {
		err := try()
		gone := errors.Is(err, errEnded) || errors.Is(err, client.ErrDisconnected) || errors.Is(err, client.ErrNoNode)
		if !gone || !p.downed(described.Origin) {
			return err
		}
		if err := pause(ctx, pollEvery); err != nil {
			return err
		}
	}
}

func (p *player) count(origin *Node, arrived time.Time, results []job.Result, moreRunning int) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range results {
		p.tally.add(origin, arrived, now, &results[i])
	}
	p.running += moreRunning
	p.progress(p.tally.progress(p.running))
}
