package sim

import (
	"encoding/binary"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

// leastShare is the part of a core that a task at idle priority gets from a busy owner.
const leastShare = 0.02

// run is a slot that works through the tasks of one Start, as a cell does.
type run struct {
	core.Start              // Tasks shrinks: the first is running
	ended      []core.Ended // not yet reported
	exit       job.Exit
	began      time.Duration // the running task
	resumed    balancer.Work // of it, what its checkpoint had done
	needed     balancer.Work // the rest
	left       balancer.Work // of that, at asOf
	suspended  bool
	asOf       time.Duration
	speed      balancer.Speed
	plan       uint32 // outdates the end that was last scheduled
	team       *team  // if set, it decides when the task ends
	starts     uint32 // outdates the budget of an earlier Start
}

func (h *Host) start(s core.Start) {
	r := &h.slots[s.Slot]
	r.Start, r.suspended = s, false
	r.starts++
	h.begin(r)
	if g := h.grid; s.Gang != nil && g.talk != nil {
		g.enrol(h, r, g.talk(s.Job))
	}
	h.pace()
	if h.load > 0 {
		h.after(core.PressEvery, h.press)
	}
	if starts := r.starts; len(s.Tasks) > 1 {
		h.after(core.RunBudget, func() {
			if r.starts == starts && len(r.Tasks) > 0 {
				h.report(r, 1)
			}
		})
	}
}

func (h *Host) begin(r *run) {
	g := h.grid
	r.left, r.exit = g.model.Task(h.Index, r.Job, r.Tasks[0])
	r.resumed = 0
	for _, c := range r.Checkpoints {
		if c.Index == r.Tasks[0].Index {
			r.resumed = min(balancer.Work(binary.BigEndian.Uint64(c.Pack.Inline)), r.left)
		}
	}
	r.left -= r.resumed
	r.needed, r.began, r.asOf, r.speed = r.left, g.now, g.now, 0
	if g.Observer.Started != nil {
		g.Observer.Started(h, r.Job, r.Tasks[0])
	}
}

// pace shares the cores that the owner leaves among the running tasks, and
// moves the ends of those whose speed has changed.
func (h *Host) pace() {
	share := 1.0
	if h.load > 0 {
		running := 0
		for i := range h.slots {
			if r := &h.slots[i]; len(r.Tasks) > 0 && !r.suspended {
				running += r.Job.Needs.Width()
			}
		}
		share = min(max(float64(h.Config.Cores)*(1-h.load/100)/float64(max(running, 1)), leastShare), 1)
	}
	now := h.grid.now
	for i := range h.slots {
		r, speed := &h.slots[i], h.Config.Speed*balancer.Speed(share)
		if r.suspended {
			speed = 0
		}
		if len(r.Tasks) == 0 || r.speed == speed {
			continue
		}
		r.left, r.asOf, r.speed = r.leftAt(now), now, speed
		if r.team != nil {
			r.team.disturb()
			continue
		}
		if r.plan++; r.suspended {
			continue
		}
		plan := r.plan
		h.after(r.left.At(speed), func() {
			if r.plan == plan {
				h.end(r)
			}
		})
	}
}

func (r *run) leftAt(now time.Duration) balancer.Work { return max(r.left-r.speed.In(now-r.asOf), 0) }

func (h *Host) end(r *run) {
	g := h.grid
	r.leave()
	h.stopped(r, r.needed, true)
	if r.finish(r.exit, g.now); len(r.Tasks) > 0 {
		h.begin(r)
	} else {
		h.report(r, 0)
	}
	h.pace()
}

// finish takes the running task off the slot.
func (r *run) finish(exit job.Exit, now time.Duration) {
	exit.Started, exit.Elapsed = r.began.Microseconds(), now-r.began
	r.Tasks, r.ended = r.Tasks[1:], append(r.ended, core.Ended{Index: r.Tasks[0].Index, Exit: exit})
}

// report tells the node what has ended, and hands back all but the first keep tasks.
func (h *Host) report(r *run, keep int) {
	e := core.Ran{Slot: r.Slot, Ended: r.ended}
	for _, t := range r.Tasks[keep:] {
		e.Unstarted = append(e.Unstarted, t.Index)
	}
	r.Tasks, r.ended = r.Tasks[:keep], nil
	if len(e.Ended)+len(e.Unstarted) > 0 {
		h.tell(h.grid.now, nil, e)
	}
}

func (h *Host) stop(slot int) {
	if r := &h.slots[slot]; len(r.Tasks) > 0 {
		h.abandon(r)
		h.report(r, 0)
		h.pace()
	}
}

func (h *Host) suspend(s core.Suspend) {
	h.slots[s.Slot].suspended = s.Suspended
	h.pace()
}

// evict stops a task with a checkpoint, which holds the work done and takes no time to save.
func (h *Host) evict(slot int) {
	if r, now := &h.slots[slot], h.grid.now; len(r.Tasks) > 0 {
		h.abandon(r)
		done := binary.BigEndian.AppendUint64(nil, uint64(r.resumed+r.needed-r.leftAt(now)))
		r.finish(job.Exit{Outcome: job.Evicted, Files: inline(done)}, now)
		h.report(r, 0)
		h.pace()
	}
}

func inline(data []byte) job.Output { return job.Output{Size: int64(len(data)), Inline: data} }

func (h *Host) abandon(r *run) {
	r.leave()
	if r.plan++; len(r.Tasks) > 0 {
		h.stopped(r, r.needed-r.leftAt(h.grid.now), false)
	}
}

func (h *Host) stopped(r *run, done balancer.Work, ended bool) {
	o := &h.grid.Observer
	if o.Worked != nil {
		o.Worked(r.Job, done)
	}
	if o.Stopped != nil {
		o.Stopped(h, r.Job, r.Tasks[0], r.began, ended)
	}
}
