// Package trust holds a node's key, its membership of a grid, the invitations that it
// has issued, and the grid's orders. It signs and checks; it never uses the network.
//
// It may import overlay, and nothing else of Grove.
package trust

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/grovegrid/grove/overlay"
)

// The files that an Identity keeps in its home.
const (
	nodeKeyFile     = "node.key"
	gridKeyFile     = "grid.key"
	membershipFile  = "membership.json"
	invitationsFile = "invitations.json"
	ordersFile      = "orders.json"
)

// Signer is the holder of a key, as its membership and the grid's orders describe it.
type Signer struct {
	ID   overlay.ID
	Role overlay.Role
	User string
	// Invitation names the one that admitted it. The grid's founder has one of its own.
	Invitation string
	// Reassigned says that an order set Role, so what it signed earlier may state another.
	Reassigned bool
}

// Identity is a node's key and its standing in a grid. It is safe for
// concurrent use, but only one process at a time may use a home.
type Identity struct {
	home string
	key  ed25519.PrivateKey
	id   overlay.ID

	own     atomic.Pointer[membership] // nil outside a grid; set once
	book    atomic.Pointer[Book]
	checked membershipCache
	writing sync.Mutex // serializes changes to the files
}

type storedMembership struct {
	header
	Membership []byte `json:"membership"`
}

// Enrolled reports whether a home has a membership. Unlike Open, it writes nothing.
func Enrolled(home string) bool {
	_, err := os.Stat(filepath.Join(home, membershipFile))
	return err == nil
}

// Open loads the identity kept in home, and makes the node's key on first use.
func Open(home string) (*Identity, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fmt.Errorf("create the node's home: %w", err)
	}
	i := &Identity{home: home}
	i.book.Store(newBook(nil))
	var stored storedMembership
	err := load(i.path(membershipFile), &stored)
	inGrid := err == nil
	if !inGrid && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	i.key, err = loadKey(i.path(nodeKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		if inGrid {
			return nil, fmt.Errorf("%s is missing: restore it from a backup, or remove %s and join the grid again",
				i.path(nodeKeyFile), i.path(membershipFile))
		}
		i.key, err = createKey(i.path(nodeKeyFile))
	}
	if err != nil {
		return nil, err
	}
	i.id = IDOf(public(i.key))

	if inGrid {
		m, err := i.parseOwn(stored.Membership)
		if err != nil {
			return nil, damaged(i.path(membershipFile), err)
		}
		i.own.Store(m)
		if err := i.loadBook(); err != nil {
			return nil, err
		}
	}
	return i, nil
}

// Joined reports whether a home has a membership file, in which case Open writes nothing.
func Joined(home string) bool {
	_, err := os.Stat(filepath.Join(home, membershipFile))
	return err == nil
}

// ID returns the node's name.
func (i *Identity) ID() overlay.ID { return i.id }

// Key returns the node's private key, with which its connections are secured.
func (i *Identity) Key() ed25519.PrivateKey { return i.key }

// InGrid reports whether the node has created or joined a grid.
func (i *Identity) InGrid() bool { return i.own.Load() != nil }

// Role returns what the node may do. Outside a grid it is its own admin,
// and once it is shut out it has no role.
func (i *Identity) Role() overlay.Role { return i.self().Role }

// User returns whose node this is: the name in its invitation, or else its ID.
func (i *Identity) User() string { return i.self().User }

// Invitation names the one that admitted the node. It is empty outside a grid.
func (i *Identity) Invitation() string { return i.self().Invitation }

// Membership returns the proof that the node belongs to its grid, for another
// node to Check. It is empty outside a grid, and must not be changed.
func (i *Identity) Membership() []byte {
	if m := i.own.Load(); m != nil {
		return m.encoded
	}
	return nil
}

// CreateGrid makes a grid's key, with this node as the first admin.
func (i *Identity) CreateGrid() error {
	i.writing.Lock()
	defer i.writing.Unlock()
	if m := i.own.Load(); m != nil {
		return fmt.Errorf("%s already belongs to grid %s: use another --home for a new grid", i.home, m.gridID())
	}
	// A crash between the two writes leaves the key, which is then used again.
	gridKey, err := loadKey(i.path(gridKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		gridKey, err = createKey(i.path(gridKeyFile))
	}
	if err != nil {
		return err
	}
	m, err := i.parseOwn(extend(emptyChain(public(gridKey)), gridKey, public(i.key), overlay.RoleAdmin, 0, ""))
	if err != nil {
		return err
	}
	return i.adopt(m)
}

// Joined reports whether the node is already in the token's grid, in which case
// there is nothing to redeem. It fails with ErrOtherGrid if it is in another.
func (i *Identity) Joined(t Token) (bool, error) {
	m := i.own.Load()
	if m != nil && m.gridID() != t.Grid {
		return false, fmt.Errorf("%w: %s belongs to grid %s, but the token is for grid %s; use another --home to join it",
			ErrOtherGrid, i.home, m.gridID(), t.Grid)
	}
	return m != nil, nil
}

// Accept checks and stores the membership that the token's inviter granted.
func (i *Identity) Accept(t Token, granted []byte) error {
	i.writing.Lock()
	defer i.writing.Unlock()
	if joined, err := i.Joined(t); joined || err != nil {
		return err
	}
	m, err := i.parseOwn(granted)
	if err != nil {
		return fmt.Errorf("the inviter's answer: %w", err)
	}
	if m.gridID() != t.Grid {
		return fmt.Errorf("%w: the token is for grid %s, but its inviter is in grid %s", ErrOtherGrid, t.Grid, m.gridID())
	}
	return i.adopt(m)
}

// Forget removes the node's key, and all that ties its home to a grid. The next Open
// makes a new node, and the Identity must not be used again.
func (i *Identity) Forget() error {
	i.writing.Lock()
	defer i.writing.Unlock()
	// The membership goes late, so that after a crash the node can be told to leave again.
	for _, file := range []string{gridKeyFile, invitationsFile, ordersFile, membershipFile, nodeKeyFile} {
		if err := os.Remove(i.path(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (i *Identity) adopt(m *membership) error {
	if err := store(i.path(membershipFile), storedMembership{currentHeader(), m.encoded}); err != nil {
		return err
	}
	i.own.Store(m)
	return nil
}

func (i *Identity) parseOwn(encoded []byte) (*membership, error) {
	m, err := parseMembership(encoded)
	if err != nil {
		return nil, err
	}
	if m.holder.ID != i.id {
		return nil, fmt.Errorf("the membership is for node %s, but this is node %s", m.holder.ID, i.id)
	}
	return m, nil
}

func (i *Identity) self() Signer {
	if m := i.own.Load(); m != nil {
		holder, _ := i.Book().judge(m)
		return holder
	}
	return i.alone()
}

// alone describes the node as it is outside any grid.
func (i *Identity) alone() Signer {
	return Signer{ID: i.id, Role: overlay.RoleAdmin, User: string(i.id)}
}

func (i *Identity) path(file string) string { return filepath.Join(i.home, file) }
