package overlay

import (
	"fmt"
	"testing"
)

func TestRanking(t *testing.T) {
	path, addrs := NamedPath("s", "c"), []string{"somewhere"}
	// Each beats the next in one thing, and is no better in any that counts for less.
	best := []Member{
		{ID: "z", Role: RoleMember, Claims: []int64{5}, Since: 9},
		{ID: "y", Role: RoleAdmin, Claims: []int64{6}, Since: 9},
		{ID: "x", Role: RoleMember, Dedicated: true, Since: 9},
		{Contact: Contact{"w", addrs}, Role: RoleMember, Since: 9},
		{ID: "v", Role: RoleMember, Since: 1},
		{ID: "b", Role: RoleMember, Since: 2},
		{ID: "c", Role: RoleMember, Since: 2},
		{Contact: Contact{"a", addrs}, Role: RoleVolunteer, Claims: []int64{1}, Dedicated: true},
	}
	for i, a := range best {
		for _, b := range best[i+1:] {
			if a.Path, b.Path = path, path; rank(&a, &b, path[0]) >= 0 || rank(&b, &a, path[0]) <= 0 {
				t.Errorf("%s does not come before %s", a.ID, b.ID)
			}
		}
	}
}

func TestRosterForgetsNodesThatLeaveOrStepDown(t *testing.T) {
	path := NamedPath("s", "c")
	for name, leave := range map[string]func(*roster, Member){
		"leave": func(r *roster, m Member) { r.depart(r.find(m.ID)) },
		"step down": func(r *roster, m Member) {
			m.Version, m.Claims = m.Version+1, nil
			r.learn(&m, true)
		},
	} {
		r := &roster{group: path[1]}
		r.learn(&Member{ID: "steady", Path: path, Claims: []int64{0}}, true)
		for i := range int64(3 * maxDeparted) {
			m := Member{ID: ID(fmt.Sprint(i)), Path: path, Claims: []int64{i}, Since: i}
			r.learn(&m, true)
			leave(r, m)
		}
		if len(r.entries) != maxDeparted+1 || !r.active(r.find("steady")) {
			t.Errorf("after nodes %s, the roster has %d entries, want the steady one and %d more", name, len(r.entries), maxDeparted)
		}
	}
}
