package p2p

import (
	"io"
	"maps"
	"time"

	"github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/grovegrid/grove/overlay"
)

// What a peer makes this node do is counted in bytes: those of a message, and a price for
// handling it. A peer that has spent its budget is not read until it has earned more, so
// nothing that it sends is lost.
const (
	messagePrice = 8 << 10
	streamPrice  = 64 << 10

	memberRate    = 256 << 20 // each second
	volunteerRate = 16 << 20
	budgetBurst   = 128 << 20 // more than the largest frame costs
)

// Gossip reaches a node by many links, so its author has a budget too. Past that, it is dropped.
const (
	gossipPrice = 1 << 10
	gossipShare = 64 // of a link's rate
	gossipBurst = 8 << 20
	maxAuthors  = 8192
)

// Limits on what peers can make a node remember.
const (
	maxTopics     = 64 // that one peer is subscribed to
	maxTopicBytes = 2 << 10
	maxDials      = 1024 // at once
	maxFormer     = 4096 // peers that there is no link to
)

func rateOf(role overlay.Role) rate.Limit {
	if role < overlay.RoleMember {
		return volunteerRate
	}
	return memberRate
}

// budget outlives a link, so that dialling again earns nothing.
type budget struct{ *rate.Limiter }

func newBudget() budget { return budget{rate.NewLimiter(volunteerRate, budgetBurst)} }

// owe charges for something, and returns how long the peer will be in debt.
func (b budget) owe(cost int) time.Duration {
	return b.ReserveN(time.Now(), min(cost, budgetBurst)).Delay()
}

// pay charges a link's peer, and waits until it is out of debt or the link breaks.
func (l *link) pay(cost int) {
	if debt := l.state.budget.owe(cost); debt > 0 {
		pause(l.ctx, debt)
	}
}

// paidReader charges a link's peer for what is read from it.
type paidReader struct {
	io.Reader
	link *link
}

func (r paidReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.link.pay(n)
	return n, err
}

// authors holds the budgets of those who have gossiped lately.
type authors struct {
	budgets *lru.Cache[overlay.ID, *rate.Limiter]
}

func newAuthors() authors {
	budgets, _ := lru.New[overlay.ID, *rate.Limiter](maxAuthors) // fails only on a size that is not positive
	return authors{budgets}
}

// afford charges an author for a message, unless it has too little left.
func (a authors) afford(author overlay.ID, role overlay.Role, size int, now time.Time) bool {
	b, ok := a.budgets.Get(author)
	if limit := rateOf(role) / gossipShare; !ok || b.Limit() != limit {
		b = rate.NewLimiter(limit, gossipBurst)
		a.budgets.Add(author, b)
	}
	return b.AllowN(now, size+gossipPrice)
}

// forgetFormerPeers drops the peers whose links have ended, once there may be too many. It needs n.mu.
func (n *Network) forgetFormerPeers() {
	if len(n.peers) < n.lastKept+maxFormer {
		return
	}
	maps.DeleteFunc(n.peers, func(_ overlay.ID, p *peerState) bool {
		select {
		case <-p.link.ended:
			return true
		default:
			return false
		}
	})
	n.lastKept = len(n.peers)
}
