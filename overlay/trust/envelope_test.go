package trust

import (
	"bytes"
	"testing"

	"github.com/grovegrid/grove/overlay"
)

func TestEnvelopeNamesItsSignerThroughoutTheGrid(t *testing.T) {
	admin := founder(t)
	signer := invited(t, invited(t, admin, Terms{Role: overlay.RoleAdmin}), Terms{User: "kim"})
	reader := invited(t, admin, Terms{Role: overlay.RoleVolunteer})
	e := signer.Sign("job", []byte("payload"))
	payload, got, err := reader.Verify("job", e)
	if want := (Signer{ID: signer.ID(), Role: overlay.RoleMember, User: "kim", Invitation: signer.Invitation()}); err != nil || got != want || string(payload) != "payload" {
		t.Errorf("got %q from %+v, %v; want %+v", payload, got, err, want)
	}

	_, _, err = reader.Verify("result", e)
	expectError(t, err, ErrForged)
	for _, outsider := range []*Identity{fresh(t), founder(t)} {
		_, _, err = outsider.Verify("job", e)
		expectError(t, err, ErrNotMember)
	}
	for i := range e {
		changed := bytes.Clone(e)
		changed[i] ^= 1
		for _, bad := range [][]byte{changed, e[:i]} {
			if _, _, err := reader.Verify("job", bad); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
}

func TestEnvelopeSignedOutsideAGridIsForItsSignerAlone(t *testing.T) {
	admin, i := founder(t), fresh(t)
	e := i.Sign("job", nil)
	want := i.self()
	if want.Role != overlay.RoleAdmin || want.User == "" {
		t.Errorf("a node in no grid is %+v", want)
	}
	verify := func() {
		if _, got, err := i.Verify("job", e); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	verify()
	check(t, join(admin, i, invite(admin, Terms{})))
	verify()
	_, _, err := admin.Verify("job", e)
	expectError(t, err, ErrForged)
}

func FuzzVerify(f *testing.F) {
	admin := founder(f)
	f.Add(invited(f, admin, Terms{User: "kim"}).Sign("d", []byte("payload")))
	f.Add(fresh(f).Sign("d", []byte("other")))
	f.Fuzz(func(t *testing.T, e []byte) {
		if payload, signer, err := admin.Verify("d", e); err == nil && (string(payload) != "payload" || signer.User != "kim") {
			t.Errorf("accepted %q from %+v", payload, signer)
		}
	})
}

func FuzzMembership(f *testing.F) {
	f.Add(invited(f, founder(f), Terms{User: "kim"}).Membership())
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := parseMembership(data); err == nil && (len(m.grants) < 1 || len(m.grants) > maxChain || !validRole(m.holder.Role)) {
			t.Errorf("accepted %+v", m)
		}
	})
}

func BenchmarkSignAndVerify(b *testing.B) {
	admin := founder(b)
	signer, payload := invited(b, admin, Terms{}), make([]byte, 200)
	for b.Loop() {
		_, _, err := admin.Verify("d", signer.Sign("d", payload))
		check(b, err)
	}
}
