package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A workload runs a program once for each value.
type workload struct {
	program string
	values  []string
}

func numbers(count int) (values []string) {
	for n := range count {
		values = append(values, strconv.Itoa(n+1))
	}
	return values
}

// A peer is a tool that runs workloads.
type peer struct {
	tool string
	// argv, followed by a program, runs it with each line of standard input as
	// its argument, and exits 0 only if every task did.
	argv []string
	// timesItself means that it writes the seconds that its job took to descriptor 3, which leaves out its start.
	timesItself bool
	// prepare, if set, comes before each timed run.
	prepare func(context.Context) error
	// audit, if the tool keeps records, checks those of the run that just ended.
	audit func(ctx context.Context, tasks int) error
}

// run times the peer's command from start to exit, and returns its stdout.
func (p peer) run(ctx context.Context, r *rig, w workload) (_ string, _ time.Duration, err error) {
	lines := strings.Join(w.values, "\n") + "\n"
	input, err := os.CreateTemp(r.dir, "values")
	if err != nil {
		return "", 0, err
	}
	defer func() { err = errors.Join(err, input.Close(), os.Remove(input.Name())) }()
	if _, err := input.WriteAt([]byte(lines), 0); err != nil {
		return "", 0, err
	}
	cmd := r.command(ctx, append(slices.Clone(p.argv), w.program)...)
	cmd.Stdin = input
	run := timed
	if p.timesItself {
		run = selfTimed
	}
	stdout, took, err := run(cmd)
	if err != nil {
		return "", 0, err
	}
	// The file's offset is shared, and shows at no cost that the tool took every value.
	if read, err := input.Seek(0, io.SeekCurrent); err != nil || read != int64(len(lines)) {
		return "", 0, errors.Join(err, fmt.Errorf("it read %d of the %d bytes of values", read, len(lines)))
	}
	if p.audit != nil {
		err = p.audit(ctx, len(w.values))
	}
	return stdout, took, err
}

func selfTimed(cmd *exec.Cmd) (_ string, _ time.Duration, err error) {
	clock, err := os.CreateTemp(cmd.Dir, "seconds")
	if err != nil {
		return "", 0, err
	}
	defer func() { err = errors.Join(err, clock.Close(), os.Remove(clock.Name())) }()
	cmd.ExtraFiles = []*os.File{clock}
	stdout, _, err := timed(cmd)
	if err != nil {
		return "", 0, err
	}
	seconds, err := os.ReadFile(clock.Name())
	if err != nil {
		return "", 0, err
	}
	took, err := time.ParseDuration(string(seconds) + "s")
	return stdout, took, err
}

// prove shows that the peer's settings give one task for each value, and warms it up.
func (p peer) prove(ctx context.Context, r *rig) error {
	values := numbers(64)
	stdout, _, err := p.run(ctx, r, workload{"/bin/echo", values})
	if err != nil {
		return err
	}
	got := strings.Split(strings.TrimSuffix(stdout, "\n"), "\n")
	slices.Sort(got)
	slices.Sort(values)
	if !slices.Equal(got, values) {
		return fmt.Errorf("it does not run one task for each value: echo printed %q", stdout)
	}
	return nil
}

// enter makes contenders of the peers that are installed. A run gives the figures
// that score makes of its time.
func (r *rig) enter(ctx context.Context, w workload, score func(time.Duration) []figure, peers ...peer) ([]contender, error) {
	var contenders []contender
	for _, p := range peers {
		if _, err := exec.LookPath(p.argv[0]); err != nil {
			r.notef("leaving out %s: %v", p.tool, err)
			continue
		}
		if err := p.prove(ctx, r); err != nil {
			return nil, fmt.Errorf("%s: %w", p.tool, err)
		}
		contenders = append(contenders, contender{p.tool, func(ctx context.Context) ([]figure, error) {
			if p.prepare != nil {
				if err := p.prepare(ctx); err != nil {
					return nil, err
				}
			}
			_, took, err := p.run(ctx, r, w)
			return score(took), err
		}})
	}
	return contenders, nil
}
