package beat

import (
	"testing"
	"time"
)

func TestWaitsOfWholeSecondsEndTogether(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct{ now, d, ends time.Duration }{
		{7003 * ms, time.Second, 8000 * ms},
		{7400 * ms, time.Second, 8000 * ms},
		{6600 * ms, time.Second, 8000 * ms},
		{6010 * ms, 2 * time.Second, 8000 * ms},
		{7600 * ms, 0, 7600 * ms},
		{7400 * ms, 200 * ms, 7600 * ms},
	} {
		if ends := c.now + wait(c.now, c.d); ends != c.ends {
			t.Errorf("a wait of %v from %v ends at %v, want %v", c.d, c.now, ends, c.ends)
		}
	}
}
