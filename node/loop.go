package node

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/usage"
)

const (
	// inboxSize bounds the events that wait for a step. Past it, their sources wait.
	inboxSize = 256
	// leaveTimeout is how long a stopping node waits for its slots.
	leaveTimeout = 2 * time.Second
)

var errStopping = errors.New("the node is stopping")

// loop is the state of the control loop: the one goroutine that touches the
// core. It never waits for a disk, a peer or a client. Others reach it through
// post and do.
type loop struct {
	inbox chan core.Event
	calls chan func()
	// working says that some slot has tasks, and began that this has just become so.
	working atomic.Bool
	began   chan struct{}

	core        *core.Node
	meter       *usage.Meter
	epoch       time.Time
	events      []core.Event
	persisted   uint64
	unreported  int // tasks that slots have been given and have not reported
	checkpoints checkpoints
	traffic     traffic
	tickets     uint64
	surveys     map[uint64]chan<- []core.NodeState
	unsafe      map[chan struct{}]job.ID // submitters who wait for keepers
}

func newLoop() loop {
	return loop{
		inbox:   make(chan core.Event, inboxSize),
		calls:   make(chan func()),
		traffic: newTraffic(),
		began:   make(chan struct{}, 1),
		unsafe:  map[chan struct{}]job.ID{},
		surveys: map[uint64]chan<- []core.NodeState{},
	}
}

// post queues an event for the core.
func (n *node) post(event core.Event) {
	select {
	case n.inbox <- event:
	case <-n.life.Done():
	}
}

// do runs fn on the control loop, between two steps. The writes of any step
// that fn takes are queued in the ledger when do returns.
func (n *node) do(ctx context.Context, fn func()) error {
	done := make(chan struct{})
	select {
	case n.calls <- func() { fn(); close(done) }:
		<-done
		return nil
	case <-n.ctx.Done():
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// control runs the core until the node is asked to stop, and then has it leave.
func (n *node) control() {
	if n.Background {
		n.workers.Go(n.exitWhenIdle)
	}
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for n.ctx.Err() == nil {
		n.turn(alarm, n.calls, n.ctx.Done())
	}

	n.step(core.Leave{})
	timeout := leaveTimeout
	if n.checkpoints.pending() {
		timeout = checkpointTimeout
		n.Log.Info("waiting for tasks' checkpoints before stopping", "at_most", timeout)
	}
	grace, cancel := context.WithTimeout(n.life, timeout)
	defer cancel()
	for (n.unreported > 0 || n.checkpoints.pending()) && grace.Err() == nil {
		n.turn(alarm, nil, grace.Done())
	}
	// The core holds back acknowledgements until their results are on disk.
	if n.ledger.Sync(grace) == nil {
		n.drain()
	}
}

// turn waits for one thing to happen, and handles it.
func (n *node) turn(alarm *time.Timer, calls <-chan func(), interrupt <-chan struct{}) {
	committed := n.ledger.Changed()
	inbox, woke := n.inbox, alarm.C
	if deadline, ok := n.core.Deadline(); ok {
		alarm.Reset(deadline - time.Since(n.epoch))
	} else {
		woke = nil
	}
	if n.ledger.Full() {
		// Until the disk catches up the core hears nothing, which bounds what it
		// can write. Its clock stops too, or it would take its peers for dead.
		inbox, woke = nil, nil
	} else if n.ledger.Persisted() != n.persisted {
		committed = alreadyClosed
	}
	select {
	case event := <-inbox:
		n.drain(event)
	case <-woke:
		n.drain()
	case <-committed:
		if !n.ledger.Full() {
			n.drain()
		}
	case call := <-calls:
		call()
	case <-interrupt:
	}
}

var alreadyClosed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// drain gives the core every event that is waiting, in one step.
func (n *node) drain(first ...core.Event) {
	n.events = append(n.events, first...)
	for range len(n.inbox) {
		n.events = append(n.events, <-n.inbox)
	}
	if mark := n.ledger.Persisted(); mark != n.persisted {
		n.events, n.persisted = append(n.events, core.Persisted{Mark: mark}), mark
	}
	if deadline, ok := n.core.Deadline(); ok && deadline <= time.Since(n.epoch) {
		n.events = append(n.events, core.Woke{})
	}
	if len(n.events) > 0 {
		n.step(n.events...)
	}
	clear(n.events)
	n.events = n.events[:0]
}

// step runs the core once, and sets each of its effects going.
func (n *node) step(events ...core.Event) {
	for _, event := range events {
		if ran, ok := event.(core.Ran); ok {
			n.unreported -= len(ran.Ended) + len(ran.Unstarted)
		}
	}
	now := time.Since(n.epoch)
	fx := n.core.Step(now, events...)
	n.meter.Step(now, events, fx)

	// The outbox must know a parcel before its origin can hear of it.
	n.outbox.apply(fx)
	n.followCheckpoints(events, fx)
	n.giveWay(fx)
	n.followPlace(fx)
	for _, slot := range fx.Stops {
		n.runner.Stop(slot)
	}
	for _, start := range fx.Starts {
		n.unreported += len(start.Tasks)
		n.runner.Start(start)
	}
	n.noteWork()
	if len(fx.Writes) > 0 {
		n.ledger.Apply(fx.Writes, fx.Mark)
	}
	n.transmit(fx)
	n.followCopies(fx)
	n.traffic.note(time.Now(), events, fx)
	for _, fetch := range fx.Fetches {
		n.startFetch(fetch)
	}
	for _, survey := range fx.Surveys {
		if answer := n.surveys[survey.Ticket]; answer != nil {
			answer <- survey.Nodes
			delete(n.surveys, survey.Ticket)
		}
	}
	for _, note := range fx.Notes {
		if note.Warning {
			n.Log.Warn(note.Text)
		} else {
			n.Log.Info(note.Text)
		}
	}
}

// exitWhenIdle stops a background node that has had no work and no client for its idleLimit.
func (n *node) exitWhenIdle() {
	const looks = 30
	tick := time.NewTicker(n.idleLimit / looks)
	defer tick.Stop()
	for idle := 0; idle < looks; idle++ {
		select {
		case <-n.ctx.Done():
			return
		case <-tick.C:
		}
		var busy bool
		if n.do(n.ctx, func() { busy = n.core.Busy() }) != nil {
			return
		}
		if visited := n.clients.visited(); visited || busy {
			idle = -1
		}
	}
	n.Log.Info("exiting, with nothing to do")
	n.stop()
}
