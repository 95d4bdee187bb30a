package node

import (
	"context"
	"fmt"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/grovegrid/grove/overlay"
)

// lanes bounds the streams of each kind. No one peer can take them all, so a slow one holds up only itself.
type lanes struct{ inputs, outputs, calls *lane }

func newLanes() lanes {
	return lanes{
		// A bound for all would let two nodes fill it with requests for what the other
		// has yet to ask the origin for.
		inputs: newLane(6, 1<<16, math.MaxInt64),
		// A batch that is turned away comes again with its author's next account.
		outputs: newLane(16, 4096, 128),
		calls:   newLane(64, 0, 1024),
	}
}

type lane struct {
	each, waiting int // of one peer
	all           *semaphore.Weighted

	mu    sync.Mutex
	peers map[overlay.ID]*peerLane // while they have users
}

type peerLane struct {
	turns *semaphore.Weighted
	users int
}

func newLane(each, waiting int, all int64) *lane {
	return &lane{each: each, waiting: waiting, all: semaphore.NewWeighted(all), peers: map[overlay.ID]*peerLane{}}
}

// enter waits for a turn, unless too many wait already.
func (l *lane) enter(ctx context.Context, peer overlay.ID) (leave func(), err error) {
	p, users := l.count(peer, 1)
	if users > l.each+l.waiting {
		err = fmt.Errorf("%d streams with the node are open or waiting, which is the limit", l.each+l.waiting)
	} else if err = p.turns.Acquire(ctx, 1); err == nil {
		if err = l.all.Acquire(ctx, 1); err == nil {
			return func() {
				l.all.Release(1)
				p.turns.Release(1)
				l.count(peer, -1)
			}, nil
		}
		p.turns.Release(1)
	}
	l.count(peer, -1)
	return nil, err
}

func (l *lane) count(peer overlay.ID, more int) (p *peerLane, users int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p = l.peers[peer]; p == nil {
		p = &peerLane{turns: semaphore.NewWeighted(int64(l.each))}
		l.peers[peer] = p
	}
	if p.users += more; p.users == 0 {
		delete(l.peers, peer)
	}
	return p, p.users
}
