package trust

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/grovegrid/grove/overlay"
)

// DefaultExpiry is how long an invitation lasts unless its terms say otherwise.
const DefaultExpiry = 24 * time.Hour

// MaxUses is the most nodes that one invitation admits.
const MaxUses = 10_000

const (
	maxInvitations = 10_000
	// An expired invitation is remembered this long, to tell its holder why it fails.
	rememberExpired = 30 * 24 * time.Hour
)

// Why Invite, Revoke and Assign may refuse.
var (
	ErrTerms    = errors.New("invalid invitation")
	ErrNotAdmin = errors.New("only an admin of a grid can do that")
)

// Terms say what an invitation gives. Each zero field takes its default.
type Terms struct {
	Role    overlay.Role  // default member
	Uses    int           // how many keys it admits; default 1
	Expires time.Duration // from now; default DefaultExpiry
	User    string        // by default each node is its own user
}

func (t Terms) validate() error {
	switch {
	case !validRole(t.Role):
		return fmt.Errorf("%w: the role must be volunteer, member or admin", ErrTerms)
	case t.Uses < 1 || t.Uses > MaxUses:
		return fmt.Errorf("%w: uses must be from 1 to %d, not %d", ErrTerms, MaxUses, t.Uses)
	case t.Expires < 0:
		return fmt.Errorf("%w: the expiry must be positive, not %s", ErrTerms, t.Expires)
	case len(t.User) > maxUser || !utf8.ValidString(t.User) || strings.ContainsFunc(t.User, unicode.IsControl):
		return fmt.Errorf("%w: a user's name is at most %d bytes of printable text", ErrTerms, maxUser)
	}
	return nil
}

// invitation is the inviter's record. It has only a hash of the secret, so that
// a copy of the file lets no one in.
type invitation struct {
	Hash    string       `json:"hash"`
	Issue   issue        `json:"issue"`
	Role    overlay.Role `json:"role"`
	User    string       `json:"user,omitempty"`
	Uses    int          `json:"uses"`
	Expires time.Time    `json:"expires"`
	UsedBy  []overlay.ID `json:"used_by,omitempty"`
}

type storedInvitations struct {
	header
	Invitations []invitation `json:"invitations"`
}

// ErrWithdrawn is one more reason why a token lets no one in.
var ErrWithdrawn = errors.New("the invitation was withdrawn, because a node that used it was revoked or its inviter is no longer an admin")

func (s Secret) hash() string {
	sum := sha256.Sum256(s[:])
	return text.EncodeToString(sum[:])
}

// Invite records an invitation and returns its token, which carries the first
// few of addrs: the multiaddrs at which this node can be reached.
func (i *Identity) Invite(terms Terms, addrs []string) (token string, err error) {
	terms.Role = cmp.Or(terms.Role, overlay.RoleMember)
	terms.Uses = cmp.Or(terms.Uses, 1)
	terms.Expires = cmp.Or(terms.Expires, DefaultExpiry)
	if err := terms.validate(); err != nil {
		return "", err
	}
	own, err := i.seat(terms.Role)
	switch {
	case err != nil:
		return "", err
	case len(addrs) == 0:
		return "", errors.New("this node listens on no address, so no one could reach it: start it with --listen")
	}

	t := Token{Grid: own.gridID(), Inviter: overlay.Contact{ID: i.id, Addrs: addrs[:min(len(addrs), maxTokenAddrs)]}}
	_, _ = rand.Read(t.Secret[:]) // never fails
	if token, err = t.encode(); err != nil {
		return "", err
	}

	i.writing.Lock()
	defer i.writing.Unlock()
	all, err := i.loadInvitations()
	if err != nil {
		return "", err
	}
	now := time.Now()
	all = slices.DeleteFunc(all, func(v invitation) bool { return now.Sub(v.Expires) > rememberExpired })
	if len(all) >= maxInvitations {
		return "", fmt.Errorf("this node has %d invitations on record, which is the limit: invite from another admin, with --uses", len(all))
	}
	at := issue(max(now.UnixMicro(), 0))
	if len(all) > 0 {
		at = max(at, all[len(all)-1].Issue+1) // whatever the clock has done
	}
	all = append(all, invitation{Hash: t.Secret.hash(), Issue: at, Role: terms.Role, User: terms.User, Uses: terms.Uses, Expires: now.Add(terms.Expires).UTC()})
	if err := i.storeInvitations(all); err != nil {
		return "", err
	}
	return token, nil
}

// Grant spends one use of an invitation on joiner, whose key the caller has
// seen proved, and returns the membership for it to Accept. The use is on disk
// first. A joiner whose answer was lost gets the same one again, at no cost.
func (i *Identity) Grant(secret Secret, joiner overlay.ID) ([]byte, error) {
	key, err := KeyOf(joiner)
	if err != nil {
		return nil, err
	}
	i.writing.Lock()
	defer i.writing.Unlock()
	all, err := i.loadInvitations()
	if err != nil {
		return nil, err
	}
	hash := secret.hash()
	at := slices.IndexFunc(all, func(v invitation) bool { return v.Hash == hash })
	if at < 0 {
		return nil, ErrUnknown
	}
	v, book := &all[at], i.Book()
	own, err := i.seat(v.Role)
	// A revoked node's owner may still have the token, and can make another key.
	if err != nil || book.Gone(joiner) || (slices.ContainsFunc(v.UsedBy, book.revoked) && !slices.Contains(v.UsedBy, joiner)) {
		return nil, ErrWithdrawn
	}
	if !slices.Contains(v.UsedBy, joiner) {
		if len(v.UsedBy) >= v.Uses {
			return nil, ErrUsed
		}
		if !time.Now().Before(v.Expires) {
			return nil, ErrExpired
		}
		v.UsedBy = append(v.UsedBy, joiner)
		if err := i.storeInvitations(all); err != nil {
			return nil, err
		}
	}
	return extend(own.encoded, i.key, key, v.Role, v.Issue, v.User), nil
}

// Admitted lists the keys that the invitations on record have let in, but for those that are gone.
func (i *Identity) Admitted() ([]overlay.ID, error) {
	all, err := i.loadInvitations()
	var keys []overlay.ID
	for _, v := range all {
		keys = append(keys, v.UsedBy...)
	}
	return slices.DeleteFunc(keys, i.Book().Gone), err
}

func (i *Identity) loadInvitations() ([]invitation, error) {
	var stored storedInvitations
	if err := load(i.path(invitationsFile), &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return stored.Invitations, nil
}

func (i *Identity) storeInvitations(all []invitation) error {
	return store(i.path(invitationsFile), storedInvitations{currentHeader(), all})
}
