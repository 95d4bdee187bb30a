package node

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

// sharing gives an origin without slots a worker that keeps no copies, and submits a script that runs in its writable share.
func sharing(t *testing.T, share, script string) (origin *peer, id string) {
	origin = up(t, newHome(t), settings("origin", 0))
	offer := origin.invited(api.Terms{}, settings("worker", 1))
	offer.SharesRW = []string{share}
	needConfinement(launch(t, Options{Home: newHome(t), Settings: offer, retention: keepsNoCopy}).connected())
	origin.sees(2)
	spec := shell(1, fmt.Sprintf("cd '%s' && %s", share, script))
	spec.Needs.Paths = []string{share}
	submitted, err := origin.Submit(origin.ctx, spec)
	check(t, err)
	return origin, string(submitted)
}

func openShare(t *testing.T) string {
	share := t.TempDir()
	check(t, os.Chmod(share, 0o777))
	return share
}

func TestAWorkerWithoutItsOriginStopsWritingToAShare(t *testing.T) {
	t.Parallel()
	share := openShare(t)
	pipe := filepath.Join(share, "pipe")
	origin, _ := sharing(t, share, `mkfifo -m 666 pipe && exec sleep 600 >pipe`)
	eventually(t, "the task starts", func() bool { _, err := os.Stat(pipe); return err == nil })
	reader := exec.CommandContext(origin.ctx, "cat", pipe)
	check(t, reader.Start())
	origin.stop()
	check(t, reader.Wait()) // the pipe ends with the task
}

func TestAWorkerInTouchGoesOnWritingToAShare(t *testing.T) {
	t.Parallel()
	share := openShare(t)
	origin, id := sharing(t, share, `echo began >>log && sleep 10`)
	_, last := origin.follow(id, api.ByIndex, api.Cursor{})
	equal(t, "succeeded", last.Succeeded, 1)
	log, err := os.ReadFile(filepath.Join(share, "log"))
	check(t, err)
	equal(t, "attempts", string(log), "began\n")
}
