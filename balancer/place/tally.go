package place

// tally counts by small keys, and is cleared in time that depends only on the keys counted.
type tally struct {
	count []int
	keys  []int // in order of first use
}

func newTally(size int) tally { return tally{count: make([]int, size)} }

// add raises a count by n, which is above 0.
func (t *tally) add(key, n int) {
	if t.count[key] == 0 {
		t.keys = append(t.keys, key)
	}
	t.count[key] += n
}

func (t *tally) clear() {
	for _, key := range t.keys {
		t.count[key] = 0
	}
	t.keys = t.keys[:0]
}

// census counts a plan's ranks by host, cluster and site.
type census struct {
	*setting
	byHost, byCluster, bySite tally
	inSite                    [][]int // by site: its clusters that have ranks
}

func (s *setting) census() *census {
	return &census{s, newTally(len(s.hosts)), newTally(len(s.clusters)), newTally(len(s.sites)), make([][]int, len(s.sites))}
}

func (c *census) take(plan Plan) {
	for _, site := range c.bySite.keys {
		c.inSite[site] = c.inSite[site][:0]
	}
	c.byHost.clear()
	c.byCluster.clear()
	c.bySite.clear()
	for _, h := range plan {
		c.byHost.add(h, 1)
	}
	for _, h := range c.byHost.keys {
		c.byCluster.add(c.cluster[h], c.byHost.count[h])
	}
	for _, cluster := range c.byCluster.keys {
		site := c.clusters[cluster].site
		c.bySite.add(site, c.byCluster.count[cluster])
		c.inSite[site] = append(c.inSite[site], cluster)
	}
	c.spent += len(plan) + len(c.byHost.keys)
}

// eachPipe visits the links between clusters and between sites, with how many pairs of ranks each one parts.
func (c *census) eachPipe(visit func(l Link, pairs int)) {
	for i, site := range c.bySite.keys {
		for _, other := range c.bySite.keys[:i] {
			visit(c.betweenSites(site, other), c.bySite.count[site]*c.bySite.count[other])
		}
		c.spent += i
		for k, cluster := range c.inSite[site] {
			for _, other := range c.inSite[site][:k] {
				visit(c.between(cluster, other), c.byCluster.count[cluster]*c.byCluster.count[other])
			}
			c.spent += k
		}
	}
}
