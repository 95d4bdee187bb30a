package node

import (
	"context"
	"iter"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// reuseWindow is how long a delivered blob stays while its job still runs
	// here. Tasks that print the same share one blob, and the runner stores it a
	// moment before it reports them.
	reuseWindow = 10 * time.Second
	// parcelWindow is how long a reported blob waits for a parcel. The core makes
	// none for a task that was revoked meanwhile.
	parcelWindow = time.Minute
)

// outbox tracks the blobs that this node keeps for other origins: who may fetch
// each, and when it can go. Of the node's own jobs, only superseded checkpoints enter it.
type outbox struct {
	self  overlay.ID
	blobs *blob.Store
	log   hclog.Logger
	wake  chan struct{}

	// disk makes a removal and a check for the same file take turns. The control
	// loop takes only mu, which is never held during I/O.
	disk   sync.Mutex
	mu     sync.Mutex
	kept   map[blobKey]*keptBlob
	spare  map[blobKey]*keptBlob // those of kept that no parcel names
	slots  map[int]*slotWork     // that run another origin's job, or one with checkpoints
	held   map[blobKey]int       // by fetches and slots
	copies map[job.ID]bool       // jobs whose blobs stay, because the ledger's copy may name them
}

type blobKey struct {
	job  job.ID
	hash job.Hash
}

type keptBlob struct {
	parcels  map[job.BatchID]bool
	awaited  int // reports that no parcel has followed yet
	reported time.Time
	size     int64
	suspect  bool // a superseded checkpoint, which the ledger may name elsewhere
	// A kept job's blob goes only if it may be a checkpoint, the ledger has cleared it, and no result has named it since.
	checkpoint, cleared, named bool
}

type slotWork struct {
	job  job.ID
	left int
	own  bool
}

func newOutbox(self overlay.ID, blobs *blob.Store, log hclog.Logger) *outbox {
	return &outbox{
		self: self, blobs: blobs, log: log, wake: make(chan struct{}, 1), copies: map[job.ID]bool{},
		kept: map[blobKey]*keptBlob{}, spare: map[blobKey]*keptBlob{}, slots: map[int]*slotWork{}, held: map[blobKey]int{},
	}
}

// openBlobs opens the store, and clears it of what neither a job nor a parcel needs.
func (n *node) openBlobs(parcels []core.Parcel) (err error) {
	if n.blobs, err = blob.Open(filepath.Join(n.Home.Dir, "blobs")); err != nil {
		return err
	}
	n.blobs.Room = n.content.MakeRoom
	n.outbox = newOutbox(n.self.ID, n.blobs, n.Log)
	needed := map[job.ID]bool{}
	for _, parcel := range parcels {
		n.outbox.put(parcel)
		needed[parcel.Batch.Job] = true
	}
	for _, s := range n.ledger.Entries() {
		if needed[s.ID] = true; s.Copy {
			n.outbox.copies[s.ID] = true
		}
	}
	stored, err := n.blobs.Jobs()
	if err != nil {
		return err
	}
	for _, id := range stored {
		if needed[id] {
			continue
		}
		if err := n.blobs.RemoveJob(id); err != nil {
			return err
		}
	}
	return nil
}

func blobsOf(id job.ID, exit *job.Exit) iter.Seq[blobKey] {
	return func(yield func(blobKey) bool) {
		for _, o := range exit.Outputs() {
			if o.Hash != nil && !yield(blobKey{id, *o.Hash}) {
				return
			}
		}
	}
}

// apply follows the parcels and starts of one step.
func (o *outbox) apply(fx *core.Effects) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, w := range fx.Writes {
		switch w := w.(type) {
		case core.PutParcel:
			o.put(w.Parcel)
		case core.DropParcel:
			o.drop(w.Parcel.Batch)
		case core.PutJob:
			if w.Manifest.Origin.ID != o.self {
				o.copies[w.Manifest.ID] = true
			}
		case core.PutResults:
			o.name(w)
		case core.DropJob:
			delete(o.copies, w.Job)
		}
	}
	for _, start := range fx.Starts {
		if own := start.Job.Origin.ID == o.self; !own || start.Job.Checkpoint != "" {
			o.slots[start.Slot] = &slotWork{start.Job.ID, len(start.Tasks), own}
		}
	}
}

func (o *outbox) keep(key blobKey) *keptBlob {
	if o.kept[key] == nil {
		o.kept[key] = &keptBlob{parcels: map[job.BatchID]bool{}}
	}
	return o.kept[key]
}

func (o *outbox) put(p core.Parcel) {
	if p.Origin.ID == o.self {
		return
	}
	for k := range p.Batch.Results {
		for _, output := range p.Batch.Results[k].Outputs() {
			if output.Hash == nil {
				continue
			}
			key := blobKey{p.Batch.Job, *output.Hash}
			b := o.keep(key)
			b.size, b.checkpoint = int64(output.Size), b.checkpoint || p.Batch.Results[k].Outcome == job.Evicted
			b.parcels[p.Batch.ID], b.awaited = true, max(b.awaited-1, 0)
			delete(o.spare, key)
		}
	}
}

func (o *outbox) drop(batch *job.Batch) {
	for k := range batch.Results {
		for key := range blobsOf(batch.Job, &batch.Results[k].Exit) {
			if b := o.kept[key]; b != nil {
				delete(b.parcels, batch.ID)
				o.review(key, b)
			}
		}
	}
}

// review hands a blob that no parcel names to tidy.
func (o *outbox) review(key blobKey, b *keptBlob) {
	if len(b.parcels) > 0 {
		return
	}
	o.spare[key] = b
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// ran holds on to the blobs of a slot's report until a parcel names them. A task
// whose blob was removed under it is reported lost, so that it runs again.
func (o *outbox) ran(ran core.Ran) core.Ran {
	var named []*core.Ended
	o.mu.Lock()
	work := o.slots[ran.Slot]
	if work == nil {
		o.mu.Unlock()
		return ran
	}
	for k := range ran.Ended {
		for key := range blobsOf(work.job, &ran.Ended[k].Exit) {
			if named = append(named, &ran.Ended[k]); work.own {
				o.leaveAlone(key)
				continue
			}
			b := o.keep(key)
			b.awaited, b.reported = b.awaited+1, time.Now()
			o.review(key, b)
		}
	}
	if work.left -= len(ran.Ended) + len(ran.Unstarted); work.left <= 0 {
		delete(o.slots, ran.Slot)
	}
	o.mu.Unlock()

	for _, ended := range named {
		for key := range blobsOf(work.job, &ended.Exit) {
			if !o.has(key) {
				ended.Exit = job.Exit{Outcome: job.Lost, Reason: "its output was removed before it was delivered"}
			}
		}
	}
	return ran
}

// has reports whether a blob is on disk, and not about to be removed.
func (o *outbox) has(key blobKey) bool {
	o.disk.Lock()
	defer o.disk.Unlock()
	return o.blobs.Has(key.job, key.hash)
}

// owes reports whether a parcel names the blob.
func (o *outbox) owes(key blobKey) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.kept[key] != nil && len(o.kept[key].parcels) > 0
}

// keepsCopy reports whether the ledger has a copy of another origin's job, after every write so far.
func (o *outbox) keepsCopy(id job.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.copies[id]
}

// removeJob removes the blobs of a job that the ledger no longer has, except those
// that its tasks on this node have yet to deliver, or may be about to report.
func (o *outbox) removeJob(id job.ID) error {
	o.disk.Lock()
	defer o.disk.Unlock()
	hashes, err := o.blobs.Hashes(id)
	if err != nil {
		return err
	}
	o.mu.Lock()
	needed := o.copies[id]
	for _, work := range o.slots {
		needed = needed || work.job == id
	}
	for _, hash := range hashes {
		needed = needed || o.kept[blobKey{id, hash}] != nil
	}
	for _, hash := range hashes {
		if key := (blobKey{id, hash}); needed && o.kept[key] == nil {
			o.keep(key).reported = time.Now()
			o.review(key, o.kept[key])
		}
	}
	o.mu.Unlock()
	if needed {
		return nil
	}
	return o.blobs.RemoveJob(id)
}

// undelivered returns the bytes that parcels name.
func (o *outbox) undelivered() (size int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, b := range o.kept {
		if len(b.parcels) > 0 {
			size += b.size
		}
	}
	return size
}

// tidy removes spare blobs until ctx ends.
func (o *outbox) tidy(ctx context.Context) {
	for {
		var again <-chan time.Time
		if o.sweep(time.Now()) {
			again = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return
		case <-o.wake:
		case <-again:
		}
	}
}

// sweep removes the blobs that can go, and reports whether others must wait.
func (o *outbox) sweep(now time.Time) (waiting bool) {
	var due []blobKey
	o.mu.Lock()
	for key := range o.spare {
		if o.expired(key, now) {
			due = append(due, key)
		}
	}
	waiting = len(due) < len(o.spare)
	o.mu.Unlock()

	for _, key := range due {
		o.disk.Lock()
		if expired, needless := o.forget(key, now); !expired {
			waiting = true
		} else if needless {
			if err := o.blobs.Remove(key.job, key.hash); err != nil {
				o.log.Warn("cannot remove delivered output", "job", key.job, "error", err)
			}
		}
		o.disk.Unlock()
	}
	return waiting
}

// forget stops following a blob that has expired, and reports whether its file can go.
func (o *outbox) forget(key blobKey, now time.Time) (expired, needless bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.expired(key, now) {
		return false, false
	}
	b := o.kept[key]
	doubtful := b.checkpoint && !b.named
	if o.copies[key.job] && doubtful && !b.cleared {
		b.suspect = true
		return false, false
	}
	o.leaveAlone(key)
	return true, doubtful || !o.copies[key.job]
}

func (o *outbox) leaveAlone(key blobKey) {
	delete(o.spare, key)
	delete(o.kept, key)
}

func (o *outbox) expired(key blobKey, now time.Time) bool {
	b := o.spare[key]
	if b == nil || b.suspect || o.held[key] > 0 || (b.awaited > 0 && now.Sub(b.reported) < parcelWindow) {
		return false
	}
	for _, work := range o.slots {
		if work.job == key.job && now.Sub(b.reported) < reuseWindow {
			return false
		}
	}
	return true
}
