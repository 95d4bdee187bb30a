//go:build linux

package runner

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/runner/cell"
)

const ballast = 32 << 20

// behave is a task that does one thing after another, each until a file with its
// name appears in dir. It rests most of the time, as if it had a part of a core.
func behave(dir string, phases []string) error {
	held := make([]byte, ballast)
	for i := 0; i < len(held); i += 1024 {
		held[i] = 1
	}
	for _, phase := range phases {
		work, err := prepare(phase, held[:64<<10])
		for err == nil {
			for began := time.Now(); err == nil && time.Since(began) < 10*time.Millisecond; {
				err = work()
			}
			if _, missing := os.Stat(dir + "/" + phase); missing == nil {
				break
			}
			time.Sleep(20 * time.Millisecond)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func prepare(phase string, block []byte) (work func() error, err error) {
	switch phase {
	case "compute":
		return func() error { slices.Reverse(block); return nil }, nil
	case "write":
		f, err := os.Create("file")
		return func() error { _, err := f.WriteAt(block, 0); return err }, err
	case "talk":
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		near, err := net.Dial("tcp", l.Addr().String())
		if err != nil {
			return nil, err
		}
		far, err := l.Accept()
		return func() error {
			_, sendErr := near.Write(block[:4096])
			_, err := io.ReadFull(far, block[:4096])
			return errors.Join(sendErr, err)
		}, err
	}
	return func() error { time.Sleep(50 * time.Millisecond); return nil }, nil
}

// watcher keeps what Behaved is given.
type watcher struct {
	mu      sync.Mutex
	samples []profile.Sample
}

func (w *watcher) attach(cfg *Config) {
	cfg.Behaved = func(_ int, s profile.Sample) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.samples = append(w.samples, s)
	}
}

func (w *watcher) summary() profile.Summary {
	w.mu.Lock()
	defer w.mu.Unlock()
	var p profile.Profile
	for _, s := range w.samples {
		p.Observe(s)
	}
	return p.Summary()
}

func (w *watcher) shows(label profile.Label) bool {
	return slices.ContainsFunc(w.summary().States, func(s profile.State) bool { return s.Label == label })
}

func TestRealProgramsGetTheirLabels(t *testing.T) {
	labels := map[string]profile.Label{"compute": profile.Compute, "write": profile.IO, "talk": profile.Communication, "sleep": profile.Waiting}
	for _, way := range confinements[:2] {
		for _, phases := range [][]string{{"compute", "write"}, {"talk"}, {"sleep"}} {
			if phases[0] == "talk" && way.mode != cell.Namespaced {
				continue // it has no network
			}
			t.Run(way.name+"/"+phases[0], func(t *testing.T) {
				t.Parallel()
				var w watcher
				dir := openDir(t)
				n := newNode(t, way, w.attach)
				// The work is done by a child of the task's first process.
				n.start(n.script(own, `"$@"; exit $?`, append([]string{probeBinary, probeFlag, "behave", dir}, phases...)...), 7, 8)
				if ran := n.next(); len(ran.Unstarted) != 1 {
					t.Fatalf("want the second task back, got %+v", ran)
				}
				allowed := []profile.Label{profile.Waiting} // as any task may on a loaded machine
				for _, phase := range phases {
					allowed = append(allowed, labels[phase])
					eventually(t, "a sample shows "+phase, func() bool { return w.shows(labels[phase]) && w.summary().PeakMemory >= ballast })
					writeFile(t, dir+"/"+phase, "", 0o644)
				}
				if exit := n.ended(); exit.Code != 0 {
					t.Fatal(describeExit(exit))
				}
				// Samples come before the report, so none is being added.
				t.Logf("%v: %+v", w.summary(), w.samples)
				for _, state := range w.summary().States {
					if !slices.Contains(allowed, state.Label) || w.samples[0].Task != 7 {
						t.Errorf("got a state of %v in task %d", state.Label, w.samples[0].Task)
					}
				}
			})
		}
	}
}

func TestShortTasksAreNotSampled(t *testing.T) {
	var w watcher
	n := newNode(t, confinements[0], w.attach)
	m := n.command(own, "/bin/true")
	n.succeed(m)
	began := time.Now()
	if n.succeed(m); time.Since(began) < firstLook && len(w.summary().States) > 0 {
		t.Errorf("got %+v", w.samples)
	}
}

func TestASampleIsTheDifferenceOfTwoReadings(t *testing.T) {
	before := cell.Usage{User: time.Second, Moved: 1000, Stored: 500, Network: 100}
	for _, c := range []struct {
		name  string
		after cell.Usage
		want  profile.Sample
	}{
		{"sockets are not files", cell.Usage{User: 3 * time.Second, Moved: 1900, Stored: 500, Network: 500, Memory: 9},
			profile.Sample{CPU: 2 * time.Second, File: 100, Network: 400, Memory: 9}},
		{"a mapped file", cell.Usage{User: time.Second, Moved: 1000, Stored: 800, Network: 100, OnDisk: true}, profile.Sample{File: 300, OnDisk: true}},
		{"an orphan ended", cell.Usage{Network: 100}, profile.Sample{}},
	} {
		if got := between(before, c.after, 0); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
