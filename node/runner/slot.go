package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pmi"
)

// slot runs one Start at a time, on a goroutine of its own.
type slot struct {
	*Runner
	number int
	wake   chan struct{}

	mu     sync.Mutex
	orders []order // the first is in progress; the next may come as soon as that is reported

	// A cell's confinement cannot be changed, so the node's own jobs and guest
	// jobs each have theirs. At most one of them is working.
	own, guest *process
	host       *host

	job      *job.Manifest // the latest, which the next two describe
	template *job.Template
	env      []string
}

type order struct {
	core.Start
	stopped  context.Context
	stop     context.CancelFunc
	courtesy *courtesy
}

func (s *slot) enqueue(start core.Start) {
	o := order{Start: start, courtesy: new(courtesy)}
	o.stopped, o.stop = context.WithCancel(s.closing)
	s.mu.Lock()
	s.orders = append(s.orders, o)
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *slot) eachOrder(do func(order)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		do(o)
	}
}

func (s *slot) serve() {
	defer s.dismiss(0)
	idle := time.NewTimer(s.cfg.linger)
	defer idle.Stop()
	for {
		select {
		case <-s.closing.Done():
			return
		case <-idle.C:
			s.job, s.template, s.env = nil, nil, nil
		case <-s.wake:
			for s.runNext() {
			}
			idle.Reset(s.cfg.linger)
		}
		s.dismiss(s.cfg.linger)
	}
}

func (s *slot) runNext() bool {
	s.mu.Lock()
	if len(s.orders) == 0 {
		s.mu.Unlock()
		return false
	}
	o := s.orders[0]
	s.mu.Unlock()

	s.run(o)
	o.stop()

	s.mu.Lock()
	s.orders[0] = order{}
	s.orders = s.orders[1:]
	s.mu.Unlock()
	return true
}

// dismiss ends the cells that have had no work for a while.
func (s *slot) dismiss(idle time.Duration) {
	s.dismissHost(idle)
	for _, p := range []**process{&s.own, &s.guest} {
		if *p != nil && time.Since((*p).used) >= idle {
			(*p).hangUp()
			*p = nil
		}
	}
}

// cellFor returns a living cell that suits a Start. A rank gets a new one.
func (s *slot) cellFor(start *core.Start) (*process, error) {
	m := start.Job
	own, p := m.Trusted(s.cfg.Self), &s.guest
	if own {
		p = &s.own
	}
	fit := *p != nil && (*p).usable() && start.Gang == nil
	if fit && (*p).job == m.ID && slices.Equal((*p).gpus, start.GPUs) {
		return *p, nil
	}
	grants, err := s.cells.grantsFor(start, own)
	if err != nil {
		return nil, err
	}
	// A job must see the files that existed when it was submitted.
	if *p != nil && (!fit || !sameGrants(&(*p).setup.Grants, &grants) || (*p).outdated()) {
		(*p).hangUp()
		*p = nil
	}
	if *p == nil {
		started, err := s.cells.launch(own, grants, start.Gang != nil)
		if err != nil {
			s.cfg.Log.Warn("cannot start a cell", "slot", s.number, "error", err)
			return nil, fmt.Errorf("cannot start a cell: %w", err)
		}
		*p = started
	}
	(*p).job, (*p).gpus = m.ID, start.GPUs
	return *p, nil
}

func (s *slot) run(o order) {
	t := &tally{Runner: s.Runner, order: o, kept: len(o.Tasks)}
	if o.Job.Needs.Wasm {
		s.runModule(t)
		return
	}
	var p *process
	err := o.stopped.Err()
	if err == nil {
		p, err = s.cellFor(&o.Start)
	}
	if err == nil && o.Gang != nil {
		p.spent = true
		if t.rank, err = s.joinGang(o); err == nil {
			defer t.rank.finish()
			t.rank.manage(p)
		}
	}
	if err == nil {
		t.follow(p, s.describe(o.Start, p.setup.Places(), t.rank))
		return
	}
	refusal := job.Exit{Outcome: job.NotStarted, Reason: err.Error(), Started: time.Now().UnixMicro()}
	if errors.Is(err, pmi.ErrLeft) {
		refusal.Outcome = job.Abandoned
	}
	for t.ended < t.kept && o.stopped.Err() == nil {
		t.end(refusal)
	}
	t.handBack(0)
	t.report()
}
