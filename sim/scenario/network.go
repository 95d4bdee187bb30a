package scenario

import (
	"time"

	"github.com/grovegrid/grove/overlay"
)

// A network holds square tables of links, one after another: that between sites, then
// for each site that between its clusters, whose diagonal is the inside of a cluster.
type network struct {
	seats []seat // by node
	sites int
	links []link
}

type seat struct {
	site, cluster int32 // the cluster is counted within the site
	row           int32 // where the links from this cluster start
}

type link struct {
	rtt             time.Duration
	drifting        *linkKind
	series          *replay // in milliseconds
	bandwidth, loss float64
	dice            dice
}

// A Route is the way from one node to another.
type Route struct {
	Level overlay.Level // of the smallest group that holds both
	// Pipe is the directed bottleneck that transfers share: one for each ordered pair of
	// sites, one for each ordered pair of a site's clusters, and within a cluster the sender's port.
	Pipe      int
	Bandwidth float64 // bytes a second
	Loss      float64 // the chance, from 0 to 0.9, that a packet is lost
}

func (n *network) between(a, b int) (link int, level overlay.Level) {
	from, to := n.seats[a], n.seats[b]
	switch {
	case from.site != to.site:
		return int(from.site)*n.sites + int(to.site), overlay.LevelGrid
	case from.cluster != to.cluster:
		return int(from.row + to.cluster), overlay.LevelSite
	}
	return int(from.row + to.cluster), overlay.LevelCluster
}

// RTT returns the round trip between two nodes at a time. It is symmetric, and 0 from a
// node to itself.
func (w *World) RTT(a, b int, at time.Duration) time.Duration {
	if a == b {
		return 0
	}
	i, _ := w.between(a, b)
	l := &w.links[i]
	switch {
	case l.series != nil:
		ms, _ := l.series.find(at)
		return time.Duration(ms * float64(time.Millisecond))
	case l.drifting != nil:
		// The link moves in a straight line to a new random level in each period.
		period := l.drifting.driftPeriod
		step, part := int(at/period), float64(at%period)/float64(period)
		level := (1-part)*l.dice.at(step).unit() + part*l.dice.at(step+1).unit()
		return time.Duration(float64(l.rtt) * (1 + l.drifting.drift*(2*level-1)))
	}
	return l.rtt
}

// Route returns the way from node a to node b.
func (w *World) Route(a, b int) Route {
	i, level := w.between(a, b)
	r := Route{Level: level, Pipe: i, Bandwidth: w.links[i].bandwidth, Loss: w.links[i].loss}
	if level == overlay.LevelCluster {
		r.Pipe = len(w.links) + a
	}
	return r
}

// Pipes returns a number above every Route's Pipe.
func (w *World) Pipes() int { return len(w.links) + len(w.seats) }
