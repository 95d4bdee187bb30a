package overlay

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// DefaultName is the site or cluster in which a node that names none starts.
const DefaultName = "default"

// Choice says how much of a node's place its owner leaves to measured delay.
type Choice uint8

// The choices. Each allows what the ones before it do.
const (
	ChooseNothing Choice = iota // the node moves only between the parts of its cluster
	ChooseCluster
	ChooseSite
)

// StartingPlace returns where a node with these names, either of which may be
// empty, first joins the tree. Nodes that name only a cluster must meet in it,
// so their site is fixed too.
func StartingPlace(site, cluster string) (Path, Choice) {
	switch {
	case site == "" && cluster == "":
		return NamedPath(DefaultName, DefaultName), ChooseSite
	case cluster == "":
		return NamedPath(site, DefaultName), ChooseCluster
	case site == "":
		site = DefaultName
	}
	return NamedPath(site, cluster), ChooseNothing
}

// Allows reports whether a node may move from one place to another.
func (c Choice) Allows(from, to Path) bool {
	if len(to) != len(from) || len(to) != int(LevelGrid)+1 || !strings.HasPrefix(string(to[0]), string(to[1])+"/") {
		return false
	}
	return c >= ChooseSite || (to[1] == from[1] && (c == ChooseCluster || to.Cluster() == from.Cluster()))
}

// isPart reports whether p's cluster was split off a named one.
func (p Path) isPart() bool { return strings.Count(string(p[0]), "/") > 2 }

// newPart returns the path of a new group that goes by the same names as p.
func (p Path) newPart(r *rand.Rand) Path {
	part := NamedPath(p.Site(), p.Cluster())
	part[0] += Group(fmt.Sprintf("/%08x", r.Uint32()))
	return part
}

var (
	siteWords = strings.Fields(`bank bay bluff brook cape cliff coast cove crag creek dale dell delta downs dune fell fen field fjord ford
		glade glen gorge heath hill isle knoll lake marsh meadow mesa moor pass peak plain pond reef ridge shore vale`)
	clusterWords = strings.Fields(`acacia alder apple ash aspen balsa beech birch cedar cherry cork ebony elder elm fig fir hazel holly larch laurel
		lemon lime linden mango maple myrtle oak olive palm peach pear pecan pine plum poplar rowan spruce teak willow yew`)
)

// coin makes up a name. Should two groups get the same, they are one until the
// nodes that are far from the rest have left it.
func coin(words []string, r *rand.Rand) string {
	return fmt.Sprintf("%s-%d", words[r.IntN(len(words))], 100+r.IntN(900))
}

func newCluster(site string, r *rand.Rand) Path { return NamedPath(site, coin(clusterWords, r)) }

func newSite(r *rand.Rand) Path { return newCluster(coin(siteWords, r), r) }
