package trust

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"math"
	"slices"

	"github.com/grovegrid/grove/overlay"
)

// MaxOrders is the most bytes that a grid's orders take, as Since encodes them.
const MaxOrders = 2 << 20

// ErrRevoked means that orders have shut a membership's holder out of the grid.
var ErrRevoked = errors.New("it is no longer in the grid")

// Book is the orders that a node knew at one time, and what follows from them, which
// does not depend on the sequence in which they came. It never changes.
type Book struct {
	orders   []*order // by seniority, void ones too: what voids them may itself be voided
	byDeed   map[digest]*order
	inForce  map[overlay.ID][]*order // by subject
	sum      [sha256.Size]byte
	outdated chan struct{}
}

// newBook keeps what fits in MaxOrders. Void orders are the first to go, then the word
// of nodes that left, whose keys are destroyed, and then the orders of junior admins.
func newBook(orders []*order) *Book {
	slices.SortFunc(orders, bySeniority)
	b := settle(slices.CompactFunc(orders, func(a, b *order) bool { return a.deed == b.deed }))
	var weighty, left, void []*order
	for _, o := range b.orders {
		switch {
		case !slices.Contains(b.inForce[o.subject], o):
			void = append(void, o)
		case o.verdict == verdictLeft:
			left = append(left, o)
		default:
			weighty = append(weighty, o)
		}
	}
	room, ranked := MaxOrders, slices.Concat(weighty, left, void)
	for k, o := range ranked {
		if room -= 4 + len(o.encoded); room < 0 {
			return newBook(ranked[:k])
		}
	}
	return b
}

// settle finds which orders are in force: those that no order in force voids. Where
// orders void each other in a circle, the senior admin's stands.
func settle(orders []*order) *Book {
	b := &Book{orders: orders, byDeed: map[digest]*order{}, inForce: map[overlay.ID][]*order{}, outdated: make(chan struct{})}
	all, sum := map[overlay.ID][]*order{}, sha256.New()
	for _, o := range orders {
		all[o.subject], b.byDeed[o.deed] = append(all[o.subject], o), o
		sum.Write(o.deed[:])
	}
	sum.Sum(b.sum[:0])

	rivals, stands := map[*order][]*order{}, map[*order]bool{} // stands has only those that are settled
	for _, o := range orders {
		if rivals[o] = against(all, o.issuer); o.verdict != verdictLeft {
			rivals[o] = append(rivals[o], voiding(all, o.issuer.last(), o.deed)...)
		}
	}
	settled := func(o *order) bool { _, ok := stands[o]; return ok }
	for open := slices.Clone(orders); len(open) > 0; {
		before := len(open)
		for _, o := range open {
			if slices.ContainsFunc(rivals[o], func(r *order) bool { return stands[r] }) {
				stands[o] = false
			} else if !slices.ContainsFunc(rivals[o], func(r *order) bool { return !settled(r) }) {
				stands[o] = true
			}
		}
		if open = slices.DeleteFunc(open, settled); len(open) == before {
			senior := inCircle(open, rivals, settled)
			for _, r := range rivals[senior] {
				stands[r] = false
			}
			stands[senior] = true
			open = slices.DeleteFunc(open, settled)
		}
	}
	for _, o := range orders {
		if stands[o] {
			b.inForce[o.subject] = append(b.inForce[o.subject], o)
		}
	}
	return b
}

// inCircle returns the senior order of one circle among those open, each of which has an open rival.
func inCircle(open []*order, rivals map[*order][]*order, settled func(*order) bool) *order {
	var path []*order
	for o := open[0]; ; o = rivals[o][slices.IndexFunc(rivals[o], func(r *order) bool { return !settled(r) })] {
		if k := slices.Index(path, o); k >= 0 {
			return slices.MinFunc(path[k:], bySeniority)
		}
		path = append(path, o)
	}
}

// voiding returns those of some orders, by subject, that void a deed signed under seat.
func voiding(orders map[overlay.ID][]*order, seat grant, deed digest) (found []*order) {
	for _, o := range orders[seat.to] {
		if o.voids(seat, deed) {
			found = append(found, o)
		}
	}
	return found
}

// against returns those of some orders that void a grant in a chain.
func against(orders map[overlay.ID][]*order, m *membership) (found []*order) {
	for k, g := range m.grants[1:] {
		found = append(found, voiding(orders, m.grants[k], g.deed)...)
	}
	return found
}

// lastWord returns nil if no order on the key is in force.
func (b *Book) lastWord(id overlay.ID) (last *order) {
	for _, o := range b.inForce[id] {
		if last == nil || o.beats(last) {
			last = o
		}
	}
	return last
}

// Gone reports whether a key was revoked, or has left.
func (b *Book) Gone(id overlay.ID) bool { return slices.ContainsFunc(b.inForce[id], (*order).final) }

func (b *Book) revoked(id overlay.ID) bool {
	return b.Gone(id) && b.lastWord(id).verdict == verdictRevoked
}

// dismissal returns the order that shuts a membership out, or nil.
func (b *Book) dismissal(m *membership) *order {
	if b.Gone(m.holder.ID) {
		return b.lastWord(m.holder.ID)
	}
	if found := against(b.inForce, m); len(found) > 0 {
		return found[0]
	}
	return nil
}

// judge returns a membership's holder as orders have left it: with no role, if it is shut out.
func (b *Book) judge(m *membership) (Signer, error) {
	holder := m.holder
	if o := b.dismissal(m); o != nil {
		holder.Role = 0
		return holder, &RevokedError{holder.ID, o}
	}
	if o := b.lastWord(holder.ID); o != nil {
		holder.Role, holder.Reassigned = overlay.Role(o.verdict), true
	}
	return holder, nil
}

// seat returns the most senior chain under which an admin's new deeds would stand, or nil.
func (b *Book) seat(own *membership) *membership {
	chains := []*membership{own}
	for _, o := range b.inForce[own.holder.ID] {
		chains = append(chains, o.warrant)
	}
	for _, m := range chains {
		if m != nil && m.holder.Role == overlay.RoleAdmin && len(against(b.inForce, m))+len(voiding(b.inForce, m.last(), digest{})) == 0 {
			return m
		}
	}
	return nil
}

func (b *Book) nextSerial(subject overlay.ID) (serial uint32) {
	for _, o := range b.inForce[subject] {
		serial = max(serial, o.serial)
	}
	return min(serial, math.MaxUint32-1) + 1
}

// deeds returns what an admin has signed that is in force, as far as the book and some chains show.
func (b *Book) deeds(admin overlay.ID, chains []*membership) map[digest]bool {
	deeds := map[digest]bool{}
	for _, list := range b.inForce {
		for _, o := range list {
			if o.subject == admin {
				maps.Copy(deeds, o.upheld)
			}
			if o.verdict == verdictLeft {
				continue
			}
			if chains = append(chains, o.issuer); o.issuer.holder.ID == admin {
				if deeds[o.deed] = true; o.warrant != nil {
					deeds[o.warrant.last().deed] = true
				}
			}
		}
	}
	for _, m := range chains {
		for k, g := range m.grants[1:] {
			// A warrant counts only with its order, or an admin could hold one back for later.
			if m.grants[k].to == admin && g.issue < promoted && len(against(b.inForce, m)) == 0 {
				deeds[g.deed] = true
			}
		}
	}
	return deeds
}

// Sum is equal for books that hold the same orders.
func (b *Book) Sum() [sha256.Size]byte { return b.sum }

// Outdated is closed once the Identity has a newer Book.
func (b *Book) Outdated() <-chan struct{} { return b.outdated }

// Since returns, for Merge, the orders that an earlier book lacks: all of them, if it is nil.
func (b *Book) Since(earlier *Book) []byte {
	return encodeOrders(slices.DeleteFunc(slices.Clone(b.orders), func(o *order) bool { return earlier != nil && earlier.byDeed[o.deed] != nil })...)
}

// encodeOrders puts its length, in four bytes, before each.
func encodeOrders(orders ...*order) (b []byte) {
	for _, o := range orders {
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(o.encoded))), o.encoded...)
	}
	return b
}

// RevokedError is ErrRevoked, with the order behind it.
type RevokedError struct {
	node  overlay.ID
	order *order
}

func (e *RevokedError) Error() string {
	by := string(e.order.issuer.holder.ID[:8])
	switch {
	case e.order.verdict == verdictLeft:
		return "it has left the grid"
	case e.order.subject == e.node:
		return "it was revoked by the admin " + by
	}
	return "it was revoked along with its inviter's powers, by the admin " + by + ", who did not know of it"
}

// Is makes it ErrRevoked.
func (e *RevokedError) Is(target error) bool { return target == ErrRevoked }

// Proof returns the order, for the node concerned to Heed.
func (e *RevokedError) Proof() []byte { return encodeOrders(e.order) }

// Book returns the orders that the node knows now.
func (i *Identity) Book() *Book { return i.book.Load() }

// ShutOut returns a *RevokedError if this node is no longer in its grid.
func (i *Identity) ShutOut() (err error) {
	if own := i.own.Load(); own != nil {
		_, err = i.Book().judge(own)
	}
	return err
}

// Merge takes in another node's orders: none, if any is not genuine. They are in force
// even if the error is that they could not be stored.
func (i *Identity) Merge(encoded []byte) error {
	news, err := i.parseOrders(encoded)
	if err != nil || len(news) == 0 {
		return err
	}
	i.writing.Lock()
	defer i.writing.Unlock()
	return i.keep(newBook(append(news, i.Book().orders...)))
}

// Heed merges the Proof of a RevokedError, if it does shut this node out.
func (i *Identity) Heed(proof []byte) error {
	news, err := i.parseOrders(proof)
	if err != nil || len(news) != 1 {
		return err
	}
	i.writing.Lock()
	defer i.writing.Unlock()
	next := newBook(append(news, i.Book().orders...))
	if next.dismissal(i.own.Load()) == nil {
		return errors.New("its order is not in force")
	}
	return i.keep(next)
}

// parseOrders leaves out those that are known.
func (i *Identity) parseOrders(encoded []byte) (news []*order, err error) {
	if len(encoded) > MaxOrders {
		return nil, errBadOrder
	}
	for c, book := (cursor{rest: encoded}), i.Book(); len(c.rest) > 0; {
		one := c.take(int(min(c.uint32(), MaxOrders)))
		if book.byDeed[digestOf(one)] != nil {
			continue
		}
		o, err := i.parseOrder(one)
		if err != nil {
			return nil, err
		}
		news = append(news, o)
	}
	return news, nil
}

type storedOrders struct {
	header
	Orders []byte `json:"orders"`
}

// keep needs i.writing.
func (i *Identity) keep(b *Book) error {
	if b.sum == i.Book().sum {
		return nil
	}
	err := store(i.path(ordersFile), storedOrders{currentHeader(), b.Since(nil)})
	close(i.book.Swap(b).outdated)
	return err
}

func (i *Identity) loadBook() error {
	var stored storedOrders
	if err := load(i.path(ordersFile), &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	orders, err := i.parseOrders(stored.Orders)
	if err != nil {
		return damaged(i.path(ordersFile), err)
	}
	i.book.Store(newBook(orders))
	return nil
}
