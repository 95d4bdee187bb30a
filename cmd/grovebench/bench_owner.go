package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/grovegrid/grove/node/api"
)

var ownerBenchmark = benchmark{"owner", "an owner's program beside guests in every slot, against an empty machine", planOwner}

const (
	ownerSpeed     metric = "owner's speed (million steps/s)"
	suspensionTime metric = "time to suspension (s)"

	guestTask    = "while :; do :; done"
	ownerTimeout = 2 * time.Minute
)

func planOwner(_ context.Context, r *rig) (plan, error) {
	cores, span := runtime.NumCPU(), time.Duration(r.size(5000, 50))*time.Millisecond
	return plan{
		title:    fmt.Sprintf("an owner's program that computes on all %d cores for %v, from the moment it starts", cores, span),
		baseline: "empty machine",
		contenders: []contender{
			{"empty machine", func(context.Context) ([]figure, error) {
				return []figure{{ownerSpeed, compute(cores, func() { time.Sleep(span) })}}, nil
			}},
			{"grove", func(ctx context.Context) ([]figure, error) { return besideGuests(ctx, r, cores, span) }},
		},
	}, nil
}

// compute is the owner's program. It runs for as long as during does, and returns its speed.
func compute(threads int, during func()) float64 {
	const steps = 100_000
	// One more lets during run at once, as another process would.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads + 1))
	var stop atomic.Bool
	var done, sink atomic.Uint64
	var working sync.WaitGroup
	start := time.Now()
	for range threads {
		working.Go(func() {
			for state := uint64(1); ; {
				for range steps {
					state = state*6364136223846793005 + state>>29 + 1
				}
				sink.Store(state)
				if done.Add(steps); stop.Load() {
					return
				}
			}
		})
	}
	during()
	stop.Store(true)
	working.Wait()
	return float64(done.Load()) / 1e6 / time.Since(start).Seconds()
}

// besideGuests fills a new node with guests, and has its owner come back.
func besideGuests(ctx context.Context, r *rig, cores int, span time.Duration) (figures []figure, err error) {
	ctx, cancel := context.WithTimeout(ctx, ownerTimeout)
	defer cancel()
	defer func() { err = errors.Join(err, r.tidy()) }()
	submitter, err := r.up(ctx, "--slots", "0", "--dedicated")
	if err != nil {
		return nil, err
	}
	token, err := submitter.Invite(ctx, api.Terms{})
	if err != nil {
		return nil, err
	}
	// A quick run must work on a busy machine, where a node with an owner takes no guests.
	host, err := r.up(ctx, "--join", token, "--slots", fmt.Sprint(cores), "--on-battery", fmt.Sprint("--dedicated=", r.quick))
	if err != nil {
		return nil, err
	}
	mark := filepath.Base(host.home)
	submit := r.groveAt(submitter.home, "submit", "--array", fmt.Sprint("1-", cores), "--", "/bin/sh", "-c", guestTask, mark)
	if _, _, err := timed(r.command(ctx, submit...)); err != nil {
		return nil, err
	}
	var guests []string
	full := func() bool {
		time.Sleep(200 * time.Millisecond) // or the search itself would pass for the owner
		guests = processes(guestTask + "\x00" + mark)
		return len(guests) == cores
	}
	if !poll(ctx, full) {
		return nil, fmt.Errorf("guests filled %d of %d slots: the machine must be otherwise idle", len(guests), cores)
	}
	time.Sleep(span / 5)
	if !r.quick && stopped(guests) > 0 {
		return nil, errors.New("a guest was suspended before the owner came: the machine must be otherwise idle")
	}
	var took time.Duration
	speed := compute(cores, func() {
		start := time.Now()
		if !r.quick && !poll(ctx, func() bool { return stopped(guests) == cores }) {
			err = errors.New("the guests were never all suspended")
		}
		took = time.Since(start)
		time.Sleep(span - took)
	})
	if figures = []figure{{ownerSpeed, speed}}; !r.quick {
		figures = append(figures, figure{suspensionTime, took.Seconds()})
	}
	return figures, err
}

// up runs a node in the foreground, in a new home, until the rig is tidied.
func (r *rig) up(ctx context.Context, flags ...string) (node *origin, err error) {
	home, err := os.MkdirTemp(r.dir, "home")
	if err != nil {
		return nil, err
	}
	flags = append([]string{"up", "--name", filepath.Base(home), "--site", "s", "--cluster", "c", "--listen", "/ip4/127.0.0.1/tcp/0"}, flags...)
	cmd := r.command(context.WithoutCancel(ctx), r.groveAt(home, flags...)...)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r.later(func() error { return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait(), os.RemoveAll(home)) })
	if !poll(ctx, func() bool { node, err = r.dial(ctx, home); return err == nil }) {
		return nil, fmt.Errorf("a node did not start: %w", err)
	}
	r.later(func() error { node.Close(); return nil })
	return node, nil
}

// poll reports whether something came to hold before ctx ended.
func poll(ctx context.Context, holds func() bool) bool {
	for ; !holds(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			return false
		}
	}
	return true
}

// processes returns the folders in /proc of the processes that have some text among their arguments.
func processes(text string) (dirs []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // only a bad pattern is an error
	for _, file := range files {
		if args, _ := os.ReadFile(file); strings.Contains(string(args), text) {
			dirs = append(dirs, filepath.Dir(file))
		}
	}
	return dirs
}

// stopped counts the processes that have stopped, or that will before they run another instruction.
func stopped(dirs []string) (count int) {
	const sigstop = 1 << (19 - 1)
	for _, dir := range dirs {
		status, _ := os.ReadFile(dir + "/status")
		var pending uint64
		_, mask, _ := strings.Cut(string(status), "ShdPnd:")
		_, _ = fmt.Sscanf(mask, "%x", &pending)
		if strings.Contains(string(status), "State:\tT") || pending&sigstop != 0 {
			count++
		}
	}
	return count
}
