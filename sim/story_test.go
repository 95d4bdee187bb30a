package sim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

const ms = time.Millisecond

// story is a grid for one test, with a record of all that its tasks did.
type story struct {
	*sim.Grid
	t *testing.T

	rtt   [3]time.Duration // within a cluster, within a site, between sites
	load  func(host int, at time.Duration) float64
	tasks map[job.ID]behaviour

	starts  []start
	results map[job.ID]map[job.Index]job.Result
	running int
	sent    map[string]int
}

type behaviour func(host int, t core.Task) (time.Duration, job.Exit)

type start struct {
	job  job.ID
	task core.Task
	host *sim.Host
	at   time.Duration
}

func takes(d time.Duration) behaviour {
	return func(int, core.Task) (time.Duration, job.Exit) { return d, job.Exit{Outcome: job.Succeeded} }
}

// newStory lays out dedicated members that all join through the first. Change
// what the test needs, then call up.
func newStory(t *testing.T, seed uint64, sites, clusters, nodes, slots int) *story {
	s := &story{
		t: t, rtt: [3]time.Duration{ms / 4, 2 * ms, 40 * ms},
		tasks: map[job.ID]behaviour{}, results: map[job.ID]map[job.Index]job.Result{}, sent: map[string]int{},
	}
	s.Grid = sim.NewGrid(s, seed)
	for i := range sites * clusters * nodes {
		s.add(fmt.Sprint("s", i/nodes/clusters), fmt.Sprint("c", i/nodes%clusters), slots)
	}
	s.Observer = sim.Observer{
		Sent:     func(_, _ *sim.Host, m overlay.Message) { s.sent[m.Kind()]++ },
		Gossiped: func(*sim.Host, *overlay.News, int) { s.sent["news"]++ },
		Started: func(h *sim.Host, j *job.Manifest, task core.Task) {
			s.running++
			s.starts = append(s.starts, start{j.ID, task, h, s.Now()})
		},
		Stopped:  func(*sim.Host, *job.Manifest, core.Task, time.Duration, bool) { s.running-- },
		Recorded: func(_ *sim.Host, j *job.Manifest, r *job.Result) { s.results[j.ID][r.Index] = *r },
	}
	return s
}

func (s *story) add(site, cluster string, slots int) *sim.Host {
	name := fmt.Sprint("n", len(s.Hosts))
	var peers []overlay.Contact
	if len(s.Hosts) > 0 {
		peers = append(peers, s.Hosts[0].Config.Self)
	}
	return s.Add(core.Config{
		Self: overlay.Contact{ID: overlay.ID(name), Addrs: []string{name}}, Name: name, Role: overlay.RoleMember,
		Path: overlay.NamedPath(site, cluster), Slots: slots, Cores: slots, Speed: 1, Dedicated: true, Confined: true,
		Traits: job.Traits{CPUs: slots, Invitation: name},
	}, peers...)
}

// up starts every host, a moment apart, and waits for the tree to settle.
func (s *story) up() *story {
	for _, h := range s.Hosts {
		h.Start()
		s.Run(2 * ms)
	}
	s.Run(10 * time.Second)
	s.checkTree()
	return s
}

func (s *story) RTT(a, b int, _ time.Duration) time.Duration {
	return s.rtt[s.Hosts[a].Config.Path.Shared(s.Hosts[b].Config.Path)]
}

func (s *story) Route(a, _ int) sim.Route { return sim.Route{Pipe: a, Bandwidth: 100e6} }

func (s *story) Task(host int, j *job.Manifest, t core.Task) (balancer.Work, job.Exit) {
	d, exit := s.tasks[j.ID](host, t)
	return balancer.Work(d), exit
}

func (s *story) OwnerLoad(host int, at time.Duration) (float64, time.Duration) {
	return s.load(host, at), at + time.Second
}

// submit returns once the job is on the origin's disk.
func (s *story) submit(origin int, count int, b behaviour, change ...func(*job.Manifest)) job.ID {
	h := s.Hosts[origin]
	m := &job.Manifest{
		ID: job.ID(fmt.Sprint("j", len(s.tasks))), Origin: h.Config.Self, Submitter: h.Config.Name,
		Axes: []job.Axis{{First: 1, Step: 1, Count: uint32(count)}},
	}
	for _, f := range change {
		f(m)
	}
	s.tasks[m.ID], s.results[m.ID] = b, map[job.Index]job.Result{}
	h.Do(core.Submit{Manifest: m})
	s.until("the job is stored", time.Second, func() bool { return h.Disk.Job(m.ID) != nil })
	return m.ID
}

func (s *story) until(what string, limit time.Duration, done func() bool) {
	s.t.Helper()
	if !s.RunUntil(limit, done) {
		s.t.Fatalf("at %v: still waiting after %v until %s", s.Now(), limit, what)
	}
}

// ends waits for a job to end, and returns how long that took.
func (s *story) ends(origin int, id job.ID, limit time.Duration) time.Duration {
	s.t.Helper()
	began := s.Now()
	s.until("job "+string(id)+" ends", limit, func() bool { return s.Hosts[origin].Disk.Done(id) })
	return s.Now() - began
}

// succeeds is ends, for a job whose every task must succeed.
func (s *story) succeeds(origin int, id job.ID, limit time.Duration) time.Duration {
	s.t.Helper()
	took := s.ends(origin, id, limit)
	if stored := s.Hosts[origin].Disk.Job(id); stored.Succeeded.Len() != stored.Manifest.Total() {
		s.t.Fatalf("job %s: only tasks %v succeeded; failed: %v", id, stored.Succeeded, stored.Failed)
	}
	return took
}

// reruns returns the tasks of a job that were started more than once.
func (s *story) reruns(id job.ID) job.Set {
	var seen, again job.Set
	for _, st := range s.starts {
		if st.job == id {
			if seen.Has(st.task.Index) {
				again.Insert(st.task.Index)
			}
			seen.Insert(st.task.Index)
		}
	}
	return again
}

// hostsOf returns the indices of the hosts that started a job's tasks.
func (s *story) hostsOf(id job.ID) []int {
	var hosts []int
	for _, st := range s.starts {
		if st.job == id {
			hosts = append(hosts, st.host.Index)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (s *story) survey(from int) []core.NodeState {
	s.t.Helper()
	var nodes []core.NodeState
	s.Hosts[from].Survey(func(n []core.NodeState) { nodes = n })
	s.until("the survey is answered", 10*time.Second, func() bool { return nodes != nil })
	return nodes
}

// checkTree requires one manager for every group with a live node, and that the
// first and last live nodes list exactly the live nodes as up.
func (s *story) checkTree() {
	s.t.Helper()
	managers := map[overlay.Group]int{}
	var live []int
	for _, h := range s.Hosts {
		if h.Node != nil {
			live = append(live, h.Index)
			for l, g := range h.Node.Self().Path {
				managers[g] += min(max(len(h.Node.Self().Claims)-l, 0), 1)
			}
		}
	}
	for g, n := range managers {
		if n != 1 {
			s.t.Fatalf("at %v: group %s has %d managers", s.Now(), g, n)
		}
	}
	for _, from := range []int{live[0], live[len(live)-1]} {
		var up []int
		for _, n := range s.survey(from) {
			if !n.Down {
				up = append(up, s.Host(n.Member.ID).Index)
			}
		}
		if slices.Sort(up); !slices.Equal(up, live) {
			s.t.Fatalf("at %v: n%d lists %v as up, want %v", s.Now(), from, up, live)
		}
	}
}

// checkQuiet requires that every node ends up with nothing to do or to say.
func (s *story) checkQuiet() {
	s.t.Helper()
	s.Run(4 * time.Minute)
	clear(s.sent)
	s.Run(2 * time.Minute)
	if len(s.sent) > 0 {
		s.t.Errorf("an idle grid sent %v", s.sent)
	}
	for _, h := range s.Hosts {
		if h.Node.Busy() || h.Disk.Parcels() > 0 {
			s.t.Errorf("%s is still busy, with %d parcels", h.Config.Name, h.Disk.Parcels())
		}
	}
}
