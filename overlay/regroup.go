package overlay

import (
	"cmp"
	"slices"
	"time"
)

const (
	// MaxChildren is how many nodes a cluster has before it splits. No automatic
	// group is founded in a site or grid that has as many children.
	MaxChildren = 64
	// smallGroup is the largest group that merges into another. A split leaves
	// larger ones, so that neither undoes the other.
	smallGroup = 24
	// splitPause gathers the nodes that arrive together, and lets those go that
	// are only passing through.
	splitPause = 2 * time.Second
	// settleTime is how long after a move a node expects to find groups that
	// others founded at the same time.
	settleTime = 2 * time.Minute
)

// hasParts reports whether this node knows its named cluster to have been split.
func (t *Tree) hasParts() bool {
	if r := t.roster(LevelSite); r != nil {
		for i := range r.entries {
			if e := &r.entries[i]; e.Path.isPart() && r.active(e) && ChooseNothing.Allows(t.self.Path, e.Path) {
				return true
			}
		}
	}
	return t.self.Path.isPart()
}

// splitSoon follows a node's joining this one's cluster, or its becoming the manager.
func (t *Tree) splitSoon() {
	if r := t.rosters[LevelCluster]; t.splitDue == Never && len(r.entries) >= MaxChildren && t.Manages(LevelCluster) && len(r.live()) >= MaxChildren {
		t.splitDue = t.now + splitPause
	}
}

// split divides a cluster that is too large evenly. The best candidates for manager stay.
func (t *Tree) split() {
	if t.now < t.splitDue {
		return
	}
	t.splitDue = Never
	r, path := t.rosters[LevelCluster], t.self.Path
	own := t.describe(r.group, false)
	if own.Size <= MaxChildren || !t.Manages(LevelCluster) {
		return
	}
	nodes, parts := append([]*Member{t.self}, r.best(own.Size)...), (own.Size+MaxChildren-1)/MaxChildren
	for k := 1; k < parts; k++ {
		part := nodes[k*len(nodes)/parts : (k+1)*len(nodes)/parts]
		to := newCluster(path.Site(), t.rand)
		if own.Choice == ChooseNothing {
			to = path.newPart(t.rand)
		}
		t.out.Send(part[0].Contact, &Refer{Group: r.group, To: to, Via: t.self.Contact})
		t.refer(part[1:], Refer{To: to, Via: part[0].Contact, Follow: true})
	}
	t.splitDue = t.now + patience
}

// regroup merges the cluster that this node manages into one nearby, or takes it to another site.
func (t *Tree) regroup(v view) {
	if !t.Manages(LevelCluster) {
		t.reconsider()
		return
	}
	path := t.self.Path
	own, site := t.describe(path[LevelCluster], false), t.describe(path[LevelSite], false)
	if g := t.merger(own, v.clusters, LevelCluster, ClusterDelay); g != nil {
		t.unplaced, t.leaving = false, &Refer{To: g.Path, Via: g.Contact}
		t.refer(t.rosters[LevelCluster].live(), *t.leaving)
		return
	}
	if own.Choice < ChooseSite {
		t.stay()
		return
	}
	siblings := slices.DeleteFunc(v.clusters, func(g *target) bool { return g.Path[LevelSite] != path[LevelSite] })
	home := first(v.sites, func(g *target) bool { return g.group == path[LevelSite] })
	v.sites = slices.DeleteFunc(v.sites, func(g *target) bool { return g == home })
	// Sites that have long been apart must be much nearer than that, or drift would join them.
	limit := SiteDelay / slack
	if t.unplaced || t.urged || t.now < t.settles {
		limit = SiteDelay
	}
	if t.estranged(siblings, LevelSite, SiteDelay) {
		if !t.confirmed() {
			return
		}
		if to, ok := t.found(v); ok && !v.crowded {
			t.lead(to)
			return
		}
	} else if g := t.merger(site, v.sites, LevelSite, limit); g != nil && (home == nil || g.least() < home.least()) {
		// The other clusters follow if they too are near enough.
		for _, sibling := range siblings {
			t.out.Send(sibling.Contact, &Refer{Group: sibling.group})
		}
		t.lead(&Refer{To: newCluster(g.Path.Site(), t.rand), Via: g.Contact})
		return
	}
	t.stay()
}

// merger returns the nearest of the groups into which this node's, at level l, should
// merge. Of two that could both move the smaller does, so the others are urged to come.
func (t *Tree) merger(own Echo, groups []*target, l Level, limit time.Duration) *target {
	path := t.self.Path
	var smaller []*target
	for _, g := range groups {
		if !g.within(limit) || own.Size+g.Size > MaxChildren || g.group == path[l] {
			continue
		}
		goes := own.Size <= smallGroup && own.Choice.Allows(path, g.Path)
		comes := g.Size <= smallGroup && g.Echo.Choice.Allows(g.Path, path)
		if goes && (!comes || t.unplaced || cmp.Or(cmp.Compare(own.Size, g.Size), cmp.Compare(g.group, path[l])) < 0) {
			return g
		}
		if comes {
			smaller = append(smaller, g)
		}
	}
	for _, g := range smaller {
		t.out.Send(g.Contact, &Refer{Group: g.group})
	}
	return nil
}

// lead founds a cluster, and has the one that this node manages follow it there.
func (t *Tree) lead(to *Refer) {
	t.unplaced, t.leaving = false, to
	t.refer(t.rosters[LevelCluster].live(), Refer{To: to.To, Via: t.self.Contact, Follow: true})
}

// refer moves nodes of the cluster that this one manages.
func (t *Tree) refer(nodes []*Member, m Refer) {
	m.Group = t.self.Path[LevelCluster]
	for _, node := range nodes {
		t.out.Send(node.Contact, &m)
	}
}
