package core

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/admit"
	"github.com/grovegrid/grove/balancer/idle"
)

// How often a driver sends Sampled and Loaded.
const (
	SampleEvery = idle.SampleEvery
	LoadEvery   = admit.Every
)

// leastShare is the part of a core that a task is taken to get beside a busy owner.
const leastShare = 0.05

// capacity is how many tasks a node admits, and how fast they run.
type capacity struct {
	// limit is how many slots may be busy. It is fixed unless there is a controller.
	limit     int
	admission admit.Controller
	period    admit.Period
	counted   time.Duration // until when period.Running has the busy slots
	// usable is how many slots the owner leaves to other nodes' jobs. The node's
	// own jobs are the owner's, and may use all.
	usable   int
	idleness idle.Model // nil without an owner
	reports  int
}

// SlotCount returns how many slots a driver must provide.
func (c *Config) SlotCount() int {
	if c.AutoSlots {
		return admit.Most(c.Cores)
	}
	return c.Slots
}

func (w *worker) initCapacity() {
	cfg := &w.n.cfg
	if cfg.AutoSlots {
		w.admission, _ = admit.Named(cmp.Or(cfg.Learners.Admission, admit.Auto), cfg.Cores, cfg.Seed)
	}
	if !cfg.Dedicated {
		w.idleness, _ = idle.Named(cfg.Learners.Idleness)
	}
	w.limit = cfg.Slots
	w.fit()
}

// fit works out the usable slots from the limit and the idleness that was gossiped.
func (w *worker) fit() {
	n := w.n
	if w.usable = 0; !w.leaving && !w.diskShort {
		w.usable = w.courtesy.allowance(w.leftBy(n.Self().Idleness))
	}
	for h := n.leased.first; h != nil; h = h.next {
		h.touch()
	}
}

// leftBy returns the slots that an owner leaves at some idleness.
func (w *worker) leftBy(idleness float64) int {
	if idleness < idle.OwnerLimit {
		return 0
	}
	return min(w.limit, int(math.Round(float64(max(w.n.cfg.Cores, w.limit))*idleness/100)))
}

// disk stops or resumes taking tasks.
func (w *worker) disk(short bool) {
	w.diskShort, w.n.freed = short, true
	w.fit()
}

// speed returns how fast each of that many tasks runs on what the owner leaves.
func (w *worker) speed(tasks int) balancer.Speed {
	n := w.n
	share := float64(max(n.cfg.Cores, w.limit)) * n.Self().Idleness / 100 / float64(max(tasks, 1))
	return n.cfg.Speed * balancer.Speed(min(max(share, leastShare), 1))
}

// sampled gossips the smoothed idleness when it crosses a threshold.
func (w *worker) sampled(sample float64) {
	if w.idleness == nil {
		return
	}
	n := w.n
	if w.courtesy.pressed && w.guests == 0 {
		w.press(Pressed{Idleness: sample})
	}
	// Peers forget a node's idleness when it restarts, though its learner does not.
	if value, send := w.idleness.Observe(sample); send || w.reports == 0 {
		w.reports++
		n.tree.ReportIdleness(value)
		w.fit()
		n.fx.Notes = append(n.fx.Notes, Note{Text: fmt.Sprintf("idleness report: %.0f%% idle, %d slots open to other nodes", value, w.usable)})
	}
}

// count adds the time that slots have been busy to the period. Call it before their number changes.
func (w *worker) count() {
	w.period.Running += float64(w.busy()) * float64(w.n.now-w.counted)
	w.counted = w.n.now
}

// loaded lets the controller move the limit.
func (w *worker) loaded(e Loaded) {
	if w.admission == nil {
		return
	}
	n := w.n
	w.count()
	p := w.period
	if w.period = (admit.Period{}); e.Span > 0 {
		p.Span, p.Running, p.TaskCPU, p.IdleCPU, p.MemoryShort = e.Span, p.Running/float64(e.Span), e.TaskCPU, e.IdleCPU, e.MemoryShort
		// A node that keeps its slots full from a supplier has that supplier's tasks waiting.
		p.Waiting = n.stock.len+n.leased.len > 0 || (w.guests > 0 && p.Running >= 0.9*float64(w.usable))
	} else {
		p = admit.Period{}
	}
	if w.admission.Observe(p); w.admission.Limit() != w.limit {
		w.limit, n.freed = w.admission.Limit(), true
		w.fit()
	}
}
