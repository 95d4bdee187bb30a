package trust

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/grovegrid/grove/overlay"
)

const (
	maxChain   = 8 // grants from the grid's key to a node
	maxUser    = 64
	maxChecked = 8192

	grantContext = "grove membership 1\x00"
)

// ErrNotMember means that a membership is absent, forged, or of another grid.
var ErrNotMember = errors.New("not a member of this grid")

// membership is a checked chain of grants. The grid's key signs the first, and
// the admin that each one names signs the next. The last names the holder.
//
//	membership = grid key (32) | grant...
//	grant      = node key (32) | role (1) | user length (1) | user | signature (64)
//
// A signature covers every byte before it, so a grant is valid in no other chain.
type membership struct {
	encoded []byte
	grants  int
	key     ed25519.PublicKey
	holder  Signer
}

func (m *membership) gridKey() []byte { return m.encoded[:ed25519.PublicKeySize] }

func (m *membership) gridID() GridID { return GridID(m.gridKey()) }

func emptyChain(gridKey ed25519.PublicKey) []byte { return gridKey }

// extend returns chain with a grant to node, signed by the chain's holder.
func extend(chain []byte, issuer ed25519.PrivateKey, node ed25519.PublicKey, role overlay.Role, user string) []byte {
	longer := slices.Concat(chain, node, []byte{byte(role), byte(len(user))}, []byte(user))
	return append(longer, ed25519.Sign(issuer, grantMessage(longer))...)
}

func grantMessage(signed []byte) []byte { return slices.Concat([]byte(grantContext), signed) }

func parseMembership(encoded []byte) (*membership, error) {
	c := cursor{rest: encoded}
	m := &membership{key: c.take(ed25519.PublicKeySize), holder: Signer{Role: overlay.RoleAdmin}}
	for m.grants == 0 || len(c.rest) > 0 {
		node := c.take(ed25519.PublicKeySize)
		role := overlay.Role(c.uint8())
		user := c.take(int(c.uint8()))
		signed := encoded[:len(encoded)-len(c.rest)]
		signature := c.take(ed25519.SignatureSize)
		m.grants++
		switch {
		case c.short || !validRole(role) || len(user) > maxUser:
			return nil, errors.New("malformed membership")
		case m.grants > maxChain:
			return nil, fmt.Errorf("membership passes through more than %d grants", maxChain)
		case m.holder.Role != overlay.RoleAdmin:
			return nil, fmt.Errorf("membership was granted by a %s", m.holder.Role)
		case !ed25519.Verify(m.key, grantMessage(signed), signature):
			return nil, errors.New("membership has a wrong signature")
		}
		id := IDOf(node)
		m.key, m.holder = node, Signer{ID: id, Role: role, User: cmp.Or(string(user), string(id))}
	}
	// Copies, so that a cached membership does not pin the frame that it came in.
	m.encoded, m.key = bytes.Clone(encoded), bytes.Clone(m.key)
	return m, nil
}

func validRole(r overlay.Role) bool { return r >= overlay.RoleVolunteer && r <= overlay.RoleAdmin }

// Check returns whom a membership of this node's grid names, or ErrNotMember.
// A membership is public: the caller must also see proof of the holder's key.
func (i *Identity) Check(encoded []byte) (Signer, error) {
	m, err := i.check(encoded)
	if err != nil {
		return Signer{}, err
	}
	return m.holder, nil
}

func (i *Identity) check(encoded []byte) (*membership, error) {
	// The grid comes first, so that an outsider's chain costs no signature check.
	if own := i.own.Load(); own == nil || !bytes.HasPrefix(encoded, own.gridKey()) {
		return nil, ErrNotMember
	}
	if m := i.checked.get(encoded); m != nil {
		return m, nil
	}
	m, err := parseMembership(encoded)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrNotMember, err)
	}
	i.checked.put(m)
	return m, nil
}

// membershipCache spares a chain's signature checks on every message.
type membershipCache struct {
	mu      sync.RWMutex
	byBytes map[string]*membership
}

func (c *membershipCache) get(encoded []byte) *membership {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byBytes[string(encoded)]
}

func (c *membershipCache) put(m *membership) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byBytes == nil || len(c.byBytes) >= maxChecked {
		c.byBytes = map[string]*membership{}
	}
	c.byBytes[string(m.encoded)] = m
}
