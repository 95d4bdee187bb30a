package balancer

import (
	"math/rand/v2"
	"testing"
	"time"
)

// divide deals slots one by one, and returns how many the first job gets.
func divide(slots int, a, b Contender) int {
	for range slots {
		if a.Turn() <= b.Turn() {
			a.Slots++
		} else {
			b.Slots++
		}
	}
	return a.Slots
}

func TestTurnDividesSlots(t *testing.T) {
	second, heavy := Work(time.Second), Bytes(1e9)
	for _, c := range []struct {
		name string
		a, b Contender
		want int // of 170
	}{
		{"like jobs", Contender{Work: second}, Contender{Work: second}, 85},
		{"all short tasks are alike", Contender{Work: Work(ms)}, Contender{Work: second}, 85},
		{"sixteen times the work", Contender{Work: 16 * second}, Contender{Work: second}, 34},
		{"any more work", Contender{Work: 1e6 * second}, Contender{Work: second}, 10},
		{"much input, in another site", Contender{Work: second, Lacking: heavy, Remote: true}, Contender{Work: second, Remote: true}, 10},
		{"much input, in its own site", Contender{Work: second, Lacking: heavy}, Contender{Work: second}, 118},
	} {
		if got := divide(170, c.a, c.b); got != c.want {
			t.Errorf("%s: got %d slots, want %d", c.name, got, c.want)
		}
	}
}

func TestNoJobIsPassedOverForEver(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 5000 {
		c := Contender{Work: Work(between(r, 1, 1000*time.Hour)), Lacking: Bytes(between(r, 1, 1<<40)), Remote: r.IntN(2) == 0}
		starved, light, served := c, c, c
		starved.Waited, light.Lacking, served.Slots, served.Waited = maxPassedOver, 0, 1, time.Hour
		if starved.Turn() != 0 || light.Turn() != 0 || c.Turn() <= 0 || served.Turn() <= c.Turn() {
			t.Fatalf("%+v has turn %v: %v once starved, %v without input, %v with a slot", c, c.Turn(), starved.Turn(), light.Turn(), served.Turn())
		}
	}
}
