package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

const killed, frozen, cutOff = "killed", "frozen", "cut off"

// spared reports whether a node is never killed. A restart would hide its leaks.
func spared(node int) bool { return node%4 == 0 }

// afflict returns once the soak's span is over and every node is restored.
func (s *soak) afflict(ctx context.Context, dice *rand.Rand) {
	every := time.Duration(s.size(3000, 300)) * time.Millisecond
	longest := 5 * every // past the 10 s that a lease outlasts a silent holder
	var faults sync.WaitGroup
	defer faults.Wait()
	for at := every; at < s.span && s.await(ctx, at); at += every {
		i := s.claim(ctx, dice)
		if i < 0 {
			return
		}
		kinds := []string{frozen, cutOff, killed, killed}
		if spared(i) {
			kinds = kinds[:2]
		}
		kind, lasting := kinds[dice.IntN(len(kinds))], time.Duration(dice.Int64N(int64(longest)))
		s.mu.Lock()
		s.faults[kind]++
		s.mu.Unlock()
		faults.Go(func() {
			defer s.sound[i].Unlock()
			s.fail(s.inflict(ctx, i, kind, lasting))
		})
	}
}

func (s *soak) inflict(ctx context.Context, i int, kind string, lasting time.Duration) error {
	n := s.bed.Nodes[i]
	if n.Process() == nil {
		s.fail(fmt.Errorf("node %s ended by itself", n.Name))
		return n.Start(ctx)
	}
	switch kind {
	case frozen:
		n.Freeze()
		defer n.Thaw()
	case cutOff:
		s.bed.Cut(i)
		defer s.bed.Heal(i)
	case killed:
		s.noteFamily(n)
		n.Kill()
	}
	if sleep(ctx, lasting) && kind == killed {
		return n.Start(ctx)
	}
	return nil
}
