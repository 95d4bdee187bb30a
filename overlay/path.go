package overlay

import (
	"slices"
	"strings"
)

// Group names a cluster, a site or the grid.
type Group string

// Grid is the group at the root of the tree.
const Grid Group = "/"

// Level counts groups upward from a node's cluster, which is level 0.
type Level int

// The levels of a tree of named clusters and sites.
const (
	LevelCluster Level = iota
	LevelSite
	LevelGrid
)

func (l Level) String() string {
	switch l {
	case LevelCluster:
		return "cluster"
	case LevelSite:
		return "site"
	}
	return "grid"
}

// Path lists the groups that hold a node, from its cluster up to Grid.
type Path []Group

// NamedPath returns the path of a named cluster. Names hold no slash.
func NamedPath(site, cluster string) Path {
	return Path{Group("/" + site + "/" + cluster), Group("/" + site), Grid}
}

// Cluster returns the name of the path's cluster.
func (p Path) Cluster() string {
	_, cluster := p[0].Names()
	return cluster
}

// Site returns the name of the path's site.
func (p Path) Site() string {
	site, _ := p[0].Names()
	return site
}

// Names returns what people call a cluster. The parts of one that has split,
// "/site/cluster/part", go by the name of the whole.
func (g Group) Names() (site, cluster string) {
	site, cluster, _ = strings.Cut(strings.TrimPrefix(string(g), "/"), "/")
	cluster, _, _ = strings.Cut(cluster, "/")
	return site, cluster
}

// Level returns the level of g in p, or -1.
func (p Path) Level(g Group) Level { return Level(slices.Index(p, g)) }

// Top returns the level of the grid.
func (p Path) Top() Level { return Level(len(p) - 1) }

// Shared returns the lowest level of p whose group also holds other.
func (p Path) Shared(other Path) Level {
	for l, g := range p {
		if slices.Contains(other, g) {
			return Level(l)
		}
	}
	return p.Top()
}

// Valid reports whether p leads from a cluster to the grid without repeats.
func (p Path) Valid() bool {
	const maxDepth = 8
	if len(p) < 2 || len(p) > maxDepth || p[len(p)-1] != Grid {
		return false
	}
	for l, g := range p {
		if p.Level(g) != Level(l) {
			return false
		}
	}
	return true
}
