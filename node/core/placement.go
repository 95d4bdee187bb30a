package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/place"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// maxHabits is how many commands' behaviour an origin keeps for placing their next gangs.
const maxHabits = 256

// habitFade is the weight that a habit keeps each time that a gang is placed.
const habitFade = 0.75

// habit is how much the ranks of a command were seen to compute and to send.
type habit struct {
	command   []string
	cpu, sent float64 // seconds, and bytes
	// apart says that its latest gang has several hosts. Messages within one are not seen.
	apart bool
}

// Room returns how many of a job's tasks the node could run at once if it ran nothing else.
func (s *NodeState) Room(m *job.Manifest) int {
	if s.Down || s.DiskShort || s.Traits == nil || !runs(m, s.Member) || !admits(m, s.Member.Role) {
		return 0
	}
	if lack, _ := m.Needs.Lack(s.Traits, m.Trusted(s.Member.ID)); lack != 0 {
		return 0
	}
	slots := s.Open(m)
	if slots > 0 && s.Usable == s.Slots {
		slots = max(slots, s.Traits.CPUs)
	}
	if m.Ranks > 0 {
		// Ranks wait for each other, so more of them than cores would all run slower.
		slots = min(slots, max(s.Traits.CPUs, 1))
	}
	return offered(slots, s.Traits.Memory, s.Traits.GPUs).holds(taken(&m.Needs, 1))
}

// Open returns the slots that the node's owner leaves to a job. The origin's jobs are its owner's.
func (s *NodeState) Open(m *job.Manifest) int {
	if s.Member.ID == m.Origin.ID {
		return s.Slots
	}
	return s.Usable
}

// Vacancy returns how many of them it could start now, if it forgot that many booked slots.
func (s *NodeState) Vacancy(m *job.Manifest, booked int) int {
	room := s.Room(m)
	if busy := s.Running + max(s.Booked-booked, 0); busy > 0 && room > 0 {
		return min(room, offered(s.Open(m)-busy, s.Memory, s.GPUs).holds(taken(&m.Needs, 1)))
	}
	return room
}

// candidate is a node, and how many ranks it is asked for at most.
type candidate struct {
	*NodeState
	ranks int
}

// review places the waiting gang on idle slots if there are enough, and otherwise on
// the nodes that should be clear soonest, unless its present hosts are nearly as good.
func (c *coordinator) review(nodes []NodeState) {
	n, j, m := c.h.n, c.h.job, &c.muster
	var idle, all []candidate
	barred := 0
	for i := range nodes {
		s := &nodes[i]
		if j.bars(s.Member.ID) {
			barred += s.Room(j.manifest)
		} else if room := s.Room(j.manifest); room > 0 {
			idle, all = append(idle, candidate{s, s.Vacancy(j.manifest, c.bookedAt(s.Member.ID))}), append(all, candidate{s, room})
		}
	}
	if short := roomOf(all) < m.tasks.Len(); short != m.short {
		m.short = short
		n.remuster()
	}
	if m.short {
		if c.dismiss(); roomOf(all)+barred >= m.tasks.Len() {
			c.failUnstarted(m.tasks)
		}
		return
	}
	var present, wait time.Duration
	for _, g := range m.hosts {
		present = max(present, g.ready-n.now)
	}
	if roomOf(idle) < m.tasks.Len() {
		slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(a.Clear, b.Clear) })
		idle = nil
		for room := 0; len(idle) < len(all) && (room < m.tasks.Len() || all[len(idle)].Clear <= wait); {
			next := all[len(idle)]
			if room < m.tasks.Len() {
				wait = next.Clear + next.Clear/4
			}
			idle, room = append(idle, next), room+next.ranks
		}
	}
	if len(m.hosts) == 0 || 2*wait < present {
		c.book(c.place(idle))
	}
}

func roomOf(list []candidate) (ranks int) {
	for _, c := range list {
		ranks += c.ranks
	}
	return ranks
}

func (c *coordinator) bookedAt(node overlay.ID) int {
	for _, g := range c.muster.hosts {
		if g.ID == node {
			return g.tasks.Len() * c.h.job.manifest.Needs.Width()
		}
	}
	return 0
}

// place chooses each rank's host among candidates that have room for all.
func (c *coordinator) place(candidates []candidate) (hosts []*gangHost) {
	n, j, first := c.h.n, c.h.job, c.muster.tasks[0].First
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.ranks == 0 })
	// Of places that are equally good, the nearest to the inputs comes first.
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Compare(n.cfg.Path.Shared(a.Member.Path), n.cfg.Path.Shared(b.Member.Path))
	})
	learned := c.habit()
	problem := place.Problem{
		Job:     place.Job{Ranks: j.manifest.Gang(), Work: j.work()},
		Network: n.network(candidates), Seed: n.rand.Uint64(),
	}
	if learned.cpu > 0 {
		problem.Job.Compute, problem.Job.Communication = place.Shares(learned.cpu, learned.sent)
	}
	for _, s := range candidates {
		path := s.Member.Path
		problem.Hosts = append(problem.Hosts, place.Host{
			Slots: s.ranks, Speed: s.Member.Speed * balancer.Speed(max(s.Member.Idleness/100, leastShare)),
			Site: string(path[len(path)-2]), Cluster: string(path[0]),
		})
	}
	method, _ := place.Named(n.cfg.Learners.Placement)
	plan, err := method.Place(&problem)
	if err != nil {
		n.warn("job %s: %v", j.id, err)
	}
	chosen := make([]*gangHost, len(candidates))
	for rank, k := range plan {
		if member := candidates[k].Member; chosen[k] == nil {
			chosen[k] = &gangHost{Contact: member.Contact, name: member.Name, speed: member.Speed, heard: n.now}
			hosts = append(hosts, chosen[k])
		}
		chosen[k].tasks.Insert(first + job.Index(rank))
	}
	learned.placed(len(hosts))
	return hosts
}

// network forecasts each level's links from the median of this node's own.
func (n *Node) network(candidates []candidate) place.Network {
	var links [overlay.LevelGrid + 1][]place.Link
	for _, s := range candidates {
		if id, l := s.Member.ID, min(n.cfg.Path.Shared(s.Member.Path), overlay.LevelGrid); n.links[id] != nil {
			links[l] = append(links[l], place.Link{Delay: n.delay(id), Bandwidth: n.bandwidth(id)})
		}
	}
	median := func(l overlay.Level) place.Link {
		if len(links[l]) == 0 {
			return place.Link{}
		}
		slices.SortStableFunc(links[l], func(a, b place.Link) int { return cmp.Compare(a.Delay, b.Delay) })
		return links[l][len(links[l])/2]
	}
	return place.Network{Cluster: median(overlay.LevelCluster), Site: median(overlay.LevelSite), Grid: median(overlay.LevelGrid)}
}

// habit returns what is known of the job's command, which becomes the last to be forgotten.
func (c *coordinator) habit() *habit {
	n, command := c.h.n, c.h.job.manifest.Args
	h := habit{command: command}
	if i := slices.IndexFunc(n.habits, func(h habit) bool { return slices.Equal(h.command, command) }); i >= 0 {
		h = n.habits[i]
		n.habits = slices.Delete(n.habits, i, i+1)
	}
	n.habits = append(n.habits[max(len(n.habits)+1-maxHabits, 0):], h)
	return &n.habits[len(n.habits)-1]
}

// sampled adds a sample of one of the job's tasks to its command's habit.
func (c *coordinator) sampled(s profile.Sample) {
	if c.h.job.manifest.Ranks == 0 {
		return
	}
	if h := c.habit(); h.apart {
		h.cpu, h.sent = h.cpu+max(s.CPU.Seconds(), 0), h.sent+float64(max(s.Network, 0))/2
	}
}

// placed notes that a gang was given so many hosts. What earlier ones did fades.
func (h *habit) placed(hosts int) {
	h.apart = hosts > 1
	h.cpu, h.sent = h.cpu*habitFade, h.sent*habitFade
}
