// Package overlay arranges nodes in a tree of groups (cluster, site, grid) and
// elects a manager for each. It is pure: it does no I/O and reads no clock.
//
// It may import balancer, and nothing else of Grove.
package overlay

import (
	"fmt"
	"strings"

	"github.com/grovegrid/grove/balancer"
)

// ID names a node. In a live grid it is the text form of the node's public key.
type ID string

// Role is what a node's membership allows. Each role includes the ones before it.
type Role uint8

// The roles. The zero Role allows nothing.
const (
	RoleVolunteer Role = iota + 1
	RoleMember
	RoleAdmin
)

func (r Role) String() string {
	switch r {
	case RoleVolunteer:
		return "volunteer"
	case RoleMember:
		return "member"
	case RoleAdmin:
		return "admin"
	}
	return "none"
}

// ParseRole is the inverse of Role.String, in any letter case.
func ParseRole(s string) (Role, error) {
	for r := RoleVolunteer; r <= RoleAdmin; r++ {
		if strings.EqualFold(s, r.String()) {
			return r, nil
		}
	}
	return 0, fmt.Errorf("unknown role %q: use volunteer, member or admin", s)
}

// Contact is enough to dial a node.
type Contact struct {
	ID    ID
	Addrs []string // multiaddrs, without the /p2p part
}

// Member is a node's description of itself. It is immutable once shared, so
// that the nodes of a simulation can all point at one copy.
type Member struct {
	Contact
	Version uint64 // rises with every change, also across restarts
	Name    string
	Role    Role // the driver checks it against the node's membership
	Path    Path
	Choice  Choice

	Slots     int
	Speed     balancer.Speed
	Dedicated bool
	// Idleness is the smoothed share of the machine that its owner leaves, from
	// 0 to 100. Readers scale it by Speed over the best speed that they know.
	Idleness float64
	// Confined is false where the system cannot confine other people's tasks,
	// so that the node runs only jobs that were submitted on it.
	Confined bool
	// Unreachable says that some members cannot dial the node, so that it needs relays.
	Unreachable bool

	Since int64 // when the node started, in Unix milliseconds
	// Claims has one entry for each group of Path that the node manages, lowest
	// first: when it claimed that group, in Unix milliseconds.
	Claims []int64
	// Deputy is another node of the cluster, through which the rest of the grid
	// finds that cluster again if its manager dies.
	Deputy Contact

	// Proof is the signed encoding of all the above. Only the live driver reads
	// or writes it, so that a record can be relayed without being forged.
	Proof []byte
}
