package fault

import (
	"fmt"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

const (
	// One seed in largeEvery has enough nodes for subletting.
	largeEvery = 400
	memory     = 4 << 30
)

var shares = []string{"/scratch"}

// world is the machines of a trial.
type world struct {
	rtt     [3]time.Duration // within a cluster, within a site, between sites
	members []*sim.Host
	// doomed may vanish for good. It and liar may be nil.
	doomed, liar *sim.Host
	large        bool
}

// build lays out the grid, starts it, and lets the tree settle.
func (t *trial) build() {
	t.rtt = [3]time.Duration{time.Millisecond / 4, 2 * time.Millisecond, pick[time.Duration](t, 10, 40, 200) * time.Millisecond}
	t.SyncTime = pick[time.Duration](t, 1, 2, 20, 150) * time.Millisecond
	count, sites, clusters := 2+t.rand.IntN(6), 1+t.rand.IntN(2), 1+t.rand.IntN(2)
	if t.large = t.seed%largeEvery == largeEvery-1; t.large {
		count, sites, clusters = 72, 2, 2
	}
	volunteers := t.oneIn(3)
	for i := range count {
		name, slots := fmt.Sprint("n", i), t.rand.IntN(4)
		if i == 0 {
			slots = max(slots, 1)
		}
		cfg := core.Config{
			Self: overlay.Contact{ID: overlay.ID(name), Addrs: []string{name}}, Name: name, Role: overlay.RoleMember,
			Path:  overlay.NamedPath(fmt.Sprint("s", t.rand.IntN(sites)), fmt.Sprint("c", t.rand.IntN(clusters))),
			Slots: slots, Cores: max(slots, 1), Speed: 1, Dedicated: true, Confined: true, Keepers: core.Keepers,
			Traits: job.Traits{CPUs: slots, Memory: memory, GPUs: i % 2, Invitation: name, Shares: shares}, Writable: shares,
		}
		var peers []overlay.Contact
		if i > 0 {
			peers = append(peers, t.Hosts[0].Config.Self)
			if volunteers && t.oneIn(2) {
				cfg.Role = overlay.RoleVolunteer
			}
		}
		h := t.Add(cfg, peers...)
		switch {
		case cfg.Role == overlay.RoleMember:
			t.members = append(t.members, h)
		case t.oneIn(2):
			t.liar = h
		}
		t.logf("%s: role %v in %s, with %d slots", name, cfg.Role, cfg.Path[0], slots)
	}
	if len(t.members) > 1 && t.oneIn(3) {
		t.doomed = pick(t, t.members[1:]...)
	}
	t.used, t.stilled = make([][3]int64, count), make([]bool, count)
	for _, h := range t.Hosts {
		h.Start()
		t.pass(2 * time.Millisecond)
	}
	t.pass(10 * time.Second)
}

// room returns how many of a job's tasks can run at once, and on how many hosts,
// without the hosts that it cannot count on.
func (t *trial) room(m *job.Manifest) (tasks, hosts int) {
	for _, h := range t.Hosts {
		lack, _ := m.Needs.Lack(&h.Config.Traits, false)
		if h != t.doomed && h != t.liar && lack == 0 && h.Config.Slots > 0 && (m.Volunteers || h.Config.Role == overlay.RoleMember) {
			tasks, hosts = tasks+h.Config.Slots/m.Needs.Width(), hosts+1
		}
	}
	return tasks, hosts
}

func (t *trial) RTT(a, b int, _ time.Duration) time.Duration {
	return t.rtt[t.Hosts[a].Config.Path.Shared(t.Hosts[b].Config.Path)]
}

func (*trial) Route(a, _ int) sim.Route { return sim.Route{Pipe: a, Bandwidth: 100e6} }

func (*trial) OwnerLoad(int, time.Duration) (float64, time.Duration) { return 0, overlay.Never }
