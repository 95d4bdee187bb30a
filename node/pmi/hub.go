// Package pmi lets the ranks of a gang find each other. Each rank has a Link to
// a hub on rank 0's node, whose one service is to gather some bytes from every
// rank and give them all to each. On that, Meet finds the ranks' addresses, and
// Manage is the process manager of an MPI program. It may import node/core and overlay.
package pmi

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
)

// Patience is how long a rank waits for the others to be started.
const Patience = 2 * time.Minute

// maxWaiting bounds one peer's streams for gangs that are not, or not yet, open.
const maxWaiting = 1024

// Hubs holds the hubs of the gangs whose rank 0 runs on this node. The zero
// value is ready for use.
type Hubs struct {
	mu      sync.Mutex
	open    map[uint64]*hub
	changed chan struct{} // closed when a hub opens; may be nil
	waiting map[overlay.ID]int
}

// hub is the meeting place of one gang.
type hub struct {
	gang  *core.Gang
	ended context.Context

	mu     sync.Mutex
	joined []bool
	round  *round
	gone   chan struct{} // closed once a rank has left, after which no round can end
}

// round is one gathering.
type round struct {
	parts       [][]byte
	count, size int
	all         []byte // set before done is closed
	done        chan struct{}
}

// Open serves a gang until ctx ends.
func (hs *Hubs) Open(ctx context.Context, g *core.Gang) {
	h := &hub{gang: g, ended: ctx, joined: make([]bool, len(g.Ranks)), gone: make(chan struct{})}
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.open == nil {
		hs.open = map[uint64]*hub{}
	}
	hs.open[g.Key] = h
	if hs.changed != nil {
		close(hs.changed)
		hs.changed = nil
	}
	context.AfterFunc(ctx, func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		if hs.open[g.Key] == h {
			delete(hs.open, g.Key)
		}
	})
}

// Serve serves one rank's stream, and closes it. The peer must know the gang's
// key and be that rank's host.
func (hs *Hubs) Serve(peer overlay.ID, stream io.ReadWriteCloser) {
	joining, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	hangUp := func() { _ = stream.Close() }
	defer hangUp()
	spare := context.AfterFunc(joining, hangUp)
	var hello greeting
	if binary.Read(stream, binary.BigEndian, &hello) != nil || hello.Version != version {
		return
	}
	// A rank sends one part and waits, so reading ahead shows when it leaves.
	parts, left := make(chan []byte, 1), make(chan struct{})
	go func() {
		defer cancel()
		defer close(left)
		for {
			part, err := readFrame(stream, MaxPart)
			if err != nil || len(parts) > 0 {
				return
			}
			parts <- part
		}
	}()
	h := hs.await(joining, peer, hello.Key)
	if h == nil || !spare() || !h.join(peer, hello.Rank) {
		return
	}
	defer h.leave()
	defer context.AfterFunc(h.ended, func() { time.AfterFunc(farewell, hangUp) })()
	for {
		select {
		case <-left:
			return
		case <-h.gone:
			return
		case part := <-parts:
			if all := h.gather(hello.Rank, part, left); all == nil || writeFrame(stream, all) != nil {
				return
			}
		}
	}
}

// farewell is how long an answer may still take to go out once rank 0 has ended.
const farewell = 10 * time.Second

func (hs *Hubs) await(ctx context.Context, peer overlay.ID, key uint64) *hub {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.waiting == nil {
		hs.waiting = map[overlay.ID]int{}
	}
	hs.waiting[peer]++
	for hs.open[key] == nil && ctx.Err() == nil && hs.waiting[peer] <= maxWaiting {
		if hs.changed == nil {
			hs.changed = make(chan struct{})
		}
		changed := hs.changed
		hs.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		hs.mu.Lock()
	}
	if hs.waiting[peer]--; hs.waiting[peer] == 0 {
		delete(hs.waiting, peer)
	}
	return hs.open[key]
}

func (h *hub) join(peer overlay.ID, rank uint32) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if int64(rank) >= int64(len(h.joined)) || h.joined[rank] || h.gang.Hosts[h.gang.Ranks[rank]].ID != peer {
		return false
	}
	h.joined[rank] = true
	return true
}

func (h *hub) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	select {
	case <-h.gone:
	default:
		close(h.gone)
	}
}

// gather adds a rank's part to the round, and returns every rank's as frames, or
// nil if the round cannot end.
func (h *hub) gather(rank uint32, part []byte, left <-chan struct{}) []byte {
	h.mu.Lock()
	if h.round == nil {
		h.round = &round{parts: make([][]byte, len(h.joined)), done: make(chan struct{})}
	}
	r := h.round
	if r.size += frameHeader + len(part); r.size > maxRound {
		h.mu.Unlock()
		return nil
	}
	r.parts[rank] = part
	if r.count++; r.count == len(r.parts) {
		for _, p := range r.parts {
			r.all = appendFrame(r.all, p)
		}
		h.round = nil
		close(r.done)
	}
	h.mu.Unlock()

	select {
	case <-r.done:
	case <-h.gone:
	case <-left:
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return r.all
}
