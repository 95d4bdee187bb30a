package sensor

import (
	"testing"
	"time"
)

func TestPeriodsByHand(t *testing.T) {
	var now reading
	var used time.Duration
	g := &Gauge{read: func() (reading, error) { return now, nil }, taskCPU: func() time.Duration { return used }}
	for _, c := range []struct {
		name              string
		busy, idle, tasks time.Duration
		total, available  uint64
		wantIdle          float64
		wantShort         bool
	}{
		{"a quarter unused", 6 * sec, 2 * sec, 5 * sec, 10 * gib, 2 * gib, 0.25, false},
		{"full, and short of memory", 8 * sec, 0, 8 * sec, 10 * gib, gib / 2, 0, true},
		{"a small share of much memory", 0, sec, 0, 500 * gib, 3 * gib, 1, false},
		{"no time passed", 0, 0, 0, 10 * gib, 2 * gib, 0, false},
	} {
		now, used = reading{busy: now.busy + c.busy, idle: now.idle + c.idle, total: c.total, available: c.available}, used+c.tasks
		p, err := g.Period()
		if err != nil || p.IdleCPU != c.wantIdle || p.MemoryShort != c.wantShort || p.TaskCPU != c.tasks {
			t.Errorf("%s: got %+v, %v", c.name, p, err)
		}
	}
}

func TestAPeriodOfThisMachine(t *testing.T) {
	p, err := NewGauge(func() time.Duration { return time.Hour }).Period()
	if err != nil || p.Span < 0 || p.Span > time.Hour || p.TaskCPU != 0 || !(p.IdleCPU >= 0 && p.IdleCPU <= 1) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func BenchmarkPeriod(b *testing.B) {
	g := NewGauge(func() time.Duration { return 0 })
	for b.Loop() {
		if _, err := g.Period(); err != nil {
			b.Fatal(err)
		}
	}
}
