package testbed

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grovegrid/grove/sim/scenario"
	"github.com/grovegrid/grove/sim/testbed/shape"
)

const driftEvery = 250 * time.Millisecond

// links keeps the table that the nodes read in step with the world.
type links struct {
	world    *scenario.World
	path     string
	table    *shape.Table
	cuts     atomic.Int64 // so far; each makes a new side
	stop     context.CancelFunc
	drifting sync.WaitGroup
}

func newLinks(b *Bed) (*links, error) {
	w := b.World
	layout := shape.Layout{
		Pipes:    w.Pipes(),
		Cuttable: b.options.Cuttable || slices.ContainsFunc(w.Faults, func(f scenario.Fault) bool { return f.Kind == scenario.Cut }),
		Route: func(from, to int) shape.Route {
			r := w.Route(from, to)
			return shape.Route{Pipe: r.Pipe, Bandwidth: r.Bandwidth, Loss: r.Loss}
		},
	}
	for _, n := range b.Nodes {
		layout.Hosts = append(layout.Hosts, n.ID)
	}
	l := &links{world: w, path: filepath.Join(b.Dir, "links"), stop: func() {}}
	var err error
	if l.table, err = shape.Create(l.path, layout); err != nil {
		return nil, err
	}
	l.setDelays(0)
	return l, nil
}

func (l *links) setDelays(at time.Duration) {
	for a := range l.world.Nodes {
		for b := range a {
			l.table.SetRTT(a, b, l.world.RTT(a, b, at))
		}
	}
}

// startDrifting starts the world's clock.
func (l *links) startDrifting() {
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	start := time.Now()
	l.drifting.Go(func() {
		for pause(ctx, driftEvery) == nil {
			l.setDelays(time.Since(start))
		}
	})
}

// Cut parts nodes, by their index, from all the others. It needs Options.Cuttable.
func (b *Bed) Cut(nodes ...int) {
	side := int(b.links.cuts.Add(1))
	for _, n := range nodes {
		b.links.table.SetSide(n, side)
	}
}

// Heal brings nodes back to the others.
func (b *Bed) Heal(nodes ...int) {
	for _, n := range nodes {
		b.links.table.SetSide(n, 0)
	}
}

func (l *links) close() error {
	l.stop()
	l.drifting.Wait()
	return l.table.Close()
}
