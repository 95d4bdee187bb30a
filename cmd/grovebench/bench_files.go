package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/sim/testbed"
)

var largeInputBenchmark = benchmark{"large-input", "one large input for 64 tasks at another site", planLargeInput}

const (
	linkUse     metric = "share of the link (%)"
	copiesSent  metric = "copies sent"
	sentAgain   metric = "origin wrote for a second job (MB)"
	largestNode metric = "largest peak RSS (MB)"
)

// The origin has no slots, and is alone at its site.
const farWorkers = `
[[site]]
name = "here"
cluster = [{ nodes = 1, slots = 0 }]

[[site]]
name = "there"
cluster = [{ count = 2, nodes = 2, slots = 1 }]

[links.grid]
rtt = "%gms"
bandwidth = "%dMbit"
`

func planLargeInput(_ context.Context, r *rig) (plan, error) {
	size, tasks := int64(r.size(1e9, 4e6)), r.size(64, 4)
	dir, err := r.folder()
	if err != nil {
		return plan{}, err
	}
	file, err := os.Create(filepath.Join(dir, "input"))
	if err != nil {
		return plan{}, err
	}
	sum := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, sum), rand.NewChaCha8([32]byte{}), size)
	input := largeInput{dir: dir, hash: fmt.Sprintf("%x", sum.Sum(nil)), size: size, tasks: tasks}
	return plan{
		title: fmt.Sprintf("%d MB of noise for %d tasks on 4 nodes, behind a link of %d Mbit/s with a round trip of %v",
			size/1e6, tasks, r.siteMbit, r.siteRTT),
		contenders: []contender{{"grove", func(ctx context.Context) ([]figure, error) { return input.send(ctx, r) }}},
		runs:       3,
	}, errors.Join(err, file.Close())
}

// folder makes one that goes when the benchmark ends.
func (r *rig) folder() (string, error) {
	dir, err := os.MkdirTemp(r.dir, "files")
	r.later(func() error { return os.RemoveAll(dir) })
	return dir, err
}

// groveIn runs a command from a folder, on a testbed's first node.
func (r *rig) groveIn(ctx context.Context, bed *testbed.Bed, dir string, args ...string) (string, time.Duration, error) {
	cmd := r.command(ctx, r.groveAt(bed.Nodes[0].Home.Dir, args...)...)
	cmd.Dir = dir
	return timed(cmd)
}

func largestPeak(bed *testbed.Bed) (figure, error) {
	most := figure{metric: largestNode}
	for _, node := range bed.Nodes {
		peak, err := peakRSS(node.Process().Pid)
		if err != nil {
			return most, err
		}
		most.value = max(most.value, float64(peak)/1e6)
	}
	return most, nil
}

type largeInput struct {
	dir, hash string
	size      int64
	tasks     int
}

// send times the link from the end of submit until some worker has all of the input.
// It counts as sent all that the origin writes, less its own copy.
func (in largeInput) send(ctx context.Context, r *rig) (_ []figure, err error) {
	bed, err := r.startBed(ctx, fmt.Sprintf(farWorkers, milliseconds(r.siteRTT), r.siteMbit), testbed.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, bed.Close()) }()
	arrived := func(node *testbed.Node) bool {
		_, err := os.Stat(filepath.Join(node.Home.Dir, "inputs", "v1", in.hash))
		return err == nil
	}
	var wrote [2]int64
	var crossing, whole [2]time.Duration
	for k := range wrote {
		start := time.Now()
		if _, _, err := r.groveIn(ctx, bed, in.dir, "submit", "--array", fmt.Sprint("1-", in.tasks), "--", "wc", "-c", "input"); err != nil {
			return nil, err
		}
		submitted := time.Now()
		for !slices.ContainsFunc(bed.Nodes[1:], arrived) {
			if time.Sleep(2 * time.Millisecond); ctx.Err() != nil || time.Since(submitted) > 10*time.Minute {
				return nil, errors.Join(ctx.Err(), errors.New("the input did not arrive"))
			}
		}
		crossing[k] = time.Since(submitted)
		stdout, _, err := r.groveIn(ctx, bed, in.dir, "logs", "-f", "last")
		if want := strings.Repeat(fmt.Sprintln(in.size, "input"), in.tasks); err != nil || stdout != want {
			return nil, errors.Join(err, fmt.Errorf("the tasks printed %.200q", stdout))
		}
		whole[k] = time.Since(start)
		if wrote[k], err = bytesWritten(bed.Nodes[0].Process().Pid); err != nil {
			return nil, err
		}
	}
	peak, err := largestPeak(bed)
	return []figure{
		{linkUse, 100 * float64(in.size) * 8 / crossing[0].Seconds() / (float64(r.siteMbit) * 1e6)},
		{copiesSent, float64(wrote[0]-in.size) / float64(in.size)},
		{sentAgain, float64(wrote[1]-wrote[0]) / 1e6},
		peak,
		{wallTime, whole[0].Seconds()},
	}, err
}
