// Package fault tries the shipped core against random faults. A seed picks a grid,
// its jobs and what goes wrong. The promises are checked after every step, and once
// all is healed the grid must finish, agree and fall silent.
//
// It may import everything but cmd.
package fault

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim"
)

// stepsPerHost bounds a trial, so that a livelock fails the same way on any machine.
const stepsPerHost = 50_000

// Broken is a promise that a seed broke.
type Broken struct {
	Seed uint64
	At   time.Duration // in virtual time
	What string
}

func (b *Broken) Error() string {
	return fmt.Sprintf("seed %d, at %v: %s\nreplay it with: grove faults --from %d --seeds 1 --trace", b.Seed, b.At, b.What, b.Seed)
}

// trial is the run of one seed.
type trial struct {
	*sim.Grid
	seed  uint64
	rand  *rand.Rand
	trace io.Writer
	steps int

	world
	trouble
	jobs []*work
	byID map[job.ID]*work
	watch
}

// Try plays one seed, and returns nil if every promise held. If trace is not nil,
// all that happens is written to it.
func Try(seed uint64, trace io.Writer) (broken *Broken) {
	t := &trial{seed: seed, rand: rand.New(rand.NewPCG(seed, 7)), trace: trace, byID: map[job.ID]*work{}}
	t.Grid = sim.NewGrid(t, seed)
	defer func() {
		switch p := recover().(type) {
		case nil:
		case *Broken:
			broken = p
		default:
			broken = &Broken{seed, t.Now(), fmt.Sprint("panic: ", p)}
			t.logf("%s", debug.Stack())
		}
	}()
	t.observe()
	t.build()
	t.disturb()
	t.heal()
	t.finish()
	return nil
}

// Search tries count seeds from the first on, on all cores, and reports each as it
// ends: with nil if it was clean. It stops early when report returns false.
func Search(ctx context.Context, first, count uint64, report func(*Broken) bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var taken atomic.Uint64
	var reporting sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for ctx.Err() == nil {
				i := taken.Add(1) - 1
				if i >= count {
					return
				}
				broken := Try(first+i, nil)
				reporting.Lock()
				if !report(broken) {
					stop()
				}
				reporting.Unlock()
			}
		})
	}
	workers.Wait()
}

// failf ends the trial.
func (t *trial) failf(format string, args ...any) {
	panic(&Broken{t.seed, t.Now(), fmt.Sprintf(format, args...)})
}

// pass advances time.
func (t *trial) pass(d time.Duration) {
	if t.RunUntil(d, func() bool { t.steps++; return t.steps > stepsPerHost*len(t.Hosts) }) {
		t.failf("the grid is still not at rest after %d steps", t.steps)
	}
}

func (t *trial) oneIn(n int) bool { return t.rand.IntN(n) == 0 }

// upTo returns a time of which each order of magnitude is about as likely.
func (t *trial) upTo(most time.Duration) time.Duration {
	return time.Millisecond + time.Duration(t.rand.Int64N(int64(most>>t.rand.IntN(10))))
}

func pick[T any](t *trial, list ...T) T { return list[t.rand.IntN(len(list))] }
