package trust

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/grovegrid/grove/overlay"
)

func TestDefaultInvitationAdmitsOneMemberForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		admin, b := founder(t), fresh(t)
		first, second := invite(admin, Terms{}), invite(admin, Terms{})
		time.Sleep(24*time.Hour - time.Second)
		check(t, join(admin, b, first))
		if got, want := must(admin.Check(b.Membership())), (Signer{ID: b.ID(), Role: overlay.RoleMember, User: string(b.ID()), Invitation: b.Invitation()}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}

		admin = must(Open(admin.home))
		expectError(t, join(admin, fresh(t), first), ErrUsed)
		time.Sleep(time.Second)
		expectError(t, join(admin, fresh(t), second), ErrExpired)
		if !bytes.Equal(must(admin.Grant(first.Secret, b.ID())), b.Membership()) {
			t.Error("asking again gave another membership")
		}

		time.Sleep(rememberExpired + time.Second)
		invite(admin, Terms{})
		expectError(t, join(admin, fresh(t), second), ErrUnknown)
	})
}

func TestInvitationsFileHoldsNoSecret(t *testing.T) {
	admin := founder(t)
	token := invite(admin, Terms{})
	if strings.Contains(string(must(os.ReadFile(admin.path(invitationsFile)))), text.EncodeToString(token.Secret[:])) {
		t.Error("the secret is on disk")
	}
}

func TestHomeBelongsToOneGrid(t *testing.T) {
	admin, other := founder(t), founder(t)
	b := invited(t, admin, Terms{})
	promotion := invite(admin, Terms{Role: overlay.RoleAdmin})
	check(t, join(admin, b, promotion))
	if !must(b.Joined(promotion)) || b.Role() != overlay.RoleMember {
		t.Errorf("a second token made the node a %s", b.Role())
	}
	expectError(t, join(other, b, invite(other, Terms{})), ErrOtherGrid)

	c := fresh(t)
	expectError(t, c.Accept(promotion, must(other.Grant(invite(other, Terms{}).Secret, c.ID()))), ErrOtherGrid)
	if c.Accept(promotion, b.Membership()) == nil || c.InGrid() {
		t.Error("a node took another's membership")
	}
}

func TestInviteRefuses(t *testing.T) {
	admin := founder(t)
	for _, terms := range []Terms{{Role: 9}, {Uses: -1}, {Uses: MaxUses + 1}, {Expires: -1}, {User: "a\nb"}, {User: "\xff"}, {User: strings.Repeat("u", maxUser+1)}} {
		_, err := admin.Invite(terms, someAddrs)
		expectError(t, err, ErrTerms)
	}
	for _, i := range []*Identity{fresh(t), invited(t, admin, Terms{})} {
		_, err := i.Invite(Terms{}, someAddrs)
		expectError(t, err, ErrNotAdmin)
	}
	for _, addrs := range [][]string{nil, {"nonsense"}} {
		if _, err := admin.Invite(Terms{}, addrs); err == nil {
			t.Errorf("made a token for %q", addrs)
		}
	}
}

func TestChainOfAdminsIsBounded(t *testing.T) {
	first := founder(t)
	admin := first
	for range maxChain - 2 {
		admin = invited(t, admin, Terms{Role: overlay.RoleAdmin})
	}
	_, err := admin.Invite(Terms{Role: overlay.RoleAdmin}, someAddrs)
	expectError(t, err, ErrTerms)
	must(first.Check(invited(t, admin, Terms{}).Membership()))

	last := extend(admin.Membership(), admin.key, public(admin.key), overlay.RoleAdmin, 1, "")
	_, err = first.Check(extend(last, admin.key, public(admin.key), overlay.RoleMember, 1, ""))
	expectError(t, err, ErrNotMember)
}

func TestOnlyAdminsGrantsCount(t *testing.T) {
	admin := founder(t)
	b, friend := invited(t, admin, Terms{}), fresh(t)
	for _, chain := range [][]byte{b.Membership(), admin.Membership(), admin.own.Load().gridKey()} {
		_, err := admin.Check(extend(chain, b.key, public(friend.key), overlay.RoleMember, 1, ""))
		expectError(t, err, ErrNotMember)
	}
	_, err := admin.Check(admin.own.Load().gridKey())
	expectError(t, err, ErrNotMember)
}
