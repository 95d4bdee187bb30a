package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/sim/testbed"
)

// soakOptions are the flags of the soak alone.
type soakOptions struct {
	span     time.Duration
	patience time.Duration
	seed     uint64
	logs     string
}

// A soak is a long run of a grid under faults.
type soak struct {
	*rig
	soakOptions
	bed   *testbed.Bed
	start time.Time
	// sound holds a lock for each node. A fault keeps it until the node is restored.
	sound []sync.Mutex

	mu       sync.Mutex
	broken   []error
	faults   map[string]int
	tasks    tally
	families []relative
}

func newSoakCommand(shared *options) *cobra.Command {
	var o soakOptions
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Run 16 nodes under faults, and check that nothing is lost or leaks",
		Long: `Run 10,000 tasks a minute on 16 nodes, while one is killed, frozen or cut off every few seconds.
It fails if a task has no result or two, if memory, goroutines or descriptors grow, or if a file
or a process is left behind.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.span <= 0 || o.patience <= 0 {
				return errors.New("--for and --patience must be more than 0")
			}
			r, err := newRig(cmd.Context(), *shared, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			s := &soak{rig: r, soakOptions: o, faults: map[string]int{}}
			return errors.Join(s.run(cmd.Context(), cmd.OutOrStdout()), r.tidy(), os.RemoveAll(r.dir))
		},
	}
	flags := cmd.Flags()
	flags.DurationVar(&o.span, "for", 20*time.Minute, "how long jobs and faults keep coming")
	flags.DurationVar(&o.patience, "patience", time.Minute, "how long the restored grid has to finish, and again to clean up")
	flags.Uint64Var(&o.seed, "seed", 1, "picks the faults")
	flags.StringVar(&o.logs, "logs", "", "keep the nodes' logs in this `folder`")
	return cmd
}

func (s *soak) run(ctx context.Context, stdout io.Writer) (err error) {
	if s.bed, err = s.startBed(ctx, s.twoSites(2, s.siteRTT), testbed.Options{Cuttable: true, LogLevel: os.Getenv("GROVE_LOG_LEVEL")}); err != nil {
		return err
	}
	s.start, s.sound = time.Now(), make([]sync.Mutex, len(s.bed.Nodes))
	working, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var trouble, jobs sync.WaitGroup
	var uses []use
	trouble.Go(func() { s.afflict(ctx, rand.New(rand.NewPCG(s.seed, 0))) })
	trouble.Go(func() { uses = s.sample(ctx) })
	jobs.Go(func() { s.submitJobs(working, rand.New(rand.NewPCG(s.seed, 1))) })
	trouble.Wait()
	restored := time.Now()
	defer time.AfterFunc(s.patience, giveUp).Stop()
	jobs.Wait()
	finishing := time.Since(restored)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}

	s.fail(s.checkRunning())
	files := s.awaitNoStrayFiles(ctx)
	for _, n := range s.bed.Nodes {
		s.noteFamily(n)
	}
	s.fail(s.keepLogs())
	s.fail(s.tidy())
	processes := s.awaitNoStrayProcesses(ctx)

	_, err = fmt.Fprintf(stdout, "%d nodes for %v, seed %d: %d killed, %d frozen, %d cut off\n%v\n"+
		"The last job ended %.1f s after the last fault. Left behind: %d files, %d processes\n",
		len(s.bed.Nodes), s.span, s.seed, s.faults[killed], s.faults[frozen], s.faults[cutOff], s.tasks,
		finishing.Seconds(), len(files), len(processes))
	s.fail(err)
	s.fail(s.tasks.check())
	s.fail(judgeUse(stdout, uses, s.span))
	s.fail(leftBehind("files", files))
	s.fail(leftBehind("processes", processes))
	return errors.Join(s.broken...)
}

// fail notes a broken promise, if err is one. The soak goes on.
func (s *soak) fail(err error) {
	if err == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = append(s.broken, err)
	s.notef("%v: %v", time.Since(s.start).Round(time.Second), err)
}

// await reports whether the soak reached that age.
func (s *soak) await(ctx context.Context, age time.Duration) bool {
	return sleep(ctx, age-time.Since(s.start))
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// claim locks a node that has no fault now. It gives -1 only if ctx ends.
func (s *soak) claim(ctx context.Context, dice *rand.Rand) int {
	for {
		if i := dice.IntN(len(s.sound)); s.sound[i].TryLock() {
			return i
		}
		if !sleep(ctx, 10*time.Millisecond) {
			return -1
		}
	}
}

func (s *soak) checkRunning() (err error) {
	for _, n := range s.bed.Nodes {
		if n.Process() == nil {
			err = errors.Join(err, fmt.Errorf("node %s ended by itself", n.Name))
		}
	}
	return err
}

func (s *soak) keepLogs() error {
	if s.logs == "" {
		return nil
	}
	if err := os.MkdirAll(s.logs, 0o777); err != nil {
		return err
	}
	for _, n := range s.bed.Nodes {
		log, err := os.ReadFile(n.Log)
		if err == nil {
			err = os.WriteFile(filepath.Join(s.logs, n.Name+".log"), log, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
