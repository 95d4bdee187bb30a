package node

import (
	"errors"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

// keepers returns how many each of the node's jobs should have.
func (n *node) keepers() int {
	if n.network == nil {
		return 0
	}
	return core.Keepers
}

// resumable leaves out the copies of other nodes' jobs, if the node may no longer keep any.
func (n *node) resumable(jobs []*core.Stored) []*core.Stored {
	if n.identity.InGrid() && n.identity.Role() >= overlay.RoleMember && n.shutOut() == nil {
		return jobs
	}
	return slices.DeleteFunc(jobs, func(s *core.Stored) bool { return n.outbox.keepsCopy(s.Manifest.ID) })
}

// followCopies carries out the effects of a step that rely on its writes being queued.
func (n *node) followCopies(fx *core.Effects) {
	for _, w := range fx.Writes {
		if drop, ok := w.(core.DropJob); ok {
			n.workers.Go(func() {
				if err := n.removeFiles(drop.Job); err != nil && n.life.Err() == nil {
					n.Log.Warn("cannot remove a job's files; the next start tries again", "job", drop.Job, "error", err)
				}
			})
		}
	}
	for _, l := range fx.Lookups {
		n.workers.Go(func() { n.lookUp(l) })
	}
	n.reportSafety()
}

// lookUp answers once the ledger can be written and read. An empty answer would say
// that the job, or its results, are not there.
func (n *node) lookUp(l core.Lookup) {
	for pause := time.Second; ; pause = min(2*pause, time.Hour) {
		found, err := core.Found{Ticket: l.Ticket}, n.ledger.Sync(n.life)
		if err == nil && l.Tasks.Empty() {
			found.Stored, err = n.ledger.Stored(l.Job)
		} else if err == nil {
			found.Results, err = n.ledger.Results(l.Job, l.Tasks)
		}
		if errors.As(err, new(*ledger.UnknownJobError)) {
			found, err = core.Found{Ticket: l.Ticket}, nil
		}
		if err == nil {
			n.post(found)
			return
		}
		if !n.pause(pause) {
			return
		}
		n.Log.Warn("cannot read a job for its other copies", "job", l.Job, "error", err)
	}
}

// keepInputs brings all of a kept job's inputs here, to stay until its copy is dropped.
func (n *node) keepInputs(f core.Fetch) (copied int64, err error) {
	if err := n.content.MakeRoom(0); err != nil {
		return 0, err
	}
	g, root := n.gather(n.life, f.Job, f.From), f.Job.Inputs.Parts[0].Hash
	defer g.hold.Release()
	if err := g.obtain([]catalog.Content{{Hash: root, Size: unknownSize}}); err != nil {
		return g.copied, err
	}
	files, err := readCatalog(n.content, root, f.Job.Total())
	if err == nil {
		err = g.obtain(files.All())
	}
	if err != nil {
		return g.copied, err
	}
	n.keeping.Lock()
	defer n.keeping.Unlock()
	if !n.outbox.keepsCopy(f.Job.ID) {
		return g.copied, errors.New("the job's copy was dropped meanwhile")
	}
	return g.copied, n.keepFiles(f.Job.ID, files)
}

// removeFiles deletes the inputs and blobs of a job whose DropJob is queued, once that is on disk.
func (n *node) removeFiles(id job.ID) error {
	if err := n.ledger.Sync(n.life); err != nil {
		return err
	}
	n.keeping.Lock()
	defer n.keeping.Unlock()
	if n.outbox.keepsCopy(id) { // it has been chosen as a keeper again
		return nil
	}
	n.arrivals.stop(id)
	var over []*stock
	err := n.do(n.life, func() {
		over = n.stocks.remove(func(other job.ID) bool { return other == id && n.core.Manifest(id) == nil })
	})
	for _, s := range over {
		s.release()
	}
	n.content.Keep(keepName(id)).Release()
	if errors.Is(err, errStopping) {
		err = nil
	}
	return errors.Join(err, n.outbox.removeJob(id))
}
