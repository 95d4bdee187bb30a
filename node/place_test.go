package node

import (
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func TestANodeThatNamesNoPlaceJoinsItsNeighboursAndRemembers(t *testing.T) {
	a := up(t, newHome(t), settings("a", 0))
	unnamed := settings("b", 1)
	unnamed.Site, unnamed.Cluster = "", "auto"
	b := needConfinement(up(t, newHome(t), a.invited(api.Terms{}, unnamed)))
	eventually(t, "b is in a's cluster", func() bool { return a.sees(2)[1].Cluster == "lab" })

	id := a.script(1, `printf %s "$GROVE_SITE/$GROVE_CLUSTER"`)
	results, _ := a.follow(id, api.ByIndex, api.Cursor{})
	equal(t, "the task's place", string(a.stdout(id, results[0])), "site/lab")

	b.quit()
	check(t, b.result())
	b = up(t, b.home, unnamed)
	equal(t, "the place after a restart", b.info.Site+"/"+b.info.Cluster, "site/lab")
}
