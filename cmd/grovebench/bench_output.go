package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/grovegrid/grove/sim/testbed"
)

var (
	outputBenchmark      = benchmark{"output", "100 MB of stdout or in a file, through run, logs and get, against the shell", largeOutput(100)}
	muchOutputBenchmark  = benchmark{"much-output", "the same with 1 GB", largeOutput(1000)}
	smallOutputBenchmark = benchmark{"small-output", "10,000 small files from a task, through run and get, against the shell", smallOutput(10_000)}
	manyOutputBenchmark  = benchmark{"many-output", "the same with 100,000", smallOutput(100_000)}
)

const largestCommand metric = "largest command's peak RSS (MB)"

// A yield is one way for tasks to make output, which is then asked for again.
type yield struct {
	name, script string
	tasks        int
	bytes        int64
	files        bool // in the folder out, and not on stdout
}

// printNoise is a script that repeats its input, the file noise of 1 MB.
func printNoise(megabytes int) string {
	return fmt.Sprintf("yes noise | head -n %d | xargs cat", megabytes)
}

func largeOutput(full int) func(context.Context, *rig) (plan, error) {
	return func(_ context.Context, r *rig) (plan, error) {
		megabytes := r.size(full, 1)
		size := int64(megabytes) * 1e6
		return planYields(r, fmt.Sprintf("%d MB of noise", megabytes),
			yield{"one stdout", printNoise(megabytes), 1, size, false},
			yield{"stdouts of 1 MB", "printf %04d {}; tail -c +5 noise", megabytes, size, false},
			yield{"one file", "mkdir out; " + printNoise(megabytes) + " > out/all", 1, size, true}), nil
	}
}

func smallOutput(full int) func(context.Context, *rig) (plan, error) {
	return func(_ context.Context, r *rig) (plan, error) {
		const each = 4000
		files := r.size(full, 250)
		script := fmt.Sprintf("mkdir out; %s | split -a 4 -b %d - out/", printNoise(files*each/1e6), each)
		return planYields(r, fmt.Sprintf("%d files of noise", files), yield{"files of 4 kB", script, 1, int64(files) * each, true}), nil
	}
}

func planYields(r *rig, what string, yields ...yield) plan {
	onGrid := func(text string) func(context.Context) ([]figure, error) {
		return func(ctx context.Context) ([]figure, error) { return yieldWithGrove(ctx, r, text, yields) }
	}
	return plan{
		title: what + ", from tasks on one slot to a folder",
		contenders: []contender{
			{"grove", onGrid(fmt.Sprintf(oneClusterText, 1))}, {"grove, from a worker", onGrid(originAndWorker)},
			{"shell", func(ctx context.Context) ([]figure, error) { return yieldWithShell(ctx, r, yields) }},
		},
		baseline: "shell",
		runs:     3,
	}
}

func yieldWithShell(ctx context.Context, r *rig, yields []yield) (figures []figure, _ error) {
	for _, y := range yields {
		first, again := y.script, "cat ../stdout"
		if y.tasks > 1 {
			first = fmt.Sprintf("for task in $(seq %d); do %s; done", y.tasks, strings.ReplaceAll(y.script, "{}", "$task"))
		}
		if y.files {
			again = "cp -r ../out ."
		}
		times, _, err := y.take(ctx, r, []string{"sh", "-c", first}, []string{"sh", "-c", again})
		if err != nil {
			return nil, err
		}
		figures = append(figures, times...)
	}
	return figures, nil
}

func yieldWithGrove(ctx context.Context, r *rig, grid string, yields []yield) (figures []figure, err error) {
	bed, err := r.startBed(ctx, grid, testbed.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, bed.Close()) }()
	home, command := bed.Nodes[0].Home.Dir, figure{metric: largestCommand}
	for _, y := range yields {
		first, again := r.groveAt(home, "run", "--shell", "-i", "noise", "--array", fmt.Sprint("1-", y.tasks)), r.groveAt(home, "logs", "last")
		if y.files {
			first, again = append(first, "-o", "out"), r.groveAt(home, "get", "last", ".")
		}
		times, peak, err := y.take(ctx, r, append(first, "--", y.script), again)
		if err != nil {
			return nil, err
		}
		figures, command.value = append(figures, times...), max(command.value, float64(peak)/1e6)
	}
	node, err := largestPeak(bed)
	return append(figures, command, node), err
}

// take times the command that makes the output, and then the one that copies it, in a folder
// below the first one's. It also returns the higher of their peaks of memory.
func (y yield) take(ctx context.Context, r *rig, first, again []string) (figures []figure, peak int64, err error) {
	dir, err := os.MkdirTemp(r.dir, "output")
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	noise := make([]byte, 1e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if err := os.WriteFile(filepath.Join(dir, "noise"), noise, 0o644); err != nil {
		return nil, 0, err
	}
	for _, step := range []struct {
		name, dir string
		argv      []string
	}{{"made", dir, first}, {"again", filepath.Join(dir, "again"), again}} {
		if err := os.MkdirAll(step.dir, 0o755); err != nil {
			return nil, 0, err
		}
		stdout, err := os.Create(filepath.Join(step.dir, "stdout"))
		if err != nil {
			return nil, 0, err
		}
		var stderr bytes.Buffer
		cmd, start := r.command(ctx, step.argv...), time.Now()
		cmd.Dir, cmd.Stdout, cmd.Stderr = step.dir, stdout, &stderr
		if err := errors.Join(cmd.Run(), stdout.Close()); err != nil {
			return nil, 0, fmt.Errorf("%s: %w\n%.2000s", cmd, err, &stderr)
		}
		figures = append(figures, figure{metric(y.name + ", " + step.name + " (s)"), time.Since(start).Seconds()})
		peak = max(peak, endedPeak(cmd.ProcessState))
		if got, err := outputBytes(step.dir); err != nil || got != y.bytes {
			return nil, 0, errors.Join(err, fmt.Errorf("%s gave %d bytes, of %d", cmd, got, y.bytes))
		}
	}
	return figures, peak, nil
}

func outputBytes(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == filepath.Join(dir, "noise") {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}
