package p2p

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

func TestJoinerIsAdmittedFromRedeemOn(t *testing.T) {
	a, b, c := founder(t), start(t, Config{}), start(t, Config{})
	b.Send(a.contact(), []byte("too early"))
	b.expect(a.id(), "unlinked")
	a.Send(b.contact(), []byte("too early"))
	a.expect(b.id(), "unlinked")

	token := a.invite(trust.Terms{Role: overlay.RoleAdmin})
	if inviter := must(b.redeem(token)); inviter.ID != a.id() {
		t.Fatalf("the inviter is %s, want %s", inviter.ID, a.id())
	}
	must(c.redeem(b.invite(trust.Terms{})))
	connect(b, a)
	connect(a, c)

	check(t, a.Close())
	must(b.redeem(token)) // in the grid already, so the inviter is not needed
}

func TestRefusedTokensGiveNothing(t *testing.T) {
	a := founder(t)
	used := a.invite(trust.Terms{})
	must(start(t, Config{}).redeem(used))
	for want, token := range map[error]string{
		trust.ErrUsed:      used,
		trust.ErrExpired:   a.invite(trust.Terms{Expires: time.Nanosecond}),
		trust.ErrMalformed: used[:len(used)-1],
	} {
		b := start(t, Config{})
		if _, err := b.redeem(token); !errors.Is(err, want) || errors.Is(err, ErrUnreachable) || b.identity.InGrid() {
			t.Errorf("got %v, want a final %q", err, want)
		}
		a.expect(b.id())
	}
}

func TestRefusalForOtherReasonsSpendsNoUse(t *testing.T) {
	a := founder(t)
	token := a.invite(trust.Terms{})
	if _, err := founder(t).redeem(token); !errors.Is(err, trust.ErrOtherGrid) {
		t.Errorf("a node of another grid got %v", err)
	}
	var mismatch *VersionError
	if _, err := start(t, Config{Version: 7}).redeem(token); !errors.As(err, &mismatch) || *mismatch != (VersionError{7, Version}) {
		t.Errorf("a node of another version got %v", err)
	}

	addrs, b := a.ListenAddrs(), start(t, Config{})
	check(t, a.Close())
	if _, err := b.Redeem(t.Context(), token); !errors.Is(err, ErrUnreachable) {
		t.Errorf("with the inviter down, got %v", err)
	}
	start(t, Config{Identity: a.identity, Listen: addrs})
	must(b.redeem(token))
}

func TestFiftyJoinAtOnceAndNoMore(t *testing.T) {
	const uses, extra = 50, 5
	a := founder(t)
	token := a.invite(trust.Terms{Uses: uses})
	nodes, errs := make([]*testNode, uses+extra), make([]error, uses+extra)
	for i := range nodes {
		nodes[i] = start(t, Config{})
	}
	var joiners sync.WaitGroup
	for i, n := range nodes {
		joiners.Go(func() {
			if _, errs[i] = n.redeem(token); errs[i] == nil {
				n.Send(a.contact(), []byte("hi"))
			}
		})
	}
	joiners.Wait()
	refused := 0
	for i, n := range nodes {
		if errors.Is(errs[i], trust.ErrUsed) {
			refused++
			continue
		}
		check(t, errs[i])
		a.expect(n.id(), "linked", "hi")
	}
	if refused != extra {
		t.Errorf("%d were refused, want %d", refused, extra)
	}
}
