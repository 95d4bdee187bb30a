package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Disk is a host's ledger. It keeps what a restart needs, and no output.
type Disk struct {
	jobs    map[job.ID]*diskJob
	order   []job.ID
	parcels []diskParcel
	flushed time.Duration // every parcel from before this is on disk
	peers   []overlay.Contact
	place   overlay.Path
}

// writeBehind is how long the ledger waits before it writes a parcel.
const writeBehind = 500 * time.Millisecond

type diskParcel struct {
	core.Parcel
	put time.Duration
}

// crash loses the parcels that had yet to be written.
func (d *Disk) crash(now time.Duration) {
	d.flushed = max(d.flushed, now-writeBehind)
	d.parcels = slices.DeleteFunc(d.parcels, func(p diskParcel) bool { return p.put > d.flushed })
	d.flushed = now
}

type diskJob struct {
	manifest  *job.Manifest
	state     core.State
	succeeded job.Set
	failed    map[job.Index]uint32
	tries     map[job.Index]core.Tries
}

func (d *Disk) apply(h *Host, writes []core.Write) {
	for _, w := range writes {
		switch w := w.(type) {
		case core.PutJob:
			if j := d.jobs[w.Manifest.ID]; j != nil {
				j.manifest = w.Manifest
				continue
			}
			if d.jobs == nil {
				d.jobs = map[job.ID]*diskJob{}
			}
			d.jobs[w.Manifest.ID] = &diskJob{manifest: w.Manifest, failed: map[job.Index]uint32{}, tries: map[job.Index]core.Tries{}}
			d.order = append(d.order, w.Manifest.ID)
		case core.PutState:
			d.jobs[w.Job].state = w.State
		case core.PutResults:
			for i := range w.Results {
				d.jobs[w.Job].record(h, &w.Results[i])
			}
		case core.Reopen:
			for i := range w.Tasks.All() {
				delete(d.jobs[w.Job].failed, i)
			}
		case core.PutTries:
			for _, t := range w.Tries {
				d.jobs[w.Job].tries[t.Index] = t
			}
		case core.PutParcel:
			d.parcels = append(d.parcels, diskParcel{w.Parcel, h.grid.now})
		case core.DropParcel:
			d.parcels = slices.DeleteFunc(d.parcels, func(p diskParcel) bool { return p.Batch.ID == w.Parcel.Batch.ID })
		case core.PutPeers:
			d.peers = w.Peers
		case core.PutPlace:
			d.place = w.Path
		}
	}
}

func (j *diskJob) record(h *Host, r *job.Result) {
	if _, failed := j.failed[r.Index]; failed || j.succeeded.Has(r.Index) {
		panic(fmt.Sprintf("seed %d: task %d of job %s got a second result", h.grid.seed, r.Index, j.manifest.ID))
	}
	if delete(j.tries, r.Index); r.Outcome == job.Succeeded {
		j.succeeded.Insert(r.Index)
	} else {
		j.failed[r.Index] = r.Attempt.Try
	}
	if h.grid.Observer.Recorded != nil {
		h.grid.Observer.Recorded(h, j.manifest, r)
	}
}

// Done reports whether the disk has a job as ended.
func (d *Disk) Done(id job.ID) bool { return d.jobs[id] != nil && d.jobs[id].state.Done }

// Parcels returns how many batches of results wait for their origin.
func (d *Disk) Parcels() int { return len(d.parcels) }

// Job returns a stored job, or nil.
func (d *Disk) Job(id job.ID) *core.Stored {
	j := d.jobs[id]
	if j == nil {
		return nil
	}
	s := &core.Stored{Manifest: j.manifest, State: j.state, Succeeded: j.succeeded.Clone()}
	for _, i := range slices.Sorted(maps.Keys(j.failed)) {
		s.Failed = append(s.Failed, core.Task{Index: i, Try: j.failed[i]})
	}
	for _, i := range slices.Sorted(maps.Keys(j.tries)) {
		s.Tries = append(s.Tries, j.tries[i])
	}
	return s
}

func (d *Disk) memory() core.Memory {
	mem := core.Memory{Peers: d.peers, Place: d.place}
	for _, p := range d.parcels {
		mem.Parcels = append(mem.Parcels, p.Parcel)
	}
	for _, id := range d.order {
		if !d.Done(id) {
			mem.Jobs = append(mem.Jobs, d.Job(id))
		}
	}
	return mem
}
