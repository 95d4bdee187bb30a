//go:build linux

package runner

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// hide holds too much in files that no folder lists.
func hide(where string) error {
	chunk := make([]byte, 1<<20)
	for range map[string]int{"deleted": 2, "memfd": 48}[where] {
		fd, err := unix.MemfdCreate("hidden", 0)
		if where == "deleted" {
			fd, err = unix.Open(".", unix.O_TMPFILE|unix.O_WRONLY, 0o600)
		}
		if err == nil {
			_, err = unix.Write(fd, chunk)
		}
		if err != nil {
			return err
		}
	}
	time.Sleep(patience)
	return nil
}

func smallOffer(cfg *Config) {
	cfg.CPUs, cfg.GuestMemory, cfg.GuestDisk, cfg.MaxProcesses = 4, 4*40<<20, 4<<20, 30
}

func TestAGuestThatPassesALimitIsEnded(t *testing.T) {
	const (
		processes = "limit of 30 processes"
		memory    = "memory limit of 40 MiB"
		disk      = "disk limit of 1.0 MiB"
	)
	eachWay(t, func(t *testing.T, n *node) {
		tr := newTree()
		attempts := map[string]string{
			`for i in $(seq 40); do (setsid sleep $2 &); done; sleep $2`: processes,
			`"$1" -probe hold 48 1m`:   memory,
			`"$1" -probe hide memfd`:   memory,
			`"$1" -probe hide deleted`: disk,
			`for d in . ~ $TMPDIR; do head -c 400K /dev/zero > $d/x; done; sleep $2`: disk,
			`cd; mkdir d; exec > d/x; chmod 0 d .; head -c 2M /dev/zero; sleep $2`:   disk,
			`cd; touch $(seq 300); sleep $2`:                                         disk,
			`head -c 2M /dev/zero > x`:                                               disk,
			`exec fallocate -l 30M ~/x`:                                              disk,
			`head -c 30M /dev/zero > ~/x && sleep $2`:                                disk,
		}
		if n.cells.mode == cell.Namespaced {
			attempts[`head -c 2M /dev/zero > /dev/shm/x; sleep $2`] = disk
		}
		for script, limit := range attempts {
			want := job.OverLimit
			if limit == memory {
				want = job.OutOfMemory
			}
			if exit := n.run(n.script(guest, script, probeBinary, string(tr))); exit.Outcome != want || !strings.Contains(exit.Reason, limit) {
				t.Errorf("%s: %s", script, describeExit(exit))
			}
			tr.checkGone(t)
			n.succeed(n.script(guest, `test -z "$(ls -A ~)$(ls -A)"`))
		}
	}, smallOffer, shareProbe)
}

func TestWhatDoesNotCountAgainstAGuest(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		const greedy = `head -c 1500K /dev/zero > ~/x; "$1" -probe hold 48 50ms`
		n.succeed(n.script(own, greedy, probeBinary))
		wide := n.script(guest, greedy, probeBinary)
		wide.Needs.CPUs = 2
		n.succeed(wide)
		declared := n.probe(guest, "hold", "48", "50ms")
		declared.Needs.Memory = 80 << 20
		n.succeed(declared)
		n.succeed(n.script(guest, `cd; head -c 600K /dev/zero > x; ln x y; ln -s /usr l; truncate -s 10M sparse; sleep 0.05`))
	}, smallOffer, shareProbe)
}

func TestTheKernelBoundsAGuestBetweenLooks(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		n.succeed(n.script(guest, `test "$(bash -c 'ulimit -Hu')" -gt 30 && test "$(bash -c 'ulimit -Hf')" = 20480`))
		n.fail(n.script(guest, `bash -c 'ulimit -u unlimited || ulimit -f unlimited'`))
	}, smallOffer)
}

func TestInputsOverTheDiskLimitCountAgainstTheNode(t *testing.T) {
	n := newNode(t, confinements[0], smallOffer, func(cfg *Config) {
		cfg.Inputs = func(*job.Manifest, job.Index) ([]Input, error) {
			var in Input
			in.Path, in.Size = "big", 2<<20
			return []Input{in}, nil
		}
	})
	m := n.script(guest, "true")
	m.Inputs.Parts = make([]job.Part, 1)
	if exit := n.run(m); exit.Outcome != job.NotStarted || !strings.Contains(exit.Reason, "disk limit") {
		t.Error(describeExit(exit))
	}
}
