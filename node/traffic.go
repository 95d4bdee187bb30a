package node

import (
	"net/http"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	keptMigrations, keptLinks, keptTrips = 200, 256, 60
	// Tiny tasks move, and measure links, thousands of times a second. Moves along one way
	// within migrationWindow are added up, and a link keeps one trip in each tripWindow.
	migrationWindow, tripWindow = time.Second, 250 * time.Millisecond
)

// traffic is the recent past of a node's links, for showing. Only the control loop touches it.
type traffic struct {
	migrations []api.Migration // oldest first
	serial     uint64
	links      *simplelru.LRU[overlay.ID, *api.Delay]
}

func newTraffic() traffic {
	links, _ := simplelru.NewLRU[overlay.ID, *api.Delay](keptLinks, nil) // it fails only on a size that is not positive
	return traffic{links: links}
}

func (t *traffic) note(now time.Time, events []core.Event, fx *core.Effects) {
	for _, event := range events {
		if linked, ok := event.(core.Linked); ok {
			t.link(linked.Peer.ID).HandshakeSeconds = linked.RTT.Seconds()
		}
	}
	for _, trip := range fx.Trips {
		if l := t.link(trip.Peer); len(l.Trips) == 0 || now.Sub(l.Trips[len(l.Trips)-1].At) >= tripWindow {
			l.Trips = keepLast(l.Trips, keptTrips, api.Trip{At: now, ForecastSeconds: trip.Forecast.Seconds(), MeasuredSeconds: trip.Measured.Seconds()})
		}
	}
	for _, m := range fx.Migrations {
		t.migrated(now, m)
	}
}

func (t *traffic) link(peer overlay.ID) *api.Delay {
	l, ok := t.links.Get(peer)
	if !ok {
		l = &api.Delay{Peer: peer}
		t.links.Add(peer, l)
	}
	return l
}

func (t *traffic) migrated(now time.Time, m core.Migration) {
	for k := len(t.migrations) - 1; k >= 0 && now.Sub(t.migrations[k].At) < migrationWindow; k-- {
		if like := &t.migrations[k]; like.To == m.To && like.From == m.From && like.Job == m.Job {
			like.Tasks += m.Tasks
			return
		}
	}
	t.serial++
	t.migrations = keepLast(t.migrations, keptMigrations, api.Migration{Serial: t.serial, At: now, Job: m.Job, From: m.From, To: m.To, Tasks: m.Tasks})
}

// keepLast appends to a list, and drops the first if it would have more than most.
func keepLast[T any](list []T, most int, last T) []T {
	return append(list[max(len(list)+1-most, 0):], last)
}

func (n *node) migrations(r *http.Request) ([]api.Migration, error) {
	list := []api.Migration{}
	err := n.do(r.Context(), func() { list = append(list, n.traffic.migrations...) })
	slices.Reverse(list)
	if accountOf(r.Context()) == job.Owner {
		return list, err
	}
	// A system node's callers see only their own jobs move.
	seen := map[job.ID]bool{}
	return slices.DeleteFunc(list, func(m api.Migration) bool {
		if _, known := seen[m.Job]; !known {
			s, err := n.ledger.Summary(m.Job)
			seen[m.Job] = err == nil && n.maySee(r.Context(), &s.Entry)
		}
		return !seen[m.Job]
	}), err
}

func (n *node) delays(r *http.Request) ([]api.Delay, error) {
	list := []api.Delay{}
	err := n.do(r.Context(), func() {
		for _, l := range slices.Backward(n.traffic.links.Values()) {
			d := *l
			d.ForecastSeconds, d.Trips = n.core.Delay(d.Peer).Seconds(), append([]api.Trip{}, d.Trips...)
			list = append(list, d)
		}
	})
	return list, err
}
