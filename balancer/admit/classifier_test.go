package admit

import (
	"math"
	"testing"
	"time"
)

func TestMessagesFollowTable2(t *testing.T) {
	for after, want := range map[float64]int{
		100: 0b0000, 90: 0b0000, 80: 0b0001, 70: 0b0010, 60: 0b0011, 50: 0b0100, 40: 0b0101, 20: 0b0110, 10: 0b0111,
		110: 0b1000, 130: 0b1010, 184: 0b1110, 186: 0b1111, 900: 0b1111,
	} {
		if got := encode(100, after); got != want {
			t.Errorf("from 100 to %v: got %04b, want %04b", after, got, want)
		}
	}
}

func TestActionsFollowTable3(t *testing.T) {
	for action, want := range []float64{10, 9, 8, 7, 6, 4, 2, 0, 10, 11, 12, 13, 14, 16, 18, 20} {
		if got := apply(action, 10); math.Abs(got-want) > 1e-9 {
			t.Errorf("%04b on 10: got %v, want %v", action, got, want)
		}
	}
}

// table4 has the paper's example rules, and others that match only 1111.
func table4() *classifier {
	c := &classifier{most: 100, threshold: 10}
	for i := range c.rules {
		c.rules[i] = rule{0b1111, 0b1111, 0, 100}
	}
	copy(c.rules[:], []rule{
		{0b0111, 0b0000, 0b0001, 230},
		{0b0101, 0b0001, 0b1000, 240},
		{0b1111, 0b1000, 0b0001, 300},
		{0b1111, 0b0000, 0b1100, 110},
		{0b0011, 0b0001, 0b1111, 80},
	})
	return c
}

func TestThePapersExample(t *testing.T) {
	c := table4()
	c.query(0b1000, false)
	if c.acted != 2 || c.Limit() != 9 || c.rules[2].fitness != 270 || c.pot != 30 {
		t.Fatalf("rule %d acted, limit %d, fitness %v, pot %v", c.acted, c.Limit(), c.rules[2].fitness, c.pot)
	}
	c.query(0b1000, false)
	if c.rules[2].fitness != 243 || c.pot != 57 {
		t.Fatalf("after no improvement: fitness %v, pot %v", c.rules[2].fitness, c.pot)
	}
	c.query(0b0000, true)
	if c.rules[2].fitness != 300 || c.acted != 0 || c.pot != 23 {
		t.Fatalf("after an improvement: fitness %v, rule %d acted, pot %v", c.rules[2].fitness, c.acted, c.pot)
	}
}

func TestAnUnmatchedMessageGetsARule(t *testing.T) {
	c := table4()
	c.query(0b0110, false)
	if got := c.rules[4]; c.acted != 4 || got.care != 0b1111 || got.bits != 0b0110 || got.fitness != 180 {
		t.Errorf("rule %d acted; the weakest is now %+v", c.acted, got)
	}
}

func TestCrossover(t *testing.T) {
	a, b := rule{0b1111, 0b1111, 0b1111, 100}, rule{0, 0, 0, 300}
	for cut, want := range map[int]rule{1: {0b1000, 0b1000, 0, 200}, 4: {15, 15, 0, 200}, 6: {15, 15, 0b1100, 200}} {
		if got := cross(a, b, cut); got != want {
			t.Errorf("cut %d: got %+v, want %+v", cut, got, want)
		}
	}
}

func TestEvolutionReplacesTheWeakestTenth(t *testing.T) {
	c := newClassifier(2, 1)
	for i := range c.rules {
		c.rules[i].action, c.rules[i].fitness = 0b1010, 200
		if i%10 == 0 {
			c.rules[i].action, c.rules[i].fitness = 0b0101, 0
		}
	}
	c.evolve(c.random())
	for _, r := range c.rules {
		if r.action != 0b1010 || r.fitness != 200 {
			t.Fatalf("%+v survived, or its action mutated", r)
		}
	}
}

func TestTheClassifierIsAskedEveryFiveSeconds(t *testing.T) {
	c := newClassifier(2, 1)
	for range 21 {
		c.Observe(Period{Span: time.Second, Running: 2, Waiting: true, Ended: 4, Elapsed: 2 * time.Second})
	}
	if c.queries != 4 || c.response != 0.25 {
		t.Errorf("%d queries, response %v", c.queries, c.response)
	}
}
