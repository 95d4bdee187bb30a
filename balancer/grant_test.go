package balancer

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

const ms = time.Millisecond

// between draws a duration, with every order of magnitude equally likely.
func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), r.Float64()))
}

func TestGrant(t *testing.T) {
	queue := func(tasks int, work time.Duration) Queue {
		return Queue{Tasks: tasks, Work: Work(work), Measured: true, Slots: 4, Speed: 1}
	}
	idle := Taker{Slots: 4, Free: 4, Speed: 1, Delay: ms}
	for _, c := range []struct {
		name  string
		queue Queue
		taker Taker
		want  int
	}{
		{"long tasks only fill idle slots", queue(1000, time.Minute), idle, 4},
		{"tasks of a second queue one round", queue(1000, time.Second), idle, 8},
		{"but not in the last rounds", queue(40, time.Second), idle, 4},
		{"unless the link is slow", queue(40, time.Second), Taker{Slots: 4, Free: 4, Speed: 1, Delay: 100 * ms}, 8},
		{"short tasks cover the way there and back, and get a helping", queue(1e6, ms), idle, 4 + 4*32 + 4*200},
		{"which shrinks near the job's end", queue(1000, ms), idle, 4 + 4*32 + 1000/2/lastRounds},
		{"unmeasured tasks only fill idle slots", Queue{Tasks: 1000, Work: Work(ms), Slots: 4, Speed: 1}, idle, 4},
		{"a subletter keeps a buffer", queue(1000, time.Hour), Taker{Slots: 40, Speed: 1, Buffer: 0.25}, 10},
		{"a slow node gets none of the last", queue(4, time.Minute), Taker{Slots: 4, Free: 4, Speed: 0.2}, 0},
		{"but some of many", queue(400, time.Minute), Taker{Slots: 4, Free: 4, Speed: 0.2}, 4},
		{"input can outweigh an idle slot", queue(4, time.Second), Taker{Slots: 4, Free: 4, Speed: 1, Transfer: time.Minute}, 0},
		{"anything beats having no slot", Queue{Tasks: 2, Work: Work(ms)}, Taker{Slots: 4, Free: 4, Speed: 0.01, Transfer: time.Hour}, 2},
		{"a node without slots gets none", queue(1000, time.Second), Taker{Speed: 1}, 0},
	} {
		if got := Grant(c.queue, c.taker); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestGrantedTasksFinishSoonerAndNoneThatWouldIsKept(t *testing.T) {
	r, moved := rand.New(rand.NewPCG(1, 0)), 0
	for range 20000 {
		q := Queue{Tasks: r.IntN(200), Work: Work(between(r, time.Microsecond, 1000*time.Hour)), Measured: r.IntN(2) == 0, Slots: r.IntN(9), Speed: Speed(0.01 + 6*r.Float64())}
		taker := Taker{Slots: 1 + r.IntN(8), Queued: r.IntN(3), Speed: Speed(0.01 + 6*r.Float64()), Delay: between(r, time.Microsecond, time.Second), Transfer: between(r, 1, time.Hour)}
		taker.Free = r.IntN(taker.Slots + 1)
		enough, extra := taker.Stock(q)
		n, room := Grant(q, taker), max(taker.Free-taker.Queued+enough+extra, 0)
		if moved += n; n < 0 || n > q.Tasks || n > room {
			t.Fatalf("%+v got %d of %+v", taker, n, q)
		}
		for k := range min(n+1, q.Tasks, room) {
			if sooner := taker.Finish(k+1, q.Work) < q.Finish(q.Tasks-k); sooner != (k < n) {
				t.Fatalf("%+v got %d of %+v, yet for task %d sooner is %v", taker, n, q, k+1, sooner)
			}
		}
	}
	if moved == 0 {
		t.Error("no task moved")
	}
}
