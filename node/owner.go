package node

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/sensor"
	"github.com/grovegrid/grove/overlay"
)

const (
	// pressLinger keeps the watch on the owner going through the gaps between short tasks.
	pressLinger = 2 * time.Second
	// powerEvery is how many looks at the owner's limits there are to one at the source of power.
	powerEvery = 5
)

// senses is how a node perceives its owner.
type senses struct {
	// The first two start a series of samples. They take the processor time of tasks.
	idleness  func(func() time.Duration) func() (float64, error)
	pressure  func(func() time.Duration) func() (idleness float64, memoryShort bool, err error)
	onBattery func() (bool, error)
	clock     func() time.Time
}

var realSenses = senses{
	idleness:  func(own func() time.Duration) func() (float64, error) { return sensor.New(own).Idleness },
	pressure:  func(own func() time.Duration) func() (float64, bool, error) { return sensor.NewPressure(own).Sample },
	onBattery: sensor.OnBattery,
	clock:     time.Now,
}

// hosting is what a node knows of its owner's wishes and of its guests.
type hosting struct {
	// guests is the core's Guests, and arrived says that it has just become true.
	guests    atomic.Bool
	arrived   chan struct{}
	suspended map[int]bool // slots; the control loop's

	mu                    sync.Mutex
	wish                  config.Wish
	unplugged, powerFault bool
	leaving               bool
	told                  restriction // to the core
}

type restriction struct {
	mode   core.Mode
	reason string
}

var modeStates = [...]api.NodeState{core.ModeOpen: api.NodeUp, core.ModeDraining: api.NodeDraining, core.ModePaused: api.NodePaused}

// guestDisk returns the space for the folders of all guests together. A volunteer
// who set no limit keeps half of what is free.
func (n *node) guestDisk(role overlay.Role) balancer.Bytes {
	if n.offer.Scratch > 0 || role >= overlay.RoleMember {
		return n.offer.Scratch
	}
	free, _, _ := n.diskSpace(n.Home.Dir) // lookAtDisk reports an error
	return balancer.Bytes(max(free/2, 1))
}

// firstRestriction is for the core's first step, so that no guest slips in before it.
func (n *node) firstRestriction() core.Restrict {
	h := &n.hosting
	h.arrived, h.suspended = make(chan struct{}, 1), map[int]bool{}
	var err error
	if h.wish, err = n.Home.Wish(); err != nil {
		n.Log.Warn("staying paused until `grove resume`", "error", err)
	}
	n.lookAtPower()
	r := n.restriction()
	n.announce(r)
	return core.Restrict{Mode: r.mode}
}

func (n *node) lookAtPower() {
	if n.Settings.OnBattery || n.Settings.Dedicated || n.network == nil {
		return
	}
	unplugged, err := n.senses.onBattery()
	h := &n.hosting
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil && !h.powerFault {
		n.Log.Warn("cannot tell whether the machine is on battery", "error", err)
	}
	h.unplugged, h.powerFault = unplugged, err != nil
}

// restriction returns the strictest of those that hold now.
func (n *node) restriction() restriction {
	h, now := &n.hosting, n.senses.clock()
	until := "until `grove resume`"
	if !h.wish.Until.IsZero() {
		until = "until " + h.wish.Until.In(now.Location()).Format("Mon 2 Jan 15:04:05")
	}
	switch wished := h.wish.At(now); {
	case wished == core.ModePaused:
		return restriction{wished, "its owner asked for that, " + until}
	case h.unplugged:
		return restriction{core.ModePaused, "the machine is on battery, and the node has no --on-battery"}
	case !n.Settings.Hours.Include(now):
		return restriction{core.ModePaused, fmt.Sprintf("it is outside its --hours, %v", n.Settings.Hours)}
	case h.leaving:
		return restriction{core.ModeDraining, "it is leaving the grid"}
	case wished == core.ModeDraining:
		return restriction{wished, "its owner asked for that, " + until}
	case n.offer.Backlog > 0 && n.outbox.undelivered() > int64(n.offer.Backlog):
		return restriction{core.ModeDraining, "results that wait for their origins fill their part of its --disk"}
	}
	return restriction{}
}

func (n *node) announce(r restriction) {
	switch {
	case r == n.hosting.told:
	case r.mode == core.ModeOpen:
		n.Log.Info("taking other nodes' tasks again")
	default:
		n.Log.Info("the node is "+string(modeStates[r.mode]), "because", r.reason)
	}
	n.hosting.told = r
}

// restrict tells the core of any change. The caller holds hosting.mu.
func (n *node) restrict() error {
	r := n.restriction()
	if r.mode != n.hosting.told.mode {
		if err := n.do(n.life, func() { n.step(core.Restrict{Mode: r.mode}) }); err != nil {
			return err
		}
	}
	n.announce(r)
	return nil
}

// keepLimits looks often rather than set timers, which sleep and changes of the clock would upset.
func (n *node) keepLimits() {
	for looks := 1; n.pause(n.tendEvery); looks++ {
		if looks%powerEvery == 0 {
			n.lookAtPower()
		}
		n.hosting.mu.Lock()
		_ = n.restrict() // it fails only when the node is stopping
		n.hosting.mu.Unlock()
	}
}

func (n *node) setLeaving(leaving bool) error {
	n.hosting.mu.Lock()
	defer n.hosting.mu.Unlock()
	n.hosting.leaving = leaving
	return n.restrict()
}

// follow obeys a wish even if it cannot be stored.
func (n *node) follow(w config.Wish) error {
	h := &n.hosting
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wish = w
	if err := n.restrict(); err != nil {
		return err
	}
	if err := n.Home.KeepWish(w); err != nil {
		return fmt.Errorf("the node obeys, but will forget this when it restarts: %w", err)
	}
	return nil
}

func (n *node) takeWish(r *http.Request) (api.Welcome, error) {
	w, err := readJSON[config.Wish](r)
	if err != nil {
		return api.Welcome{}, err
	}
	if err := w.Check(); err != nil {
		return api.Welcome{}, api.Errorf(api.Invalid, "%v", err)
	}
	if err := n.follow(w); err != nil {
		return api.Welcome{}, err
	}
	return n.welcome(r)
}

func (n *node) welcome(*http.Request) (api.Welcome, error) {
	h := &n.hosting
	h.mu.Lock()
	defer h.mu.Unlock()
	return api.Welcome{State: modeStates[h.told.mode], Reason: h.told.reason, Guests: h.guests.Load()}, nil
}

// giveWay carries out a step's Suspends and Evictions. It runs on the control loop.
func (n *node) giveWay(fx *core.Effects) {
	h, before := &n.hosting, len(n.hosting.suspended)
	for _, s := range fx.Suspends {
		n.runner.Suspend(s.Slot, s.Suspended)
		if h.suspended[s.Slot] = true; !s.Suspended {
			delete(h.suspended, s.Slot)
		}
	}
	if len(h.suspended) != before {
		n.Log.Info("giving way to the owner", "suspended_guests", len(h.suspended))
	}
	for _, slot := range fx.Evictions {
		n.runner.Evict(slot)
	}
	for _, slot := range slices.Concat(fx.Stops, fx.Evictions) {
		if h.suspended[slot] {
			n.Log.Info("sending a suspended guest elsewhere", "slot", slot)
			delete(h.suspended, slot)
		}
	}
	for _, start := range fx.Starts { // its last task may have ended as it was suspended
		delete(h.suspended, start.Slot)
	}
	if guests := n.core.Guests(); !h.guests.Swap(guests) && guests {
		select {
		case h.arrived <- struct{}{}:
		default:
		}
	}
}

// watchOwner tells the core how hard the owner presses. It sleeps while there are no guests,
// and ends before the core leaves, so that no guest is suspended as it saves its checkpoint.
func (n *node) watchOwner() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.hosting.arrived:
			n.press()
		}
	}
}

func (n *node) press() {
	tick := time.NewTicker(core.PressEvery)
	defer tick.Stop()
	sample := n.senses.pressure(n.runner.CPU)
	for alone := time.Duration(0); alone < pressLinger; alone += core.PressEvery {
		select {
		case <-n.ctx.Done():
			return
		case <-tick.C:
		}
		if idleness, short, err := sample(); err == nil { // the slower sampler logs the same error
			n.post(core.Pressed{Idleness: idleness, MemoryShort: short})
		}
		if n.hosting.guests.Load() {
			alone = 0
		}
	}
}
