package overlay

import "slices"

// sitesSearched is how many of the nearest sites a node looks into for a cluster.
const sitesSearched = 2

// view is what a node has measured of the groups around it, nearest first. It
// leaves out those that the node itself speaks for.
type view struct {
	sites, clusters []*target
	// crowded says that the grid has no room for another site.
	crowded bool
}

// list calls done with the children of each target's group.
func (t *Tree) list(groups []*target, done func([]*Member)) {
	var children []*Member
	var asked []*target
	for _, g := range groups {
		if own := t.describe(g.group, true); own.Size > 0 {
			children = append(children, own.Children...)
		} else {
			asked = append(asked, &target{Member: g.Member, group: g.group, list: true})
		}
	}
	t.measure(asked, func(answered []*target) {
		if len(answered) < len(asked) {
			t.reconsider() // a manager has changed
			return
		}
		for _, g := range answered {
			children = append(children, g.Children...)
		}
		done(children)
	})
}

// targets returns up to limit of the managers at level l whose group this node may join.
func (t *Tree) targets(managers []*Member, l Level, limit int) (targets []*target) {
	for _, m := range managers {
		if len(targets) < limit && m.ID != t.self.ID && t.self.Choice.Allows(t.self.Path, m.Path) {
			targets = append(targets, &target{Member: m, group: m.Path[l]})
		}
	}
	return targets
}

// scout times the clusters of this node's site or, if wide, all sites and the
// clusters of the nearest. A cluster's manager always times those of its own.
func (t *Tree) scout(wide bool, done func(view)) {
	var v view
	manager, root := t.Manager(LevelCluster), t.root()
	if manager == nil || root == nil {
		t.reconsider()
		return
	}
	home := &target{Member: manager, group: t.self.Path[LevelSite]}
	search := func(sites []*target) {
		t.list(sites, func(managers []*Member) {
			t.measure(t.targets(managers, LevelCluster, len(sites)*MaxChildren), func(clusters []*target) {
				v.clusters = clusters
				done(v)
			})
		})
	}
	if !wide || t.self.Choice < ChooseSite {
		search([]*target{home})
		return
	}
	t.list([]*target{{Member: root, group: Grid}}, func(managers []*Member) {
		v.crowded = len(managers) >= MaxChildren
		t.measure(t.targets(managers, LevelSite, MaxChildren), func(sites []*target) {
			v.sites = sites
			near := slices.DeleteFunc(slices.Clone(sites[:min(len(sites), sitesSearched)]), func(g *target) bool {
				return !v.crowded && !g.within(slack*SiteDelay)
			})
			if manager.ID == t.self.ID && !slices.ContainsFunc(near, func(g *target) bool { return g.group == home.group }) {
				near = append(near, home)
			}
			search(near)
		})
	})
}

// first returns the nearest of the targets that match, or nil.
func first(targets []*target, match func(*target) bool) *target {
	if i := slices.IndexFunc(targets, match); i >= 0 {
		return targets[i]
	}
	return nil
}
