package trust

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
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
//	grant      = node key (32) | role (1) | issue (8) | user length (1) | user | signature (64)
//
// A signature covers every byte before it, so a grant is valid in no other chain.
type membership struct {
	encoded []byte
	grants  []grant
	key     ed25519.PublicKey
	holder  Signer
}

// grant is one step of a chain.
type grant struct {
	to    overlay.ID
	issue issue
	end   int    // of its bytes in the chain
	deed  digest // of the chain up to there
}

// issue tells apart the occasions on which one admin granted something: it is the time
// of an invitation in Unix microseconds, or else the serial of a promotion.
type issue uint64

const promoted issue = 1 << 63

func promotion(serial uint32) issue { return promoted | issue(serial) }

// digest names something that an admin has signed.
type digest [16]byte

func digestOf(b []byte) digest {
	sum := sha256.Sum256(b)
	return digest(sum[:])
}

func (m *membership) gridKey() []byte { return m.encoded[:ed25519.PublicKeySize] }

func (m *membership) gridID() GridID { return GridID(m.gridKey()) }

// root is the start of every chain in the grid: its key, and the grant to its founder.
func (m *membership) root() []byte { return m.encoded[:m.grants[0].end] }

func (m *membership) last() grant { return m.grants[len(m.grants)-1] }

func emptyChain(gridKey ed25519.PublicKey) []byte { return gridKey }

// extend returns chain with a grant to node, signed by the chain's holder.
func extend(chain []byte, issuer ed25519.PrivateKey, node ed25519.PublicKey, role overlay.Role, at issue, user string) []byte {
	longer := binary.BigEndian.AppendUint64(slices.Concat(chain, node, []byte{byte(role)}), uint64(at))
	longer = append(append(longer, byte(len(user))), user...)
	return append(longer, ed25519.Sign(issuer, grantMessage(longer))...)
}

func grantMessage(signed []byte) []byte { return slices.Concat([]byte(grantContext), signed) }

func parseMembership(encoded []byte) (*membership, error) {
	c := cursor{rest: encoded}
	m := &membership{key: c.take(ed25519.PublicKeySize), holder: Signer{Role: overlay.RoleAdmin}}
	for len(m.grants) == 0 || len(c.rest) > 0 {
		node := c.take(ed25519.PublicKeySize)
		role := overlay.Role(c.uint8())
		at := issue(c.uint64())
		user := c.take(int(c.uint8()))
		signed := encoded[:len(encoded)-len(c.rest)]
		signature := c.take(ed25519.SignatureSize)
		switch {
		case c.short || !validRole(role) || len(user) > maxUser:
			return nil, errors.New("malformed membership")
		case len(m.grants) == maxChain:
			return nil, fmt.Errorf("membership passes through more than %d grants", maxChain)
		case m.holder.Role != overlay.RoleAdmin:
			return nil, fmt.Errorf("membership was granted by a %s", m.holder.Role)
		case !ed25519.Verify(m.key, grantMessage(signed), signature):
			return nil, errors.New("membership has a wrong signature")
		}
		id, end := IDOf(node), len(encoded)-len(c.rest)
		// The issuer's key is in the name, so that no admin can issue another's invitation.
		invitation := digestOf(binary.BigEndian.AppendUint64(slices.Clone(m.key), uint64(at)))
		m.grants = append(m.grants, grant{id, at, end, digestOf(encoded[:end])})
		m.key, m.holder = node, Signer{ID: id, Role: role, User: cmp.Or(string(user), string(id)), Invitation: text.EncodeToString(invitation[:10])}
	}
	// Copies, so that a cached membership does not pin the frame that it came in.
	m.encoded, m.key = bytes.Clone(encoded), bytes.Clone(m.key)
	return m, nil
}

func validRole(r overlay.Role) bool { return r >= overlay.RoleVolunteer && r <= overlay.RoleAdmin }

// Check returns whom a membership of this node's grid names, with the role that orders
// have left it. It fails with ErrNotMember or ErrRevoked.
// A membership is public: the caller must also see proof of the holder's key.
func (i *Identity) Check(encoded []byte) (Signer, error) {
	m, err := i.check(encoded)
	if err != nil {
		return Signer{}, err
	}
	return i.Book().judge(m)
}

// check does not look at orders.
func (i *Identity) check(encoded []byte) (*membership, error) {
	// The root comes first, so that an outsider's chain costs no signature check,
	// and so that the grid's key is good for nothing once it has named a founder.
	if own := i.own.Load(); own == nil || !bytes.HasPrefix(encoded, own.root()) {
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
