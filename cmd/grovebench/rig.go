package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// A rig is what every tool runs in.
type rig struct {
	options
	dir   string
	env   []string // small, since its size shows in the cost of each exec
	notes io.Writer
	stops []func() error
}

func newRig(ctx context.Context, o options, notes io.Writer) (*rig, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the benchmarks run native tasks, which need Linux")
	}
	dir, err := os.MkdirTemp("", "grovebench")
	if err != nil {
		return nil, err
	}
	r := &rig{options: o, dir: dir, notes: notes}
	// GNU parallel starts a shell for each task, and is fastest with the plainest.
	r.env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "TMPDIR=" + dir, "PARALLEL_SHELL=/bin/sh"}
	if err := r.findGrove(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return r, nil
}

func (r *rig) findGrove(ctx context.Context) (err error) {
	if r.grove != "" {
		if r.grove, err = exec.LookPath(r.grove); err != nil {
			return fmt.Errorf("--grove: %w", err)
		}
		r.grove, err = filepath.Abs(r.grove)
		return err
	}
	r.notef("building grove")
	r.grove = filepath.Join(r.dir, "grove")
	build := exec.CommandContext(ctx, "go", "build", "-o", r.grove, "github.com/grovegrid/grove/cmd/grove")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build grove; run this in a checkout, or give --grove: %w\n%s", err, out)
	}
	return nil
}

func (r *rig) notef(format string, args ...any) { _, _ = fmt.Fprintf(r.notes, format+"\n", args...) }

// size returns a benchmark's full size, or the one for --quick.
func (r *rig) size(full, quick int) int {
	if r.quick {
		return quick
	}
	return full
}

// later has something stopped when the current benchmark ends.
func (r *rig) later(stop func() error) { r.stops = append(r.stops, stop) }

func (r *rig) tidy() (err error) {
	for _, stop := range slices.Backward(r.stops) {
		err = errors.Join(err, stop())
	}
	r.stops = nil
	return err
}

func (r *rig) command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = r.dir, slices.Clone(r.env)
	cmd.WaitDelay = time.Second // a killed tool's children may hold its pipes
	return cmd
}

// timed runs a command that must succeed, and returns its stdout.
func timed(cmd *exec.Cmd) (string, time.Duration, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return "", 0, fmt.Errorf("%s: %w\n%.2000s", cmd, err, &stderr)
	}
	return stdout.String(), time.Since(start), nil
}
