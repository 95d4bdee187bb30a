package sim_test

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/grovegrid/grove/overlay"
)

var massDeaths = flag.Uint64("deaths", 1, "how many seeds to play a mass death with, in each layout")

func TestScatteredCrowdThatStartsAtOnceFoundsGroupsInTurn(t *testing.T) {
	const nodes = 130
	a := newAtlas(t, 1, nodes, drifting(generated(1, nodes))).start(0, 0)
	for range 100 {
		if a.Run(100 * ms); len(a.groups(overlay.LevelSite)) > 10 || a.sent["sync"] > 200*nodes {
			t.Fatalf("at %v: %d sites, after %d syncs", a.Now(), len(a.groups(overlay.LevelSite)), a.sent["sync"])
		}
	}
	a.Run(5 * time.Minute)
	a.checkTree()
	a.checkTight()
	a.checkQuiet()
}

func TestSurvivorsOfAMassDeathFindEachOther(t *testing.T) {
	for _, layout := range [][3]int{{1, 1, 300}, {5, 6, 10}, {10, 10, 3}} {
		for seed := range *massDeaths {
			s := newStory(t, seed+1, layout[0], layout[1], layout[2], 1).up()
			s.Run(2 * time.Minute)
			for _, i := range rand.New(rand.NewPCG(seed+1, 1)).Perm(300)[20:] {
				s.Hosts[i].Kill()
			}
			s.Run(time.Minute)
			s.checkTree()
		}
	}
}

func TestRestartedNodeIsToldTheLandmarksAndOthersAreNotAgain(t *testing.T) {
	s := newStory(t, 1, 2, 2, 4, 1).up()
	s.checkQuiet()
	s.Hosts[15].Kill()
	s.Run(time.Second)
	s.Hosts[15].Start()
	if s.Run(5 * time.Minute); s.sent["landmarks"] != 1 {
		t.Errorf("the landmarks were sent %d times", s.sent["landmarks"])
	}
}
