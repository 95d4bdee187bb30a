// Package testbed runs a scenario's world as real `grove up` processes on
// loopback, with shaped links between them. It needs Linux, but no privilege.
// However the process that uses it ends, no node or folder stays behind.
//
// It may import sim/scenario, the node's client, overlay and balancer.
package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/scenario"
)

// MaxNodes is the most nodes that a testbed runs.
const MaxNodes = 200

// The hidden flags of `grove up` that a testbed passes.
const (
	SpeedFlag = "testbed-speed"
	LinksFlag = "testbed-links"
)

const (
	startTimeout = 2 * time.Minute
	// startsAtOnce is well above the number of cores, since joining is mostly waiting.
	startsAtOnce = 32
	pollEvery    = 10 * time.Millisecond
)

// Options says how to run a world.
type Options struct {
	Binary   string // the grove program; by default, the running one
	LogLevel string // of the nodes; by default, theirs
	Cuttable bool   // lets Cut work in a world that has no cut among its faults
	Owned    bool   // has the nodes watch their owner's load, in place of being dedicated
}

// Bed is a running testbed.
type Bed struct {
	World *scenario.World
	Nodes []*Node // in the order of World.Nodes
	Dir   string  // holds all of its files
	// Confined is false on a system that cannot confine tasks. There a node runs
	// only the jobs that were submitted to it.
	Confined bool

	options Options
	janitor *janitor
	forker  forker
	links   *links
	token   string
	closing sync.Once
}

// Check reports why a world cannot run as a testbed.
func Check(w *scenario.World) error {
	switch n := len(w.Nodes); {
	case n == 0:
		return errors.New("the scenario has no nodes")
	case n > MaxNodes:
		return fmt.Errorf("the scenario has %d nodes, and a testbed runs at most %d: use `grove sim` for it", n, MaxNodes)
	}
	return nil
}

// Start returns once every node of w is in the tree. The first node creates the
// grid and invites the others as members. ctx governs only the start.
func Start(ctx context.Context, w *scenario.World, options Options) (*Bed, error) {
	if err := cmp.Or(Check(w), errUnsupported); err != nil {
		return nil, err
	}
	b := &Bed{World: w, options: options, forker: newForker()}
	late := fmt.Errorf("the testbed was not ready within %v", startTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, late)
	defer cancel()
	if err := b.start(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Bed) start(ctx context.Context) (err error) {
	if b.janitor, b.Dir, err = hireJanitor(); err != nil {
		return err
	}
	if err := b.linkBinary(); err != nil {
		return fmt.Errorf("cannot use the grove program: %w", err)
	}
	b.Nodes = make([]*Node, len(b.World.Nodes))
	for i := range b.Nodes {
		b.Nodes[i] = b.newNode(i)
	}
	if err := each(ctx, b.Nodes, (*Node).makeHome); err != nil {
		return err
	}
	if b.links, err = newLinks(b); err != nil {
		return err
	}
	if err := b.Nodes[0].Start(ctx); err != nil {
		return err
	}
	first, err := b.Nodes[0].Dial(ctx)
	if err != nil {
		return err
	}
	defer first.Close()
	if b.token, err = first.Invite(ctx, api.Terms{Role: overlay.RoleMember, Uses: len(b.Nodes), Expires: time.Hour}); err != nil {
		return err
	}
	if err := each(ctx, b.Nodes[1:], (*Node).Start); err != nil {
		return err
	}
	rows, err := b.Tree(ctx)
	if err != nil {
		return err
	}
	b.Confined = !slices.ContainsFunc(rows, func(row api.Node) bool { return !row.Confined })
	b.links.startDrifting()
	return nil
}

// each stops at the first error.
func each(ctx context.Context, nodes []*Node, do func(*Node, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(startsAtOnce)
	for _, n := range nodes {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return do(n, ctx)
		})
	}
	return group.Wait()
}

// Binary returns the path of the program that the nodes run. It is named grove,
// and is alone in its folder.
func (b *Bed) Binary() string { return binaryIn(b.Dir) }

func binaryIn(dir string) string { return filepath.Join(dir, "bin", "grove") }

func (b *Bed) linkBinary() error {
	path, err := os.Executable()
	if b.options.Binary != "" {
		path, err = exec.LookPath(b.options.Binary)
	}
	if err != nil {
		return err
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Dir(b.Binary()), 0o700); err != nil {
		return err
	}
	return os.Symlink(path, b.Binary())
}

// Tree returns the first node's view of the grid, as soon as every node is up in
// it and every group has one manager.
func (b *Bed) Tree(ctx context.Context) ([]api.Node, error) {
	first, err := b.Nodes[0].Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer first.Close()
	var flaw error
	for {
		rows, err := first.Nodes(ctx)
		if err == nil {
			if flaw = b.checkTree(rows); flaw == nil {
				return rows, nil
			}
		} else if ctx.Err() == nil {
			return nil, fmt.Errorf("ask node %s for the tree: %w", b.Nodes[0].Name, err)
		}
		for _, n := range b.Nodes {
			if err := n.ended(); err != nil {
				return nil, err
			}
		}
		if err := pause(ctx, pollEvery); err != nil {
			return nil, errors.Join(err, flaw)
		}
	}
}

func (b *Bed) checkTree(rows []api.Node) error {
	managers := map[overlay.Group]int{}
	for _, row := range rows {
		for level, group := range overlay.NamedPath(row.Site, row.Cluster) {
			if slices.Contains(row.Manages, overlay.Level(level).String()) {
				managers[group]++
			}
		}
	}
	for _, n := range b.Nodes {
		if !slices.ContainsFunc(rows, func(row api.Node) bool { return row.ID == n.ID && row.State != api.NodeDown }) {
			return fmt.Errorf("node %s is not in the tree", n.Name)
		}
		for _, group := range n.Path() {
			if managers[group] != 1 {
				return fmt.Errorf("the group %s has %d managers", group, managers[group])
			}
		}
	}
	return nil
}

// Close stops every node and removes Dir. Nothing else may be using b.
func (b *Bed) Close() (err error) {
	b.closing.Do(func() {
		var stops sync.WaitGroup
		for _, n := range b.Nodes {
			stops.Go(n.Stop)
		}
		stops.Wait()
		b.forker.close()
		if b.links != nil {
			err = b.links.close()
		}
		if b.janitor != nil {
			err = errors.Join(err, b.janitor.finish())
		}
	})
	return err
}

// environ is this process's environment, less the settings of the user's own node.
func environ() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GROVE_") })
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
