package node

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

// fakeDisk has a reserve of 20 MiB, and room for that many bytes more.
type fakeDisk struct{ room atomic.Int64 }

func newDisk() *fakeDisk {
	d := new(fakeDisk)
	d.room.Store(500 * mebibyte)
	return d
}

func (d *fakeDisk) space(string) (free, total int64, err error) {
	return 20*mebibyte + d.room.Load(), 1000 * mebibyte, nil
}

func (p *peer) logged(words string) {
	p.t.Helper()
	eventually(p.t, "the log says "+words, func() bool { return strings.Contains(p.log.String(), words) })
}

func TestAFullOriginRefusesJobsAndLosesNoResult(t *testing.T) {
	t.Parallel()
	w, disk := newWires(), newDisk()
	a := w.up(t, Options{Settings: settings("a", 0), diskSpace: disk.space})
	disk.room.Store(mebibyte)
	large := folder{"data": noise(1, 2*mebibyte)}
	refused(t, a.Upload(a.ctx, large.catalog(t, 1), large.open), api.Refused, "a reserve of 20 MiB, so it cannot take 2.0 MiB more")
	id := a.submitWith(nil, shell(1, `printf %9000s kept`))

	disk.room.Store(-1)
	_, err := a.Submit(a.ctx, shell(1, `true`))
	refused(t, err, api.Refused, "a reserve of 20 MiB")
	b := w.up(t, Options{Settings: a.invited(api.Terms{}, settings("b", 1))})
	a.logged("cannot fetch files")
	equal(t, "outputs on the origin", countBlobs(t, a), 0)
	equal(t, "outputs on the worker", countBlobs(t, b), 1)

	disk.room.Store(mebibyte)
	results, _ := a.follow(id, api.ByIndex, api.Cursor{})
	equal(t, "output", strings.TrimSpace(string(a.stdout(id, results[0]))), "kept")
	equal(t, "try", results[0].Attempt.Try, 1)
}

func TestAFullWorkerGivesUpItsCacheAndThenTakesNoWork(t *testing.T) {
	t.Parallel()
	w, disk := newWires(), newDisk()
	a := w.up(t, Options{Settings: settings("a", 0)})
	b := w.up(t, Options{Settings: a.invited(api.Terms{}, settings("b", 1)), diskSpace: disk.space, retention: keepsNoCopy})
	f := folder{"own/1": noise(1, 2*mebibyte)}
	a.outputs(a.submitWith(f, shell(2, `true`)))
	_, err := os.Stat(b.storedPath(f["own/1"]))
	check(t, err)

	disk.room.Store(-1)
	b.logged("starting no tasks")
	eventually(t, "the cache is gone", func() bool { _, err := os.Stat(b.storedPath(f["own/1"])); return err != nil })
	id := a.submitWith(f, shell(1, `sha256sum <own/1 | cut -c1-64`))
	_, err = a.Why(a.ctx, id) // a round trip to the worker
	check(t, err)
	status, err := a.Status(a.ctx, id)
	check(t, err)
	equal(t, "state on a full disk", status.State, api.StateQueued)

	disk.room.Store(500 * mebibyte)
	equal(t, "output", a.outputs(id), []string{digest(f["own/1"])})
}

func TestATasksOutputStopsAtTheReserve(t *testing.T) {
	t.Parallel()
	disk := newDisk()
	disk.room.Store(1)
	a := launch(t, Options{Home: newHome(t), Settings: settings("a", 1), diskSpace: disk.space}).connected()
	results, last := a.follow(a.script(1, `head -c 100000 /dev/zero`), api.ByIndex, api.Cursor{})
	if last.Failed != 1 || !strings.Contains(results[0].Reason, "a reserve of 20 MiB") {
		t.Errorf("got %+v", results[0].Exit)
	}
}
