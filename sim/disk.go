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

// Disk is a host's ledger. It keeps what a restart needs, and results only if the host has keepers.
type Disk struct {
	jobs      map[job.ID]*diskJob
	order     []job.ID
	parcels   []diskParcel
	flushed   time.Duration // every parcel from before this is on disk
	peers     []overlay.Contact
	farewells []core.Farewell
	place     overlay.Path
	learned   core.Learned

	// queue is the writes and reads that wait their turn, of which the first due have had their time.
	queue []func()
	due   int
	full  bool
}

// store writes in order. What the core waits for takes SyncTime.
func (h *Host) store(writes []core.Write, mark uint64) {
	awaited := slices.ContainsFunc(writes, core.Awaited)
	if len(writes) == 0 || (!awaited && len(h.Disk.queue) == 0 && !h.Disk.full) {
		h.Disk.apply(h, writes)
		return
	}
	writes = slices.Clone(writes)
	h.enqueue(func() {
		if h.Disk.apply(h, writes); awaited {
			h.Do(core.Persisted{Mark: mark})
		}
	})
}

func (h *Host) enqueue(do func()) {
	h.Disk.queue = append(h.Disk.queue, do)
	h.after(h.grid.SyncTime, func() {
		h.Disk.due++
		h.commit()
	})
}

func (h *Host) commit() {
	for d := &h.Disk; d.due > 0 && !d.full; {
		do := d.queue[0]
		d.queue[0], d.queue, d.due = nil, d.queue[1:], d.due-1
		do()
	}
}

// FillDisk has every write wait, as the ledger's do when they fail, until there is room again.
func (h *Host) FillDisk(full bool) {
	if h.Disk.full != full {
		h.Disk.full = full
		h.Do(core.Disk{Short: full})
		h.after(0, h.commit)
	}
}

// writeBehind is how long the ledger waits before it writes a parcel.
const writeBehind = 500 * time.Millisecond

type diskParcel struct {
	core.Parcel
	put time.Duration
}

// crash loses what had yet to be written.
func (d *Disk) crash(now time.Duration) {
	d.queue, d.due = nil, 0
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
	results   map[job.Index]job.Result
}

func (d *Disk) apply(h *Host, writes []core.Write) {
	for _, w := range writes {
		if h.grid.Observer.Writing != nil {
			h.grid.Observer.Writing(h, w)
		}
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
				delete(d.jobs[w.Job].results, i)
			}
			d.jobs[w.Job].succeeded.Remove(w.Tasks)
		case core.PutTries:
			for _, t := range w.Tries {
				d.jobs[w.Job].tries[t.Index] = t
			}
		case core.PutParcel:
			d.parcels = append(d.parcels, diskParcel{w.Parcel, h.grid.now})
		case core.DropParcel:
			d.parcels = slices.DeleteFunc(d.parcels, func(p diskParcel) bool { return p.Batch.ID == w.Parcel.Batch.ID })
		case core.DropJob:
			delete(d.jobs, w.Job)
			d.order = slices.DeleteFunc(d.order, func(id job.ID) bool { return id == w.Job })
		case core.PutFarewell:
			d.farewells = append(d.farewells, w.Farewell)
		case core.DropFarewell:
			d.farewells = slices.DeleteFunc(d.farewells, func(f core.Farewell) bool { return f.Job == w.Farewell.Job && f.To.ID == w.Farewell.To.ID })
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
	if h.Config.Keepers > 0 {
		if j.results == nil {
			j.results = map[job.Index]job.Result{}
		}
		j.results[r.Index] = *r
	}
	if h.grid.Observer.Recorded != nil && j.manifest.Origin.ID == h.Config.Self.ID {
		h.grid.Observer.Recorded(h, j.manifest, r)
	}
}

// Done reports whether the disk has a job as ended.
func (d *Disk) Done(id job.ID) bool { return d.jobs[id] != nil && d.jobs[id].state.Done }

// Succeeded returns the tasks of a job whose success is on the disk. The set changes with it.
func (d *Disk) Succeeded(id job.ID) job.Set {
	if j := d.jobs[id]; j != nil {
		return j.succeeded
	}
	return nil
}

func (d *Disk) stocks(id job.ID) bool { return d.jobs[id] != nil && d.jobs[id].state.Stocked }

// Results returns the results that the disk has of some of a job's tasks.
func (d *Disk) Results(id job.ID, tasks job.Set) (list []job.Result) {
	for i := range tasks.All() {
		if j := d.jobs[id]; j != nil && j.results[i].Index == i {
			list = append(list, j.results[i])
		}
	}
	return list
}

// lookUp answers once the writes so far are on the disk.
func (h *Host) lookUp(l core.Lookup) {
	h.enqueue(func() {
		if l.Tasks.Empty() {
			h.Do(core.Found{Ticket: l.Ticket, Stored: h.Disk.Job(l.Job)})
		} else {
			h.Do(core.Found{Ticket: l.Ticket, Results: h.Disk.Results(l.Job, l.Tasks)})
		}
	})
}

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
	mem := core.Memory{Peers: d.peers, Place: d.place, Farewells: d.farewells, Learned: d.learned}
	for _, p := range d.parcels {
		mem.Parcels = append(mem.Parcels, p.Parcel)
	}
	for _, id := range d.order {
		if !d.jobs[id].state.Settled {
			mem.Jobs = append(mem.Jobs, d.Job(id))
		}
	}
	return mem
}

// Synced reports whether every write so far is on the disk.
func (d *Disk) Synced() bool { return len(d.queue) == 0 }
