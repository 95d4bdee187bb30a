package p2p

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/overlay"
)

// spend puts a peer in debt for that long.
func spend(n *testNode, peer overlay.ID, d time.Duration) {
	n.Network.mu.Lock()
	defer n.Network.mu.Unlock()
	b := n.peers[peer].budget
	b.owe(budgetBurst)
	b.owe(int(b.Tokens() + d.Seconds()*float64(b.Limit())))
}

func TestAFloodIsSlowedAndLosesNothing(t *testing.T) {
	t.Parallel()
	a := founder(t)
	v := start(t, Config{Identity: enrol(a, overlay.RoleVolunteer)})
	began := time.Now()
	connect(v, a)
	frames := numbers((budgetBurst + volunteerRate/2) / messagePrice)
	sendAll(v, a.contact(), frames)
	a.expect(v.id(), frames...)
	if took := time.Since(began); took < time.Second/2 {
		t.Errorf("a burst and half a second's frames were taken in %v", took)
	}
}

func TestAPeerInDebtWaitsForAnythingEvenOnANewLink(t *testing.T) {
	const debt = 300 * time.Millisecond
	for name, use := range map[string]func(a, v *testNode){
		"stream": func(a, v *testNode) {
			stream := must(v.OpenBulk(v.t.Context(), a.contact()))
			must(fmt.Fprintln(stream, 0))
			a.expect(v.id(), "bulk")
		},
		"gossip": func(a, v *testNode) {
			v.Publish("/g", []byte("news"))
			a.expectGossip(said(v.id(), overlay.RoleVolunteer, "/g", "news"))
		},
		"orders": func(a, v *testNode) { v.Tell(v.t.Context(), nil) },
		"new link": func(a, v *testNode) {
			check(v.t, v.Close())
			a.expect(v.id(), "unlinked")
			connect(start(v.t, Config{Identity: v.identity}), a)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := founder(t)
			a.Join("/g")
			v := start(t, Config{Identity: enrol(a, overlay.RoleVolunteer)})
			connect(v, a)
			began := time.Now()
			spend(a, v.id(), debt)
			use(a, v)
			if took := time.Since(began); took < debt*9/10 {
				t.Errorf("it was served after %v", took)
			}
		})
	}
}

func TestGossipPastItsAuthorsBudgetIsDropped(t *testing.T) {
	t.Parallel()
	a := founder(t)
	v := start(t, Config{Identity: enrol(a, overlay.RoleVolunteer)})
	a.Join("/g")
	connect(v, a)
	for range 2 * gossipBurst / MaxGossip {
		v.Publish("/g", make([]byte, MaxGossip))
	}
	a.expectLog("its author sends too much")
}

func TestEachAuthorEarnsAtItsRolesRate(t *testing.T) {
	budgets, now := newAuthors(), time.Now()
	count := func(role overlay.Role) (n int) {
		for budgets.afford(overlay.ID(role.String()), role, 0, now) {
			n++
		}
		return n
	}
	got := []int{count(overlay.RoleVolunteer), count(overlay.RoleMember)}
	now = now.Add(time.Second)
	if got = append(got, count(overlay.RoleVolunteer), count(overlay.RoleMember)); !slices.Equal(got, []int{8192, 8192, 256, 4096}) {
		t.Errorf("at once and a second later, a volunteer and a member could send %v", got)
	}
}

func TestAPeerInTooManyGroupsIsUnlinked(t *testing.T) {
	t.Parallel()
	a := founder(t)
	b, c := member(a), member(a)
	a.Join("/g")
	connect(b, a)
	connect(c, a)
	for _, name := range numbers(2 * maxTopics) { // groups that it has left do not count
		b.Join(overlay.Group(name))
		b.Leave(overlay.Group(name))
	}
	b.Publish("/g", []byte("still here"))
	a.expectGossip(said(b.id(), overlay.RoleMember, "/g", "still here"))
	for _, name := range numbers(maxTopics) {
		b.Join(overlay.Group(name))
	}
	a.expect(b.id(), "unlinked")
	c.Join(overlay.Group(strings.Repeat("x", maxTopicBytes)))
	a.expect(c.id(), "unlinked")
}

func TestFormerPeersAreForgottenAndLinkedOnesKept(t *testing.T) {
	t.Parallel()
	a := founder(t)
	b := member(a)
	connect(a, b)
	for names := range slices.Chunk(numbers(2*maxFormer), maxDials/2) {
		var links []*link
		for _, name := range names {
			links = append(links, a.linkTo(overlay.Contact{ID: overlay.ID(name)}))
		}
		for _, l := range links {
			<-l.ended
		}
	}
	a.Network.mu.Lock()
	remembered := len(a.peers)
	a.Network.mu.Unlock()
	if remembered > maxFormer+maxDials {
		t.Errorf("%d peers are remembered", remembered)
	}
	a.Send(overlay.Contact{ID: b.id()}, []byte("again"))
	b.expect(a.id(), "again")
}

func TestADialPastTheLimitFailsAtOnce(t *testing.T) {
	t.Parallel()
	a := founder(t)
	b := member(a)
	a.dials.Add(maxDials)
	a.Send(b.contact(), nil)
	a.expect(b.id(), "unlinked")
	a.expectLog("other nodes are being dialled")
	a.dials.Add(-1)
	connect(a, b)
}

func TestAConnectionPastTheLimitOnHandshakesIsClosed(t *testing.T) {
	t.Parallel()
	a := founder(t)
	b := member(a)
	a.unsecured.Add(maxUnsecured)
	b.Send(a.contact(), nil)
	b.expect(a.id(), "unlinked")
	a.expectLog("too many are in their handshake")
	a.unsecured.Add(-1)
	connect(b, a)
	connect(member(a), a) // a link does not keep its place
}
