package place

import (
	"math/rand/v2"
)

// setting is a checked Problem, with its hosts arranged as a tree.
type setting struct {
	demand
	job           Job
	hosts         []Host
	network       Network
	oversubscribe bool
	origin        int
	rand          *rand.Rand

	room     []int // by host: how many ranks it may take
	clusters []group
	sites    []group
	cluster  []int // by host
	spent    int   // steps of search
}

// group is a cluster, whose children are hosts, or a site, whose children are clusters.
type group struct {
	children []int
	site     int // of a cluster
	first    int // the host that speaks for it in questions about links
	room     int
}

func (p *Problem) setting() (*setting, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	n := p.Network
	s := &setting{
		demand: p.Job.demand(), job: p.Job, hosts: p.Hosts, oversubscribe: p.Oversubscribe, origin: p.Origin, rand: rand.New(rand.NewPCG(p.Seed, 0)),
		network: Network{n.Cluster.or(typical.Cluster), n.Site.or(typical.Site), n.Grid.or(typical.Grid), n.Between},
		room:    make([]int, len(p.Hosts)), cluster: make([]int, len(p.Hosts)),
	}
	sites, clusters := map[string]int{}, map[[2]string]int{}
	for i, h := range p.Hosts {
		site, known := sites[h.Site]
		if !known {
			site = len(s.sites)
			sites[h.Site], s.sites = site, append(s.sites, group{first: i})
		}
		c, known := clusters[[2]string{h.Site, h.Cluster}]
		if !known {
			c = len(s.clusters)
			clusters[[2]string{h.Site, h.Cluster}], s.clusters = c, append(s.clusters, group{site: site, first: i})
			s.sites[site].children = append(s.sites[site].children, c)
		}
		if s.room[i] = s.free(i); s.oversubscribe && h.Slots >= s.slots {
			s.room[i] = s.ranks
		}
		s.cluster[i], s.clusters[c].children = c, append(s.clusters[c].children, i)
		s.clusters[c].room += s.room[i]
		s.sites[site].room += s.room[i]
	}
	return s, nil
}

// free returns how many ranks fit in a host's free slots and memory.
func (s *setting) free(host int) int {
	h := &s.hosts[host]
	fit := min(max(h.Slots-h.Running, 0)/s.slots, s.ranks)
	if s.memory > 0 {
		fit = int(min(int64(fit), int64(h.Memory/s.memory)))
	}
	return fit
}

func (s *setting) ask(a, b int, level Link) Link {
	if s.network.Between == nil || a == b {
		return level
	}
	return s.network.Between(min(a, b), max(a, b)).or(level)
}

// inside returns the link between the hosts of a cluster, which is also each one's port.
func (s *setting) inside(cluster int) Link {
	hosts := s.clusters[cluster].children
	return s.ask(hosts[0], hosts[len(hosts)-1], s.network.Cluster)
}

func (s *setting) betweenSites(a, b int) Link {
	return s.ask(s.sites[a].first, s.sites[b].first, s.network.Grid)
}

// between returns the link between a host of one cluster and a host of another, or of the same.
func (s *setting) between(a, b int) Link {
	switch from, to := &s.clusters[a], &s.clusters[b]; {
	case a == b:
		return s.inside(a)
	case from.site == to.site:
		return s.ask(from.first, to.first, s.network.Site)
	default:
		return s.betweenSites(from.site, to.site)
	}
}
