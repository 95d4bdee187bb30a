package place

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Pattern says which ranks exchange messages. It is a graph that takes no
// memory, because a rank's peers follow from its number.
type Pattern uint8

// The patterns.
const (
	AllToAll  Pattern = iota // every pair; assumed of a job that declares nothing
	Ring                     // the rank before and the rank after
	Mesh                     // up to four neighbours, in a square filled row by row
	Star                     // rank 0 and each other rank
	Hypercube                // ranks whose numbers differ in one bit, as in a reduction
)

var patternNames = [...]string{"all-to-all", "ring", "mesh", "star", "hypercube"}

func (p Pattern) String() string { return patternNames[p] }

// PatternNames lists the patterns in the order of their values.
func PatternNames() []string { return slices.Clone(patternNames[:]) }

// PatternNamed returns the pattern with a name.
func PatternNamed(name string) (Pattern, error) {
	i := slices.Index(patternNames[:], name)
	if i < 0 {
		return 0, fmt.Errorf("there is no pattern %q: use one of %s", name, strings.Join(patternNames[:], ", "))
	}
	return Pattern(i), nil
}

// Graph is a pattern among a number of ranks.
type Graph struct {
	pattern        Pattern
	ranks, columns int
}

// Among returns the pattern's graph for a number of ranks.
func (p Pattern) Among(ranks int) Graph {
	return Graph{p, ranks, int(math.Ceil(math.Sqrt(float64(ranks))))}
}

// AppendPeers appends the ranks that rank exchanges messages with.
func (g Graph) AppendPeers(peers []int, rank int) []int {
	add := func(peer int) {
		if peer >= 0 && peer < g.ranks && peer != rank {
			peers = append(peers, peer)
		}
	}
	switch {
	case g.pattern == AllToAll, g.pattern == Star && rank == 0, g.pattern == Ring && g.ranks < 3:
		for peer := range g.ranks {
			add(peer)
		}
	case g.pattern == Star:
		add(0)
	case g.pattern == Ring:
		add((rank + g.ranks - 1) % g.ranks)
		add((rank + 1) % g.ranks)
	case g.pattern == Mesh:
		column := rank % g.columns
		add(rank - g.columns)
		if column > 0 {
			add(rank - 1)
		}
		if column < g.columns-1 {
			add(rank + 1)
		}
		add(rank + g.columns)
	case g.pattern == Hypercube:
		for bit := 1; bit < g.ranks; bit <<= 1 {
			add(rank ^ bit)
		}
	}
	return peers
}

// degree returns about how many peers a rank has on average, and at least 1.
func (g Graph) degree() int {
	most := [...]int{AllToAll: g.ranks, Ring: 2, Mesh: 4, Star: 2, Hypercube: bits.Len(uint(g.ranks - 1))}[g.pattern]
	return max(min(most, g.ranks-1), 1)
}
