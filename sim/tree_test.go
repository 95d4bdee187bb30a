package sim_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim"
)

func TestNodesThatStartTogetherFormOneTree(t *testing.T) {
	for seed := range uint64(20) {
		s := newStory(t, seed, 3, 3, 4, 1)
		r := rand.New(rand.NewPCG(seed, 1))
		for _, h := range s.Hosts {
			s.At(time.Duration(r.IntN(50))*ms, h.Start)
		}
		s.Run(5 * time.Second)
		s.checkTree()
		s.checkQuiet()
	}
}

func TestManagerStaysWhenABetterNodeJoins(t *testing.T) {
	s := newStory(t, 1, 1, 1, 2, 1)
	s.load = func(int, time.Duration) float64 { return 0 }
	s.Hosts[0].Config.Dedicated = false
	s.up()
	if got := len(s.Hosts[0].Node.Self().Claims); got != 3 {
		t.Fatalf("the first node manages %d groups after a dedicated one joined, want 3", got)
	}
}

func TestMemberTakesOverFromAVolunteer(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 1)
	s.Hosts[0].Config.Role = overlay.RoleVolunteer
	s.up()
	if got := len(s.Hosts[0].Node.Self().Claims); got != 0 {
		t.Fatalf("a volunteer manages %d groups over members", got)
	}
}

func TestTreeMendsWithinTwoSecondsOfLosingAnyNode(t *testing.T) {
	for victim := range 8 {
		t.Run(fmt.Sprint("n", victim), func(t *testing.T) {
			s := newStory(t, 1, 2, 2, 2, 1).up()
			s.Hosts[victim].Kill()
			s.Run(2 * time.Second)
			s.checkTree()
		})
	}
}

func TestTreeOutlivesAllItsManagers(t *testing.T) {
	s := newStory(t, 1, 3, 3, 3, 1).up()
	for _, h := range s.Hosts {
		if len(h.Node.Self().Claims) > 0 {
			h.Kill()
		}
	}
	s.Run(10 * time.Second)
	s.checkTree()
}

func TestRestartedNodeLeavesNoGhost(t *testing.T) {
	s := newStory(t, 1, 2, 2, 2, 1).up()
	moved := s.Hosts[2]
	moved.Kill()
	s.Run(time.Second)
	moved.Config.Path = overlay.NamedPath("s1", "c0")
	moved.Start()
	s.Run(5 * time.Second)
	s.checkTree()
	if nodes := s.survey(0); len(nodes) != 8 {
		t.Fatalf("%d nodes are listed, want 8", len(nodes))
	}
}

func TestPartitionHealsAfterHours(t *testing.T) {
	for seed := range uint64(10) {
		s := newStory(t, seed, 2, 2, 3, 1).up()
		var side []*sim.Host
		for _, i := range rand.New(rand.NewPCG(seed, 2)).Perm(12)[:1+seed%6] {
			side = append(side, s.Hosts[i])
		}
		s.Cut(side...)
		s.Run(3 * time.Hour)
		s.Cut()
		s.Run(time.Minute)
		s.checkTree()
		s.checkQuiet()
	}
}

func TestWholeGridRestarts(t *testing.T) {
	s := newStory(t, 1, 3, 2, 3, 1).up()
	for _, h := range s.Hosts {
		h.Kill()
	}
	for i := len(s.Hosts) - 1; i > 0; i-- { // the founder stays away
		s.Hosts[i].Start()
		s.Run(300 * ms)
	}
	s.Run(30 * time.Second)
	s.checkTree()
}

func TestIdlenessIsGossipedOnlyWhenItCrossesAThreshold(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 4)
	level, noise := 10.0, rand.New(rand.NewPCG(1, 1))
	s.load = func(int, time.Duration) float64 { return level + 2*noise.Float64() }
	s.Hosts[1].Config.Dedicated = false
	s.up().Run(time.Minute)

	clear(s.sent)
	s.Run(5 * time.Minute)
	if len(s.sent) > 0 {
		t.Fatalf("at steady load the grid sent %v", s.sent)
	}
	level = 90
	s.until("the step is gossiped", 20*time.Second, func() bool { return s.sent["news"] > 0 })
	s.Run(time.Minute)
	if n := s.survey(2)[1]; n.Member.Idleness > 20 || n.Usable != 0 {
		t.Fatalf("a busy node shows idleness %.0f and %d usable slots", n.Member.Idleness, n.Usable)
	}
	id := s.submit(0, 40, takes(time.Second))
	s.succeeds(0, id, time.Minute)
	if hosts := s.hostsOf(id); len(hosts) != 2 || hosts[1] != 2 {
		t.Fatalf("tasks ran on %v, want only the idle nodes 0 and 2", hosts)
	}
}
