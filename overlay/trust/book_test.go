package trust

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/grovegrid/grove/overlay"
)

const (
	out       overlay.Role = 0
	volunteer              = overlay.RoleVolunteer
	member                 = overlay.RoleMember
	admin                  = overlay.RoleAdmin
)

func known(nodes ...*Identity) (envelopes [][]byte) {
	for _, i := range nodes {
		envelopes = append(envelopes, i.Sign("any", nil))
	}
	return envelopes
}

func hear(t *testing.T, to *Identity, from ...*Identity) {
	t.Helper()
	for _, i := range from {
		check(t, to.Merge(i.Book().Since(nil)))
	}
}

func expectRole(t *testing.T, judge, subject *Identity, want overlay.Role) {
	t.Helper()
	_, got, err := judge.Verify("any", subject.Sign("any", nil))
	if got.Role != want || (err != nil) != (want == out) || got.Invitation != subject.Invitation() {
		t.Errorf("got %+v and %v, want the role %v", got, err, want)
	}
}

func TestNodesOfOneInvitationHaveOneVoice(t *testing.T) {
	a, b, c := founder(t), fresh(t), fresh(t)
	token := invite(a, Terms{Uses: 2})
	check(t, join(a, b, token))
	check(t, join(a, c, token))
	d := invited(t, a, Terms{})
	if b.Invitation() != c.Invitation() || b.Invitation() == d.Invitation() || a.Invitation() == b.Invitation() || a.Invitation() == "" {
		t.Errorf("the invitations are %q, %q, %q and %q", a.Invitation(), b.Invitation(), c.Invitation(), d.Invitation())
	}
}

func TestARevocationIsFinalAndClosesTheInvitation(t *testing.T) {
	a, b := founder(t), fresh(t)
	other, token := invited(t, a, Terms{Role: admin}), invite(a, Terms{Uses: 5})
	check(t, join(a, b, token))
	expectError(t, b.Revoke(a.ID(), nil), ErrNotAdmin)
	check(t, a.Revoke(b.ID(), nil))
	for range 3 {
		check(t, other.Assign(b.ID(), admin, nil))
	}
	hear(t, a, other)
	expectRole(t, must(Open(a.home)), b, out)
	expectError(t, a.Assign(b.ID(), member, nil), ErrRevoked)
	expectError(t, join(a, b, token), ErrWithdrawn)
	expectError(t, join(a, fresh(t), token), ErrWithdrawn)
}

func TestADeposedAdminKeepsOnlyItsKnownDeeds(t *testing.T) {
	a := founder(t)
	b, raised, victim := invited(t, a, Terms{Role: admin}), invited(t, a, Terms{}), invited(t, a, Terms{})
	seen, unseen := invited(t, b, Terms{}), invited(t, b, Terms{})
	check(t, b.Assign(raised.ID(), admin, nil))
	hear(t, raised, b)
	hear(t, a, b)
	check(t, a.Assign(b.ID(), member, known(b, seen)))

	late := invited(t, b, Terms{})
	check(t, b.Revoke(victim.ID(), nil))
	check(t, b.Revoke(a.ID(), known(seen)))
	hear(t, a, b)
	for i, want := range map[*Identity]overlay.Role{a: admin, b: member, raised: admin, victim: member, seen: member, unseen: out, late: out} {
		expectRole(t, a, i, want)
	}
	expectRole(t, a, invited(t, raised, Terms{}), member)

	check(t, a.Assign(b.ID(), admin, nil))
	hear(t, b, a)
	expectRole(t, a, invited(t, b, Terms{}), member)
	expectRole(t, a, late, out)
}

func TestTheFounderCanBeRevoked(t *testing.T) {
	a := founder(t)
	b, c := invited(t, a, Terms{Role: admin}), invited(t, a, Terms{})
	check(t, b.Revoke(a.ID(), known(c)))
	expectRole(t, b, a, out)
	expectRole(t, b, b, admin)
	expectRole(t, b, c, member)
}

func TestThoseWhomALeaverInvitedStay(t *testing.T) {
	a := founder(t)
	b, c := invited(t, a, Terms{}), invited(t, a, Terms{})
	check(t, b.Merge(a.Farewell()))
	expectRole(t, b, a, out)
	expectRole(t, b, c, member)
	check(t, a.Forget())
	if again := must(Open(a.home)); again.InGrid() || again.ID() == a.ID() {
		t.Error("the home still has its key or its membership")
	}
}

func TestOrdersSettleAlikeInAnySequenceAndLeaveAnAdmin(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		nodes := []*Identity{founder(t)}
		for range 4 {
			nodes = append(nodes, invited(t, nodes[random.IntN(len(nodes))], Terms{Role: admin}))
		}
		var orders []*order
		for k, i := range nodes {
			subject := nodes[(k+1+random.IntN(len(nodes)-1))%len(nodes)]
			check(t, i.give(subject.ID(), verdict(random.IntN(4)), known(nodes...)))
			orders = append(orders, i.Book().orders...)
		}
		var first []overlay.Role
		for _, judge := range nodes {
			for _, k := range random.Perm(len(orders)) {
				check(t, judge.Merge(encodeOrders(orders[k])))
			}
			var roles []overlay.Role
			for _, i := range nodes {
				holder, _ := judge.Check(i.Membership())
				roles = append(roles, holder.Role)
			}
			if first == nil {
				first = roles
			}
			if !slices.Equal(roles, first) || !slices.Contains(roles, admin) {
				t.Fatalf("seed %d: one node finds %v, and another %v", seed, first, roles)
			}
		}
	}
}

func TestAFullBookMakesRoomForASeniorOrder(t *testing.T) {
	a := founder(t)
	b := invited(t, a, Terms{Role: admin})
	upheld := map[digest]bool{}
	for k := range 4000 {
		upheld[digest{byte(k), byte(k >> 8)}] = true
	}
	for serial := range uint32(MaxOrders/(4000*len(digest{})) + 1) {
		payload := orderPayload(public(b.key), verdict(admin), serial, nil, nil)
		if serial == 0 && a.Merge(encodeOrders(&order{encoded: b.Sign(orderDomain, payload)})) == nil {
			t.Error("a promotion without a warrant was accepted")
		}
		payload = orderPayload(make([]byte, len(public(b.key))), verdict(volunteer), serial, nil, upheld)
		a.book.Store(newBook(append(slices.Clone(a.Book().orders), must(a.parseOrder(b.Sign(orderDomain, payload))))))
	}
	check(t, a.Revoke(b.ID(), nil))
	expectRole(t, a, b, out)
	if size := len(a.Book().Since(nil)); size > MaxOrders {
		t.Errorf("the orders take %d bytes", size)
	}
}

func FuzzOrder(f *testing.F) {
	a := founder(f)
	b := invited(f, a, Terms{})
	check(f, a.Assign(b.ID(), admin, nil))
	f.Add(parseEnvelope(a.Book().orders[0].encoded).payload)
	f.Add(orderPayload(public(a.key), verdictRevoked, 1, nil, map[digest]bool{{1}: true}))
	f.Add(a.Book().Since(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = b.parseOrders(data)
		if o, err := a.parseOrder(a.Sign(orderDomain, data)); err == nil {
			newBook([]*order{o})
		}
		if o, err := a.parseOrder(b.Sign(orderDomain, data)); err == nil && (o.verdict != verdictLeft || o.subject != b.ID()) {
			t.Errorf("a member gave the order %+v", o)
		}
	})
}
