package p2p

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/beat"
)

const (
	watchEvery = time.Second
	// sleepGap is how late a look must be, by the wall clock, to show that the machine
	// has slept. The monotonic clock may stand still meanwhile.
	sleepGap = 5 * time.Second
)

// watch follows the machine's clock and interfaces, and keeps the node's standing current.
type watch struct {
	*Network
	cfg      Config
	ips      []netip.Addr
	own      []string
	looked   time.Time
	beacon   beacon
	bulletin bulletin
	listed   bool          // the last look could list the interfaces
	remap    chan struct{} // tells the port mapper that the router may be another
}

func (n *Network) startWatch(cfg Config) error {
	if err := CheckAnnounce(cfg.Announce); err != nil {
		return err
	}
	if cfg.wallClock == nil {
		cfg.wallClock = func() time.Time { return time.Now().Round(0) }
	}
	s := &n.standing
	s.stale, s.relocated, s.changed = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	s.testimonies = map[overlay.ID]testimony{}
	w := &watch{Network: n, cfg: cfg, looked: cfg.wallClock(), bulletin: openBulletin(), remap: make(chan struct{}, 1)}
	w.look()
	s.review(n.identity.ID(), nil, time.Now())
	n.workers.Go(w.run)
	if cfg.PortMap {
		n.workers.Go(func() { n.mapPort(w.remap) })
	}
	return nil
}

func (w *watch) run() {
	defer w.beacon.stop()
	defer w.bulletin.close()
	for tick := beat.After(watchEvery); ; {
		var moved bool
		select {
		case <-tick:
			moved, tick = w.look(), beat.After(watchEvery)
		case <-w.standing.stale:
		case <-w.closing:
			return
		}
		news, leads := w.standing.review(w.identity.ID(), w.neighbours(), time.Now())
		for _, lead := range leads {
			w.linkFor(lead, false)
		}
		if (moved || news) && w.cfg.Moved != nil {
			r := w.Reach()
			w.cfg.Moved(r.Addrs, r.State == Unreachable)
		}
	}
}

func (w *watch) currentIPs() []netip.Addr {
	if w.bulletin.quiet() && w.listed {
		return w.ips
	}
	ips, err := interfaceIPs()
	if w.listed = err == nil; !w.listed {
		w.refusals.Do(func() { w.log.Warn("cannot list the network interfaces; name an address with --listen", "error", err) })
		return w.ips
	}
	return ips
}

// look reports whether the machine has slept, or has other addresses than it had.
func (w *watch) look() bool {
	now := w.cfg.wallClock()
	slept := now.Sub(w.looked) > sleepGap
	w.looked = now
	ips := w.currentIPs()
	for _, b := range w.neighbours() {
		from := addrPort(b.conn.raw.LocalAddr()).Addr()
		switch {
		case slices.Contains(w.ips, from) && !slices.Contains(ips, from):
			b.fail(errors.New("this machine no longer has the link's address"))
		case slept:
			w.workers.Go(b.demandAnswer)
		}
	}
	local := advertise(w.bound(), ips)
	if slept || w.ips != nil && !slices.Equal(local, advertise(w.bound(), w.ips)) {
		select {
		case w.remap <- struct{}{}:
		default:
		}
	}
	w.ips = ips

	own := local
	w.standing.mu.Lock()
	if mapped := w.standing.mapped; mapped != "" {
		own = putFirst(own, mapped)
	}
	w.standing.mu.Unlock()
	for _, addr := range slices.Backward(w.cfg.Announce) {
		own = putFirst(own, addr)
	}
	if !slept && slices.Equal(own, w.own) {
		return false
	}
	w.own = own
	w.standing.relocate(own)
	if w.cfg.MDNS {
		if err := w.beacon.start(w.identity.ID(), local); err != nil {
			w.log.Warn("cannot answer mDNS", "error", err)
		}
	}
	return true
}

// demandAnswer breaks a link that is silent, long before a keep-alive would.
func (l *link) demandAnswer() {
	limit := time.AfterFunc(dialTimeout, func() { l.fail(errors.New("no answer after waking")) })
	defer limit.Stop()
	var session *yamux.Session
	if l.conn.As(&session) {
		if _, err := session.Ping(); err != nil {
			l.fail(err)
		}
	}
}
