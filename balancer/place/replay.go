package place

import (
	"cmp"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// Way is what a message meets between two hosts. A rate of 0 is unlimited.
type Way struct {
	Port  float64       // the bytes a second that leave the sender
	Pipe  int           // names what comes after the port, which messages share
	Rate  float64       // of the pipe
	Delay time.Duration // the round trip
}

// Replay judges a plan by a method that shares no formula with the cost model.
// Every message queues at its sender's port and then at its pipe, and a rank
// waits only for its own peers, so ranks drift apart.
type Replay struct {
	Pattern Pattern
	Message balancer.Bytes
	Plan    Plan
	Way     func(from, to int) Way // is asked only of different hosts
}

// Step returns the seconds that a step takes once the job is in its stride, given
// those in which each rank computes its part of one.
func (r *Replay) Step(computes []float64) float64 {
	const warmUp, timed = 2, 4 // steps
	type message struct {
		at       float64
		from, to int
	}
	ranks := len(r.Plan)
	graph, ready := r.Pattern.Among(ranks), make([]float64, ranks)
	ports, pipes := map[int]float64{}, map[int]float64{}
	pass := func(queues map[int]float64, key int, rate, at float64) float64 {
		if rate == 0 {
			return at
		}
		at = max(queues[key], at) + float64(r.Message)/rate
		queues[key] = at
		return at
	}
	// Each rank starts with the peer after itself, as MPI libraries do.
	turn := func(m message) int { return (m.to - m.from + ranks) % ranks }
	var messages []message
	var peers []int
	var early float64
	for step := range warmUp + timed {
		if step == warmUp {
			early = slices.Max(ready)
		}
		messages = messages[:0]
		for rank := range ready {
			ready[rank] += computes[rank]
			peers = graph.AppendPeers(peers[:0], rank)
			for _, peer := range peers {
				messages = append(messages, message{ready[rank], rank, peer})
			}
		}
		slices.SortFunc(messages, func(a, b message) int { return cmp.Or(cmp.Compare(a.at, b.at), turn(a)-turn(b), a.from-b.from) })
		for i, m := range messages {
			if from, to := r.Plan[m.from], r.Plan[m.to]; from != to {
				messages[i].at = pass(ports, from, r.Way(from, to).Port, m.at)
			}
		}
		slices.SortStableFunc(messages, func(a, b message) int { return cmp.Compare(a.at, b.at) })
		for _, m := range messages {
			if from, to := r.Plan[m.from], r.Plan[m.to]; from != to {
				way := r.Way(from, to)
				m.at = pass(pipes, way.Pipe, way.Rate, m.at) + way.Delay.Seconds()/2
			}
			ready[m.to] = max(ready[m.to], m.at)
		}
	}
	return (slices.Max(ready) - early) / timed
}
