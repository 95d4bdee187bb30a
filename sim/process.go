package sim

import (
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
	left       balancer.Work // of it, at asOf
	asOf       time.Duration
	speed      balancer.Speed
	plan       uint32 // outdates the end that was last scheduled
	team       *team  // if set, it decides when the task ends
	starts     uint32 // outdates the budget of an earlier Start
}

func (h *Host) start(s core.Start) {
	r := &h.slots[s.Slot]
	r.Start = s
	r.starts++
	h.begin(r)
	if g := h.grid; s.Gang != nil && g.talk != nil {
		g.enrol(h, r, g.talk(s.Job))
	}
	h.pace()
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
	r.began, r.asOf, r.speed = g.now, g.now, 0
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
			if r := &h.slots[i]; len(r.Tasks) > 0 {
				running += r.Job.Needs.Width()
			}
		}
		share = min(max(float64(h.Config.Cores)*(1-h.load/100)/float64(max(running, 1)), leastShare), 1)
	}
	now, speed := h.grid.now, h.Config.Speed*balancer.Speed(share)
	for i := range h.slots {
		r := &h.slots[i]
		if len(r.Tasks) == 0 || r.speed == speed {
			continue
		}
		r.left, r.asOf, r.speed = max(r.left-r.speed.In(now-r.asOf), 0), now, speed
		if r.team != nil {
			r.team.disturb()
			continue
		}
		r.plan++
		plan := r.plan
		h.after(r.left.At(speed), func() {
			if r.plan == plan {
				h.end(r)
			}
		})
	}
}

func (h *Host) end(r *run) {
	g := h.grid
	r.leave()
	r.exit.Started, r.exit.Elapsed = r.began.Microseconds(), g.now-r.began
	r.ended = append(r.ended, core.Ended{Index: r.Tasks[0].Index, Exit: r.exit})
	if g.Observer.Stopped != nil {
		g.Observer.Stopped(h, r.Job, r.Tasks[0], r.began, true)
	}
	if r.Tasks = r.Tasks[1:]; len(r.Tasks) > 0 {
		h.begin(r)
	} else {
		h.report(r, 0)
	}
	h.pace()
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

func (h *Host) abandon(r *run) {
	r.leave()
	if r.plan++; len(r.Tasks) > 0 && h.grid.Observer.Stopped != nil {
		h.grid.Observer.Stopped(h, r.Job, r.Tasks[0], r.began, false)
	}
}
