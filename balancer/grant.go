package balancer

import (
	"math"
	"sort"
	"time"
)

// Forever is the finishing time of tasks that nothing serves.
const Forever = time.Duration(math.MaxInt64 / 4)

// Queue is one job's tasks waiting at a node, and the slots that draw on them.
type Queue struct {
	Tasks int
	Work  Work // expected of each
	// Measured says that Work comes from tasks that ended. Otherwise it is only
	// how long the running ones have taken so far.
	Measured bool
	Slots    int
	Speed    Speed // the mean of Slots
}

// Finish predicts when the k-th task of q ends if it stays where it is.
func (q Queue) Finish(k int) time.Duration {
	if q.Slots == 0 {
		return Forever
	}
	rounds := float64(k) / float64(q.Slots)
	if !q.Measured {
		// The running tasks are expected to go on for as long again.
		rounds = math.Ceil(rounds)
	}
	return scale(q.Work.At(q.Speed), rounds+1)
}

// Taker is a node, or a group behind one node, that offers its slots.
type Taker struct {
	Slots, Free int
	Queued      int // tasks that already wait there
	Speed       Speed
	Delay       time.Duration // the predicted round trip
	// Transfer is the time that a task's inputs take to get there.
	Transfer time.Duration
	// Buffer is the least part of a round of tasks to keep queued there.
	Buffer float64
	// Handicap is how much sooner a task must end there to be worth the risk that the node leaves.
	Handicap time.Duration
}

// Finish predicts when the k-th of some tasks ends if they go to t.
func (t Taker) Finish(k int, w Work) time.Duration {
	each := t.Transfer + w.At(t.Speed)
	wait := scale(each, float64(max(k+t.Queued-t.Free, 0))/float64(t.Slots))
	return max(t.Delay, wait) + each
}

const (
	// turnaround covers the time that nodes take to act, beside the link's delay,
	// and quickTurnaround is what they usually take.
	turnaround      = 30 * time.Millisecond
	quickTurnaround = time.Millisecond
	// A slot may wait for the network for this part of a task's time. Queuing a
	// long task behind another to save less is not worth its getting stuck there.
	negligible = 0.01
	// In a job's lastRounds of tasks it may wait for a larger part, since a task
	// that is stuck then could have had a slot elsewhere.
	tolerable  = 0.02
	lastRounds = 8
	maxGrant   = 1 << 16

	// Helping is how much work a taker may be given beyond what covers the link, so
	// that it need not ask again for each brief task.
	Helping = 200 * time.Millisecond
)

// Stock returns how many tasks must be queued at t so that its slots never wait for
// the link, and how many more it should get at once.
func (t Taker) Stock(q Queue) (enough, extra int) {
	if !q.Measured {
		return 0, 0
	}
	each := float64(max(q.Work.At(t.Speed), time.Microsecond))
	rounds := float64(2*t.Delay+turnaround) / each
	switch {
	case float64(t.Delay+quickTurnaround) < tolerable*each && q.Tasks <= lastRounds*(q.Slots+t.Slots):
		rounds = 0
	case rounds > negligible && q.Tasks > q.Slots:
		// Slots that started together end together.
		rounds = math.Ceil(rounds)
	}
	if t.Buffer == 0 && each < float64(Helping) {
		// It shrinks to nothing as the job nears its end.
		extra = min(int(float64(Helping)/each*float64(t.Slots)), q.Tasks*t.Slots/(lastRounds*max(q.Slots+t.Slots, 1)), maxGrant)
	}
	return int(min(max(rounds, t.Buffer)*float64(t.Slots), maxGrant)), extra
}

// Grant returns how many of q's tasks should go to t: as many as it has room
// for, of those that are predicted to finish sooner there.
func Grant(q Queue, t Taker) int {
	if t.Slots == 0 {
		return 0
	}
	enough, extra := t.Stock(q)
	return sort.Search(max(min(t.Free-t.Queued+enough+extra, q.Tasks), 0), func(k int) bool {
		return t.Finish(k+1, q.Work)+t.Handicap >= q.Finish(q.Tasks-k)
	})
}

func scale(d time.Duration, by float64) time.Duration {
	return min(time.Duration(min(float64(d)*by, float64(Forever))), Forever-1)
}
