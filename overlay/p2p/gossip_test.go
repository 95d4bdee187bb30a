package p2p

import (
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

func TestEveryMessageCrossesAFullStarJustAfterLinking(t *testing.T) {
	nodes := []*testNode{founder(t)}
	hub := nodes[0]
	hub.Join("/g")
	for range 63 {
		n := member(hub)
		n.Join("/g")
		connect(n, hub)
		nodes = append(nodes, n)
	}
	connect(nodes[1], nodes[2]) // a cycle must not make duplicates
	var all []string
	for _, n := range nodes {
		n.Publish("/g", []byte("here"))
		all = append(all, said(n.id(), n.identity.Role(), "/g", "here"))
	}
	for i, n := range nodes {
		n.expectGossip(slices.Concat(all[:i], all[i+1:])...)
	}
}

func TestBurstsRepeatsAndLargeMessagesArrive(t *testing.T) {
	a := founder(t)
	b := member(a)
	a.Join("/g")
	b.Join("/g")
	connect(a, b)
	a.Publish("/g", make([]byte, MaxGossip+1))
	a.expectLog("over the limit")
	var want []string
	for _, data := range append(numbers(2000), "same", "same", "", strings.Repeat("x", MaxGossip)) {
		a.Publish("/g", []byte(data))
		want = append(want, said(a.id(), overlay.RoleAdmin, "/g", data))
	}
	b.expectGossip(want...)
	a.expectGossip()
}

func TestOnlyJoinedGroupsAreHeard(t *testing.T) {
	a := founder(t)
	b := member(a)
	for _, group := range []overlay.Group{"/left", "/rejoined"} {
		b.Join(group)
		b.Leave(group)
	}
	b.Join("/rejoined")
	b.Join("/rejoined")
	connect(b, a)
	for _, group := range []overlay.Group{"/never", "/left", "/rejoined"} {
		a.Publish(group, []byte("news"))
	}
	b.expectGossip(said(a.id(), overlay.RoleAdmin, "/rejoined", "news"))
}

func TestSubscriptionMadeBeforeAdmissionHolds(t *testing.T) {
	a, b := founder(t), start(t, Config{})
	b.Join("/g")
	must(b.redeem(a.invite(trust.Terms{})))
	connect(b, a)
	a.Publish("/g", []byte("welcome"))
	b.expectGossip(said(a.id(), overlay.RoleAdmin, "/g", "welcome"))
}

func TestMemberCannotPassOnUnauthorizedGossip(t *testing.T) {
	a := founder(t)
	b := member(a)
	a.Join("/g")
	connect(b, a)
	salted := []byte("saltsaltbad")
	for _, data := range [][]byte{
		[]byte("unsigned"),
		must(trust.Open(t.TempDir())).Sign(gossipDomain("group /g"), salted),
		founder(t).identity.Sign(gossipDomain("group /g"), salted),
		b.identity.Sign(gossipDomain("group /other"), salted),
		b.identity.Sign(gossipDomain("group /g"), nil),
	} {
		b.gossip.enqueue(func() error { return must(b.gossip.topic("/g")).Publish(t.Context(), data) })
	}
	b.Publish("/g", []byte("good"))
	a.expectGossip(said(b.id(), overlay.RoleMember, "/g", "good"))
}
