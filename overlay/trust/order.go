package trust

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/grovegrid/grove/overlay"
)

// An order changes the standing of one key. It is an envelope, whose payload is
//
//	order = subject's key (32) | verdict (1) | serial (4) | warrant length (2) | warrant | upheld digest (16)...
//
// One that makes an admin has a warrant: its issuer's chain with a grant to the subject,
// who signs its own grants and orders under that. Any other order of an admin voids all that
// its subject has signed or will sign as an admin, except for the grants and orders that it
// upholds. Dates could not draw that line, since the holder of a key can write any date.
type order struct {
	encoded []byte
	deed    digest
	issuer  *membership
	subject overlay.ID
	verdict verdict
	serial  uint32 // above that of every order on the subject that its issuer knew
	warrant *membership
	upheld  map[digest]bool
}

// verdict is a role, or one of these.
type verdict uint8

const (
	verdictRevoked verdict = 0
	verdictLeft    verdict = math.MaxUint8 // only the subject itself can say so
)

const (
	orderDomain = "grove/order/1"
	maxUpheld   = 16_384
)

var errBadOrder = errors.New("an order is malformed")

func (o *order) final() bool { return o.verdict == verdictRevoked || o.verdict == verdictLeft }

func (o *order) deposes() bool { return o.verdict < verdict(overlay.RoleAdmin) }

// voids reports whether o undoes a deed that was signed under the grant seat.
func (o *order) voids(seat grant, deed digest) bool {
	restored := o.verdict != verdictRevoked && seat.issue > promotion(o.serial)
	return o.deposes() && !restored && !o.upheld[deed] && deed != o.deed
}

// bySeniority puts first the orders of admins that are nearest to the founder, and of those, invited first.
func bySeniority(a, b *order) int {
	return cmp.Or(
		cmp.Compare(len(a.issuer.grants), len(b.issuer.grants)),
		cmp.Compare(a.issuer.last().issue, b.issuer.last().issue),
		cmp.Compare(a.issuer.holder.ID, b.issuer.holder.ID),
		bytes.Compare(a.deed[:], b.deed[:]),
	)
}

// beats reports whether o has the last word over another order on its subject.
func (o *order) beats(other *order) bool {
	switch {
	case o.final() != other.final():
		return o.final()
	case !o.final() && o.serial != other.serial:
		return o.serial > other.serial
	}
	return o.verdict < other.verdict
}

// parseOrder checks all that does not depend on other orders.
func (i *Identity) parseOrder(encoded []byte) (*order, error) {
	payload, issuer, err := i.open(orderDomain, encoded)
	if err != nil {
		return nil, err
	}
	c := cursor{rest: payload}
	o := &order{encoded: bytes.Clone(encoded), deed: digestOf(encoded), issuer: issuer, upheld: map[digest]bool{}}
	o.subject, o.verdict, o.serial = IDOf(c.take(ed25519.PublicKeySize)), verdict(c.uint8()), c.uint32()
	warrant := c.take(int(c.uint16()))
	if c.short || issuer == nil || len(c.rest)%len(digest{}) != 0 || len(c.rest) > maxUpheld*len(digest{}) {
		return nil, errBadOrder
	}
	for deed := range slices.Chunk(c.rest, len(digest{})) {
		o.upheld[digest(deed)] = true
	}
	switch {
	case o.verdict == verdictLeft:
		if o.subject == issuer.holder.ID && o.serial == 0 && len(warrant)+len(o.upheld) == 0 {
			return o, nil
		}
	case issuer.holder.Role != overlay.RoleAdmin:
		return nil, fmt.Errorf("an order was given by a %s", issuer.holder.Role)
	case o.deposes():
		if len(warrant) == 0 {
			return o, nil
		}
	case o.verdict == verdict(overlay.RoleAdmin):
		if o.warrant, err = i.check(slices.Concat(issuer.encoded, warrant)); err != nil {
			return nil, err
		}
		w := o.warrant
		if len(w.grants) == len(issuer.grants)+1 && w.holder.ID == o.subject && w.holder.Role == overlay.RoleAdmin && w.last().issue == promotion(o.serial) {
			return o, nil
		}
	}
	return nil, errBadOrder
}

func orderPayload(subject ed25519.PublicKey, v verdict, serial uint32, warrant []byte, upheld map[digest]bool) []byte {
	b := binary.BigEndian.AppendUint32(slices.Concat(subject, []byte{byte(v)}), serial)
	b = append(binary.BigEndian.AppendUint16(b, uint16(len(warrant))), warrant...)
	for _, deed := range slices.SortedFunc(maps.Keys(upheld), func(a, b digest) int { return bytes.Compare(a[:], b[:]) }) {
		b = append(b, deed[:]...)
	}
	return b
}

// seat returns the chain under which this node acts as an admin, to grant that role.
func (i *Identity) seat(granting overlay.Role) (*membership, error) {
	own := i.own.Load()
	if own == nil {
		return nil, fmt.Errorf("%w, and this node is in none: run `grove up` first", ErrNotAdmin)
	}
	book := i.Book()
	self, err := book.judge(own)
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrNotAdmin, err)
	}
	seat := book.seat(own)
	switch {
	case self.Role != overlay.RoleAdmin:
		return nil, fmt.Errorf("%w, and this node is a %s", ErrNotAdmin, self.Role)
	case seat == nil:
		return nil, fmt.Errorf("%w, and this node's promotion no longer stands: have an admin give it the role again", ErrNotAdmin)
	case granting == overlay.RoleAdmin && len(seat.grants)+1 >= maxChain:
		// Every admin must leave room in the chain for those whom it invites.
		return nil, fmt.Errorf("%w: this admin is %d steps from the grid's first node, too far to make more admins; ask an earlier admin",
			ErrTerms, len(seat.grants)-1)
	}
	return seat, nil
}

// Revoke shuts a key out of the grid for good. known holds a verified envelope from each
// node that this one knows of: if the subject is an admin, only those among them stay
// of the nodes that it let in.
func (i *Identity) Revoke(subject overlay.ID, known [][]byte) error {
	return i.give(subject, verdictRevoked, known)
}

// Assign gives a key a role. Below admin, known is as for Revoke.
func (i *Identity) Assign(subject overlay.ID, role overlay.Role, known [][]byte) error {
	if !validRole(role) {
		return fmt.Errorf("%w: the role must be volunteer, member or admin", ErrTerms)
	}
	return i.give(subject, verdict(role), known)
}

func (i *Identity) give(subject overlay.ID, v verdict, known [][]byte) error {
	key, err := KeyOf(subject)
	if err != nil {
		return err
	}
	i.writing.Lock()
	defer i.writing.Unlock()
	seat, err := i.seat(overlay.Role(v))
	if err != nil {
		return err
	}
	book := i.Book()
	if v != verdictRevoked && book.Gone(subject) {
		return fmt.Errorf("%w, and can come back only as a new node, with a new invitation", ErrRevoked)
	}
	serial := book.nextSerial(subject)
	var warrant []byte
	var upheld map[digest]bool
	if v == verdict(overlay.RoleAdmin) {
		warrant = extend(seat.encoded, i.key, key, overlay.RoleAdmin, promotion(serial), "")[len(seat.encoded):]
	} else {
		chains := []*membership{seat, i.own.Load()}
		for _, envelope := range known {
			if m, err := i.check(parseEnvelope(envelope).membership); err == nil {
				chains = append(chains, m)
			}
		}
		if upheld = book.deeds(subject, chains); len(upheld) > maxUpheld {
			return fmt.Errorf("that admin has %d grants and orders in force, and one order can uphold %d", len(upheld), maxUpheld)
		}
	}
	o, err := i.parseOrder(i.signAs(seat.encoded, orderDomain, orderPayload(key, v, serial, warrant, upheld)))
	if err != nil {
		return err
	}
	next := newBook(append(slices.Clone(book.orders), o))
	if next.byDeed[o.deed] == nil {
		return fmt.Errorf("the grid's orders fill their limit of %d MiB: only an admin nearer to the grid's first node can add one", MaxOrders>>20)
	}
	return i.keep(next)
}

// Farewell returns, for other nodes to Merge, the order by which this node leaves its grid.
func (i *Identity) Farewell() []byte {
	return encodeOrders(&order{encoded: i.Sign(orderDomain, orderPayload(public(i.key), verdictLeft, 0, nil, nil))})
}
