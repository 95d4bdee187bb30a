package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/client"
)

var diskBenchmark = benchmark{"slow-disk", "one node on a disk whose every sync takes 20 ms more", planDisk}

// planDisk has strace hold up the syncs. Being traced slows a task's start, so that is also measured with no delay.
func planDisk(_ context.Context, r *rig) (plan, error) {
	tasks := r.size(5000, 20)
	under := func(tool string, prefix ...string) contender {
		return contender{tool, func(ctx context.Context) ([]figure, error) { return runOnDisk(ctx, r, prefix, tasks) }}
	}
	p := plan{title: fmt.Sprintf("a node with 2 slots; the rate is of %d × /bin/true", tasks), contenders: []contender{under("grove")}, runs: 3}
	strace, err := exec.LookPath("strace")
	if err != nil {
		r.notef("strace is not on the PATH, so the disk is not slowed")
		return p, nil //nolint:nilerr // a tool that is missing is left out
	}
	traced := []string{strace, "-f", "--seccomp-bpf", "-o", os.DevNull, "-e", "trace=fsync,fdatasync"}
	if !r.quick {
		p.contenders = append(p.contenders, under("grove, traced", traced...))
	}
	p.contenders = append(p.contenders, under("grove, traced, 20 ms", append(slices.Clip(traced), "-e", "inject=fsync,fdatasync:delay_exit=20000")...))
	return p, nil
}

func runOnDisk(ctx context.Context, r *rig, prefix []string, tasks int) (_ []figure, err error) {
	home, err := os.MkdirTemp(r.dir, "home")
	if err != nil {
		return nil, err
	}
	s, tries := &stopwatch{rig: r, ctx: ctx, home: home}, r.size(5, 1)
	stop := func() error { return nil }
	defer func() { err = errors.Join(err, stop()) }()
	start := func() error {
		up := r.command(context.WithoutCancel(ctx), slices.Concat(prefix, r.groveAt(home, "up", "--slots", "2", "--dedicated", "--listen", "/ip4/127.0.0.1/tcp/0"))...)
		if err := up.Start(); err != nil {
			return err
		}
		ended := make(chan error, 1)
		go func() { ended <- up.Wait() }()
		stop = sync.OnceValue(func() error {
			_, _, err := timed(r.command(context.WithoutCancel(ctx), r.groveAt(home, "down")...))
			return errors.Join(err, <-ended)
		})
		for ; ; time.Sleep(time.Millisecond) {
			node, err := r.dial(ctx, home)
			if err == nil {
				node.Close()
			}
			if !errors.Is(err, client.ErrNoNode) || len(ended) > 0 {
				return err
			}
		}
	}
	s.time("first start", 1, start)
	s.do(stop)
	s.time("start", 1, start)
	s.time("run -- true", tries, s.grove("run", "--", "true"))
	s.do(func() error {
		began := time.Now()
		err := s.grove("run", "--array", fmt.Sprint("1-", tasks), "--", "/bin/true")()
		s.note(taskRate, float64(tasks)/time.Since(began).Seconds())
		return err
	})
	s.time("submit", tries, s.grove("submit", "--", "sleep", "3600"))
	s.time("rm --force", tries, s.grove("rm", "--force", "last"))
	return s.figures, s.err
}
