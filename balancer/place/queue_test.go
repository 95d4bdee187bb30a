package place

import (
	"math"
	"slices"
	"testing"
)

func TestQueueAgreesWithAScan(t *testing.T) {
	const size = 30
	d, q, keys := newDice(1), newQueue(size), slices.Repeat([]float64{math.Inf(1)}, size)
	for step := range 10000 {
		item, key := d.IntN(size), float64(d.IntN(20))
		switch {
		case math.IsInf(keys[item], 1):
			q.add(item, key)
		case d.IntN(2) == 0:
			q.change(item, key)
		default:
			q.remove(item)
			key = math.Inf(1)
		}
		keys[item] = key
		least := slices.Min(keys)
		if want := (entry{least, slices.Index(keys, least)}); !math.IsInf(least, 1) && q.least() != want {
			t.Fatalf("step %d: got %v, want %v", step, q.least(), want)
		}
	}
}
