package balancer

import (
	"testing"
	"time"
)

func TestTransfer(t *testing.T) {
	if measured, unknown := Transfer(1e8, 1e7, 1), Transfer(1e8, 0, 0); measured != 10*time.Second || unknown != time.Second {
		t.Errorf("100 MB take %v at 10 MB/s, and %v at an unknown rate", measured, unknown)
	}
	if got := Transfer(1e8, 1e7, wide); got <= 10*time.Second {
		t.Errorf("a link between sites is charged %v, as if the task had it alone", got)
	}
	if got := Transfer(1<<62, 1e-9, wide); got <= 0 || got >= Forever {
		t.Errorf("an endless transfer is charged %v", got)
	}
}

func TestTasksLookFurtherOnlyForAClearGain(t *testing.T) {
	minute := Need{Work: Work(time.Minute)}
	for _, c := range []struct {
		name     string
		need     Need
		prospect Prospect
		want     bool
	}{
		{"twice as fast", minute, Prospect{2, 100 * ms, wide}, true},
		{"within the error of a speed", minute, Prospect{1.08, 0, 0}, false},
		{"enough for a cluster", minute, Prospect{1.15, 0, 0}, true},
		{"but not for another site", minute, Prospect{1.15, 0, wide}, false},
		{"too short for the way", Need{Work: Work(100 * ms)}, Prospect{6, 100 * ms, wide}, false},
		{"too much input", Need{Work: minute.Work, Bytes: 1e9}, Prospect{6, 100 * ms, wide}, false},
		{"unknown work", Need{}, Prospect{6, 0, 0}, false},
	} {
		if got := c.need.Ceiling([]Prospect{c.prospect}) < c.need.Work.At(1); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestOutlookIgnoresFlickerAndFollowsAShift(t *testing.T) {
	var o Outlook
	changes := func(looks int, classes ...int) (n int) {
		for i := range looks {
			if o.Observe(Supply{Free: []Offer{{Class: classes[i%len(classes)], Slots: 1}}}, func() time.Duration { return ms }, 1) {
				n++
			}
		}
		return n
	}
	if o.Observe(Supply{}, nil, 1) || o.Prospects(nil) != nil {
		t.Error("a group that was never idle has a prospect")
	}
	if n := changes(1000, 8, 9, 7); n != 1 {
		t.Errorf("flicker was told %d times", n)
	}
	if n := changes(2*outlookLooks, 16); n < 1 || n > 2 {
		t.Errorf("a shift was told %d times", n)
	}
	further := Prospect{1, time.Second, wide}
	if got := o.Prospects([]Prospect{further}); len(got) != 2 || got[0] != (Prospect{4, ms, 1}) || got[1] != further {
		t.Errorf("got %+v", got)
	}
}
