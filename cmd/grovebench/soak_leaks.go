package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/grovegrid/grove/sim/testbed"
)

// The things that a node could leak.
var resources = [...]string{"memory (MB)", "goroutines", "descriptors"}

// use is what one node had of each of the resources, at some age of the soak.
type use struct {
	age    time.Duration
	amount [len(resources)]float64
}

// sample looks at the spared nodes until the soak's span is over, passing over those with a fault.
func (s *soak) sample(ctx context.Context) (uses []use) {
	every := min(s.span/20, 5*time.Second)
	for at := every / 2; at < s.span && s.await(ctx, at); at += every {
		for i, n := range s.bed.Nodes {
			if !spared(i) || !s.sound[i].TryLock() {
				continue
			}
			amount, err := measure(ctx, n)
			s.sound[i].Unlock()
			if err == nil {
				uses = append(uses, use{at, amount})
			} else if ctx.Err() == nil {
				s.fail(fmt.Errorf("measure node %s: %w", n.Name, err))
			}
		}
		if at%time.Minute < every && at > time.Minute && len(uses) > 0 {
			s.mu.Lock()
			s.notef("%v: %v; a node has %.0f", at.Truncate(time.Minute), s.tasks, uses[len(uses)-1].amount)
			s.mu.Unlock()
		}
	}
	return uses
}

func measure(ctx context.Context, n *testbed.Node) (amount [len(resources)]float64, _ error) {
	c, err := n.Dial(ctx)
	if err != nil {
		return amount, err
	}
	defer c.Close()
	info, err := c.Info(ctx)
	if err != nil {
		return amount, err
	}
	memory, err := memoryOf(info.PID, "RssAnon")
	if err != nil {
		return amount, err
	}
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", info.PID))
	return [...]float64{float64(memory) / 1e6, float64(info.Goroutines), float64(len(descriptors))}, err
}

const (
	// flatWithin is how far the last quarter's median may exceed the second's. In the first, nodes still meet their peers.
	flatWithin = 1.25
	// settledBy is the shortest soak whose second quarter is past that.
	settledBy = 10 * time.Minute
)

// judgeUse prints the median of each resource in each quarter of the soak, and fails if one grew.
func judgeUse(w io.Writer, uses []use, span time.Duration) (err error) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "MEDIAN OF THE NODES NEVER KILLED\tQUARTER 1\t2\t3\t4") // Flush reports the error
	for r, resource := range resources {
		var quarters [4][]float64
		for _, u := range uses {
			quarters[4*u.age/span] = append(quarters[4*u.age/span], u.amount[r])
		}
		var medians [4]float64
		for q, amounts := range quarters {
			if slices.Sort(amounts); len(amounts) > 0 {
				medians[q] = amounts[len(amounts)/2]
			}
		}
		_, _ = fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.0f\t%.0f\n", resource, medians[0], medians[1], medians[2], medians[3])
		if span >= settledBy && medians[3] > flatWithin*medians[1] {
			err = errors.Join(err, fmt.Errorf("%s grew from %.0f to %.0f", resource, medians[1], medians[3]))
		}
	}
	if span < settledBy {
		_, _ = fmt.Fprintf(table, "Growth is judged only in a soak of %v or more.\n", settledBy)
	}
	return errors.Join(err, table.Flush())
}

// fixtures are the files of a home that has no jobs.
var fixtures = []string{
	"node.key", "membership.json", "grid.key", "invitations.json", "orders.json",
	"ledger.db", "learned", "usage.json", "settings.json", "node.sock", "node.lock", "start.lock",
}

func (s *soak) awaitNoStrayFiles(ctx context.Context) []string {
	return s.awaitNone(ctx, func() (stray []string) {
		for _, n := range s.bed.Nodes {
			// What cannot be read was removed meanwhile.
			_ = fs.WalkDir(os.DirFS(n.Home.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && !slices.Contains(fixtures, path) {
					stray = append(stray, filepath.Join(n.Name, path))
				}
				return nil
			})
		}
		return stray
	})
}

// A relative is a process that descended from a node.
type relative struct{ pid, started string }

// noteFamily remembers the descendants of a node, none of which may outlive it.
func (s *soak) noteFamily(n *testbed.Node) {
	if p := n.Process(); p != nil {
		family := descendants(fmt.Sprint(p.Pid))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.families = append(s.families, family...)
	}
}

func (s *soak) awaitNoStrayProcesses(ctx context.Context) []string {
	if len(s.families) == 0 {
		s.fail(errors.New("cannot look for stray processes: /proc lists no children of any node"))
	}
	return s.awaitNone(ctx, func() (stray []string) {
		for _, r := range s.families {
			if started, alive := startOf(r.pid); alive && started == r.started {
				stray = append(stray, r.pid)
			}
		}
		return stray
	})
}

// awaitNone returns what list still gives once patience has run out.
func (s *soak) awaitNone(ctx context.Context, list func() []string) []string {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	for {
		if left := list(); len(left) == 0 || !sleep(ctx, 200*time.Millisecond) {
			return left
		}
	}
}

func leftBehind(what string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%d %s were left behind, such as %s", len(names), what, strings.Join(names[:min(len(names), 20)], ", "))
}
