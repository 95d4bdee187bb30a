package scenario

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/trace"
)

// A layout is the tree of sites, clusters and nodes, which no seed changes.
type layout struct {
	sites  []site
	nodes  int
	choice overlay.Choice
	kept   float64           // the share of the file's nodes that Shrink left
	places map[string]extent // by "site", "site/cluster", and the prefix of a cluster's nodes' names
}

// An extent is a run of nodes.
type extent struct{ first, count int }

type site struct {
	name     string
	clusters []cluster
	table    *value
}

type cluster struct {
	name string
	extent
	machines
}

type machines struct{ speed, slots, memory, capacity distribution }

func (m machines) with(t *value) machines {
	return machines{
		t.distribution("speed", m.speed, speeds), t.distribution("slots", m.slots, slotCounts),
		t.distribution("memory", m.memory, memories), t.distribution("capacity", m.capacity, works),
	}
}

// nodePrefix ends in a slash in layout.places, where no path does.
func nodePrefix(site, cluster string) string { return site + "-" + cluster + "-" }

// readLayout reads the tree up to its first keep nodes.
func readLayout(root *value, matrix *trace.Matrix, keep int) layout {
	defaults := root.table("nodes")
	defaults.allow("named", "speed", "slots", "memory", "capacity")
	usual := machines{constant(1), constant(1), constant(0), constant(0)}.with(defaults)
	if !root.has("site") {
		root.fail("site", "missing: add a [[site]] section, and a [[site.cluster]] with its nodes")
	}
	l := layout{places: map[string]extent{}}
	switch defaults.word("named", "cluster", "site", "nothing") {
	case "site":
		l.choice = overlay.ChooseCluster
	case "nothing":
		l.choice = overlay.ChooseSite
	}
	total, sites, clusters := 0, 0, 0
	for _, t := range root.tables("site") {
		t.allow("name", "count", "speed", "slots", "memory", "capacity", "cluster")
		if !t.has("cluster") {
			t.fail("cluster", "missing: add a [[site.cluster]] section below this site")
		}
		plan, size := readClusters(t, usual.with(t))
		for _, name := range readNames(t, "site", sites, MaxSites) {
			if matrix != nil && !t.has("name") && sites < len(matrix.Names) {
				name = matrix.Names[sites]
			}
			sites, clusters, total = sites+1, clusters+len(plan), total+size
			if total > MaxNodes || clusters > maxAllClusters {
				t.fail("count", "too large a grid: the limits are %d nodes and %d clusters", MaxNodes, maxAllClusters)
			}
			if t.failed() {
				return l
			}
			if l.nodes < keep {
				l.add(site{name: name, table: t}, plan, keep)
			}
		}
	}
	l.kept = float64(l.nodes) / float64(total)
	return l
}

func readClusters(site *value, usual machines) (plan []cluster, nodes int) {
	for _, t := range site.tables("cluster") {
		t.allow("name", "count", "nodes", "speed", "slots", "memory", "capacity")
		t.require("nodes", "8")
		c := cluster{count: t.whole("nodes", 1, 1, MaxNodes), machines: usual.with(t)}
		for _, c.name = range readNames(t, "cluster", len(plan), MaxClusters) {
			if slices.ContainsFunc(plan, func(other cluster) bool { return other.name == c.name }) {
				t.fail("name", "the site has a cluster named %q already", c.name)
			}
			if nodes += c.count; nodes > MaxNodes {
				t.fail("nodes", "too large a grid: the limit is %d nodes", MaxNodes)
			}
			plan = append(plan, c)
		}
	}
	return plan, nodes
}

// readNames returns the names of the places that one section stands for. Places with no
// name are numbered on from the earlier ones.
func readNames(t *value, kind string, earlier, most int) []string {
	count := t.whole("count", 1, 1, most)
	if earlier+count > most {
		t.fail("count", "too many %ss: the limit is %d", kind, most)
		return nil
	}
	name := t.text("name", kind)
	if err := config.CheckName(name); err != nil {
		t.fail("name", "%w", err)
	}
	if t.has("name") {
		if earlier = 0; !t.has("count") {
			return []string{name}
		}
	}
	names := make([]string, count)
	for i := range names {
		names[i] = name + strconv.Itoa(earlier+i+1)
	}
	return names
}

func (l *layout) add(s site, plan []cluster, keep int) {
	if _, taken := l.places[s.name]; taken {
		s.table.fail("name", "there is a site named %q already", s.name)
	}
	first := l.nodes
	for _, c := range plan {
		if c.extent = (extent{l.nodes, min(c.count, keep-l.nodes)}); c.count == 0 {
			break
		}
		prefix := nodePrefix(s.name, c.name)
		if err := config.CheckName(prefix + strconv.Itoa(c.count)); err != nil {
			s.table.fail("name", "cannot name the nodes %s1 and so on: %w", prefix, err)
		}
		if _, taken := l.places[prefix+"/"]; taken {
			s.table.fail("name", "two clusters would have a node named %s1: rename one", prefix)
		}
		l.places[s.name+"/"+c.name], l.places[prefix+"/"] = c.extent, c.extent
		l.nodes += c.count
		s.clusters = append(s.clusters, c)
	}
	l.places[s.name] = extent{first, l.nodes - first}
	l.sites = append(l.sites, s)
}

// find returns the nodes of a site, of a "site/cluster", or the node with this name.
func (l *layout) find(name string) (extent, bool) {
	if e, ok := l.places[name]; ok {
		return e, true
	}
	cut := strings.LastIndex(name, "-") + 1
	e := l.places[name[:cut]+"/"]
	n, err := strconv.Atoi(name[cut:])
	return extent{e.first + n - 1, 1}, err == nil && n >= 1 && n <= e.count
}

// selection returns the nodes that a key names, each once, or nil if it is absent.
func (l *layout) selection(t *value, key string) []int {
	var nodes []int
	seen := map[int]bool{}
	for _, name := range t.texts(key) {
		e, ok := l.find(name)
		if !ok {
			s, c := l.sites[0].name, l.sites[0].clusters[0].name
			t.fail(key, "nothing is named %.64q: name a site, a cluster or a node, as in %q, %q or %q", name, s, s+"/"+c, nodePrefix(s, c)+"1")
			return nil
		}
		for n := e.first; n < e.first+e.count; n++ {
			if !seen[n] {
				seen[n], nodes = true, append(nodes, n)
			}
		}
	}
	return nodes
}

func (l *layout) build(d dice) []Node {
	nodes := make([]Node, 0, l.nodes)
	speed, slots, memory, capacity := d.named("speed"), d.named("slots"), d.named("memory"), d.named("capacity")
	for _, s := range l.sites {
		for _, c := range s.clusters {
			for i := range c.count {
				n := c.first + i
				nodes = append(nodes, Node{
					Name: nodePrefix(s.name, c.name) + strconv.Itoa(i+1), Site: s.name, Cluster: c.name, Choice: l.choice, Dedicated: true,
					Slots: int(c.slots.draw(slots.at(n))), Speed: balancer.Speed(c.speed.draw(speed.at(n))),
					Memory: balancer.Bytes(c.memory.draw(memory.at(n))), Capacity: balancer.Work(c.capacity.draw(capacity.at(n))),
				})
			}
		}
	}
	return nodes
}

// scattered returns all nodes in a random order that visits every site before any twice,
// and every cluster before any twice.
func (l *layout) scattered(d dice) []int {
	type rank struct{ inCluster, inSite, site, node int }
	ranks := make([]rank, 0, l.nodes)
	for i, siteRank := range d.named("sites").order(len(l.sites)) {
		clusters := l.sites[i].clusters
		for j, clusterRank := range d.named("clusters").at(i).order(len(clusters)) {
			c := clusters[j]
			for k, nodeRank := range d.named("nodes").at(c.first).order(c.count) {
				ranks = append(ranks, rank{nodeRank, clusterRank, siteRank, c.first + k})
			}
		}
	}
	slices.SortFunc(ranks, func(a, b rank) int { return cmp.Or(a.inCluster-b.inCluster, a.inSite-b.inSite, a.site-b.site) })
	nodes := make([]int, len(ranks))
	for i, r := range ranks {
		nodes[i] = r.node
	}
	return nodes
}

// A portion is a share of some nodes, which each seed picks anew.
type portion struct {
	share float64
	among []int // nil for all
}

func (l *layout) portion(t *value) portion {
	if len(t.items) == 0 {
		return portion{}
	}
	return portion{t.amount("share", 1, shares), l.selection(t, "nodes")}
}

// pick draws the portion from a grid of n nodes. It falls short if too many are spared.
func (p portion) pick(n int, spared map[int]bool, d dice) []int {
	if p.among != nil {
		n = len(p.among)
	}
	var picked []int
	want := int(p.share*float64(n) + 0.5)
	for _, node := range d.order(n) {
		if p.among != nil {
			node = p.among[node]
		}
		if len(picked) < want && !spared[node] {
			picked = append(picked, node)
		}
	}
	slices.Sort(picked)
	return picked
}

func setOf(lists [][]int) map[int]bool {
	set := map[int]bool{}
	for _, nodes := range lists {
		for _, node := range nodes {
			set[node] = true
		}
	}
	return set
}
