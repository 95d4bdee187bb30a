package core

import (
	"encoding/binary"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxMarks is how many parts a node tells its suppliers that it has.
	maxMarks = 16
	// maxHoldersTried is how many nodes are asked for a part before its origin is.
	maxHoldersTried = 3
	// prefetchTasks is the most queued tasks of a job whose inputs come ahead of their start.
	prefetchTasks = 256
)

// inputs is which inputs of one revision of a job are here, or on their way.
// Parts come from the nearest node that has them, and the rest from the origin.
type inputs struct {
	parts  map[int]*arrival // by place in the manifest
	here   job.Set          // tasks whose own inputs have come
	coming []*arrival
}

// arrival is one copy of some inputs.
type arrival struct {
	tasks   job.Set
	done    bool
	waiting []func(Fetched)
}

func (a *arrival) arrive(e Fetched) {
	a.done = true
	for _, done := range a.waiting {
		done(e)
	}
	a.waiting = nil
}

// awaitAll calls done when all have arrived, with a failure if there was one.
func awaitAll(arrivals []*arrival, done func(Fetched)) {
	left, outcome := 1, Fetched{OK: true}
	one := func(e Fetched) {
		if left--; !e.OK {
			outcome = e
		}
		if left == 0 {
			done(outcome)
		}
	}
	for _, a := range arrivals {
		if !a.done {
			left, a.waiting = left+1, append(a.waiting, one)
		}
	}
	one(outcome)
}

func (j *jobState) staged() *inputs {
	if j.inputs == nil {
		j.inputs = &inputs{parts: map[int]*arrival{}}
	}
	return j.inputs
}

// needsInputs reports whether the job's tasks must wait for files on this node.
func (j *jobState) needsInputs() bool { return j.ledger == nil && len(j.manifest.Inputs.Parts) > 0 }

// stage calls done once the inputs of some tasks are here, or cannot be had.
func (n *Node) stage(j *jobState, tasks job.Set, done func(Fetched)) {
	if !j.needsInputs() {
		done(Fetched{OK: true})
		return
	}
	m, in := j.manifest, j.staged()
	var parts []*arrival
	for k, p := range m.Inputs.Parts {
		if k == 0 || p.Tasks.Empty() || !p.Tasks.And(tasks).Empty() {
			parts = append(parts, n.stagePart(j, k))
		}
	}
	// The catalog says which files are the tasks' own.
	awaitAll(parts[:1], func(e Fetched) {
		if !e.OK {
			done(e)
			return
		}
		awaitAll(append(parts[1:], n.stageOwn(j, m, in, tasks)...), done)
	})
}

func (n *Node) stagePart(j *jobState, k int) *arrival {
	m, in := j.manifest, j.staged()
	if a := in.parts[k]; a != nil {
		return a
	}
	a, part := &arrival{}, &m.Inputs.Parts[k]
	in.parts[k] = a
	var failed []overlay.ID
	var from func(overlay.Contact)
	from = func(holder overlay.Contact) {
		if holder.ID == "" || holder.ID == n.cfg.Self.ID || len(failed) == maxHoldersTried || slices.Contains(failed, holder.ID) {
			holder = j.origin
		}
		n.fetch(Fetch{Job: m, From: holder, Part: part}, func(e Fetched) {
			switch {
			case e.OK:
				n.noteHeld(part)
			case holder.ID != j.origin.ID && e.Refusal == "":
				// If the holder is gone, its manager names another.
				failed = append(failed, holder.ID)
				n.locate(part, from)
				return
			default:
				delete(in.parts, k)
			}
			a.arrive(e)
		})
	}
	n.locate(part, from)
	return a
}

func (n *Node) stageOwn(j *jobState, m *job.Manifest, in *inputs, tasks job.Set) (awaited []*arrival) {
	if m.Inputs.Own == 0 {
		return nil
	}
	missing := tasks.Without(in.here)
	for _, a := range in.coming {
		if !a.tasks.And(tasks).Empty() {
			awaited, missing = append(awaited, a), missing.Without(a.tasks)
		}
	}
	if missing.Empty() {
		return awaited
	}
	a := &arrival{tasks: missing.Clone()}
	in.coming = append(in.coming, a)
	n.fetch(Fetch{Job: m, From: j.origin, Tasks: a.tasks}, func(e Fetched) {
		if in.coming = slices.DeleteFunc(in.coming, func(o *arrival) bool { return o == a }); e.OK {
			in.here.Add(a.tasks)
		}
		a.arrive(e)
	})
	return append(awaited, a)
}

// prefetch sends for the inputs of the tasks that will start next.
func (h *holding) prefetch() {
	if h.job.needsInputs() && !h.queued.Empty() && h.n.worker.willRun(h) {
		next := h.queued.Clone()
		h.n.stage(h.job, next.Take(prefetchTasks), func(Fetched) {})
	}
}

// markOf names a part closely enough to guess who has it, and too loosely to ask for it.
func markOf(p *job.Part) uint32 { return binary.BigEndian.Uint32(p.Hash[:]) }

func (n *Node) noteHeld(p *job.Part) {
	if p.Size >= locateSize && !slices.Contains(n.marks, markOf(p)) {
		// Asks that are on their way share the list.
		n.marks = append(slices.Clone(n.marks[max(len(n.marks)+1-maxMarks, 0):]), markOf(p))
	}
}

// lacking returns the input that one more task would have to bring to a node on
// that path, which has the parts with those marks.
func (h *holding) lacking(path overlay.Path, marks []uint32) balancer.Bytes {
	m, own := h.job.manifest, h.n.cfg.Path
	size := m.Inputs.Own
	if len(m.Inputs.Parts) == 0 || own.Shared(path) < own.Top() || slices.Contains(h.job.sites, path[len(path)-2]) {
		return size
	}
	for k := range m.Inputs.Parts {
		if p := &m.Inputs.Parts[k]; !slices.Contains(marks, markOf(p)) {
			size += balancer.Bytes(float64(p.Size) * p.Share(m.Total()))
		}
	}
	return size
}

// fetch has the driver copy content, and calls done with the outcome.
func (n *Node) fetch(f Fetch, done func(Fetched)) {
	if n.fetches == nil {
		n.fetches = map[uint64]func(Fetched){}
	}
	f.Ticket = n.nextSerial()
	began := n.now
	n.fetches[f.Ticket] = func(e Fetched) {
		// Any other holder of a part may have had to wait for it.
		if k := n.links[f.From.ID]; k != nil && e.OK && e.Bytes > 0 && (f.Part == nil || f.From.ID == f.Job.Origin.ID) {
			k.bandwidth.Observe(e.Bytes, n.now-began, k.delay.Predict())
		}
		done(e)
	}
	n.fx.Fetches = append(n.fx.Fetches, f)
}

func (n *Node) fetched(e Fetched) {
	if done := n.fetches[e.Ticket]; done != nil {
		delete(n.fetches, e.Ticket)
		done(e)
	}
}
