// Package report plays a scenario under several policies and seeds, and presents the
// comparison as tables, as JSON and as a page. What it writes depends on nothing but
// the scenario, the policies and the seeds. It may import everything but cmd.
package report

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/sim"
	"github.com/grovegrid/grove/sim/scenario"
)

// MaxSeeds is the most seeds in an experiment.
const MaxSeeds = 1000

// What a run is expected to need, with room for the collector.
const (
	bytesPerNode = 40 << 10
	bytesPerTask = 512
)

// A Variant is a policy, on nodes that learn by the given methods.
type Variant struct {
	sim.Policy
	Learners core.Learners
}

// An Experiment plays every policy on the worlds of the same consecutive seeds.
type Experiment struct {
	Nodes int
	Runs  int
	// Tasks counts those of all runs.
	Tasks int
	// Memory is about how many bytes the largest run needs.
	Memory int64

	scenario      *scenario.Scenario
	policies      []Variant
	firstSeed     uint64
	seeds         int
	done, playing atomic.Int64
}

// NewExperiment draws each seed's world once, so that a mistake shows before any run starts.
func NewExperiment(s *scenario.Scenario, policies []Variant, firstSeed uint64, seeds int) (*Experiment, error) {
	e := &Experiment{Runs: seeds * len(policies), scenario: s, policies: policies, firstSeed: firstSeed, seeds: seeds}
	for k := range seeds {
		world, err := s.Build(firstSeed + uint64(k))
		if err != nil {
			return nil, err
		}
		tasks := 0
		for _, j := range world.Jobs {
			tasks += j.Tasks
		}
		if tasks == 0 {
			return nil, fmt.Errorf("scenario %s has no workload: add a [[stream]], as in docs/scenarios.md", s.Name)
		}
		e.Nodes, e.Tasks = len(world.Nodes), e.Tasks+tasks*len(policies)
		e.Memory = max(e.Memory, int64(e.Nodes)*bytesPerNode+int64(tasks)*bytesPerTask)
	}
	return e, nil
}

// Progress returns how many of Tasks have a result, and how many runs are under way.
// Any goroutine may call it.
func (e *Experiment) Progress() (done, playing int) {
	return int(e.done.Load()), int(e.playing.Load())
}

// Play does as many runs at once as the cores and that many bytes of memory allow.
func (e *Experiment) Play(ctx context.Context, memory int64) (*Report, error) {
	r := &Report{Scenario: e.scenario.Name, FirstSeed: e.firstSeed, Series: make([]Series, len(e.policies))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(int(max(min(memory/e.Memory, int64(runtime.GOMAXPROCS(0))), 1)))
	var adding sync.Mutex
	for p, policy := range e.policies {
		series := &r.Series[p]
		series.Runs = make([]sim.Measures, e.seeds)
		for k := range e.seeds {
			group.Go(func() error {
				out, err := e.run(ctx, policy, e.firstSeed+uint64(k))
				if err == nil {
					adding.Lock()
					defer adding.Unlock()
					series.add(k, out)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return r, nil
}

func (e *Experiment) run(ctx context.Context, policy Variant, seed uint64) (*sim.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e.playing.Add(1)
	defer e.playing.Add(-1)
	world, err := e.scenario.Build(seed)
	if err != nil {
		return nil, err
	}
	counted := 0
	configure := func(cfg *core.Config) { cfg.Learners = policy.Learners }
	out, err := sim.Play(ctx, world, sim.Options{Policy: policy.Policy, Seed: seed, Configure: configure, Progress: func(done, _ int) {
		e.done.Add(int64(done - counted))
		counted = done
	}})
	if err != nil {
		return nil, fmt.Errorf("with seed %d, %w", seed, err)
	}
	return out, nil
}
