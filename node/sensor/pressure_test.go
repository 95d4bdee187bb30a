package sensor

import (
	"math/rand/v2"
	"testing"
	"time"
)

const interval = 250 * time.Millisecond

// desk is a machine with 4 cores and 10 GiB, whose guests use all the time that its owner leaves.
type desk struct {
	*Pressure
	t            *testing.T
	now          reading
	owner, grove uint64 // memory
	walks        int
}

func newDesk(t *testing.T, ownerMemory uint64) *desk {
	d := &desk{t: t, owner: ownerMemory, now: reading{at: time.Unix(1, 0), total: 10 * gib}}
	d.Pressure = startPressure(func() (reading, error) {
		d.now.available = d.now.total - d.owner - d.grove
		return d.now, nil
	}, func() (uint64, error) { d.walks++; return d.grove, nil })
	return d
}

// pass lets an interval go by for each number of cores that the owner uses, and returns the last sample.
func (d *desk) pass(cores ...float64) (idleness float64, short bool) {
	for _, used := range cores {
		d.now.at, d.now.busy = d.now.at.Add(interval), d.now.busy+4*interval
		d.now.grove += time.Duration((4 - used) * float64(interval))
		var err error
		if idleness, short, err = d.Sample(); err != nil {
			d.t.Fatal(err)
		}
	}
	return idleness, short
}

func TestOnlyALoadThatLastsPresses(t *testing.T) {
	d, random := newDesk(t, gib), rand.New(rand.NewPCG(1, 2))
	for k := range 1000 {
		used := 0.2 * random.Float64()
		if k%5 < 2 {
			used = 4 * random.Float64()
		}
		if idleness, short := d.pass(used); idleness != 100 || short {
			t.Fatalf("noise and blips gave %v, %v at sample %d", idleness, short, k)
		}
	}
	if most := 1 + int(1000*interval/walkEvery); d.walks > most {
		t.Errorf("%d walks of all processes with memory to spare, want at most %d", d.walks, most)
	}
	if idleness, _ := d.pass(1, 3, 3); idleness != 75 {
		t.Errorf("a load that lasts left %v", idleness)
	}
	if idleness, _ := d.pass(3); idleness != 25 {
		t.Errorf("then it left %v", idleness)
	}
}

func TestOnlyMemoryThatTheOwnerNeedsPresses(t *testing.T) {
	d := newDesk(t, 2*gib)
	for _, c := range []struct {
		name         string
		owner, grove float64 // GiB
		samples      int
		want         bool
	}{
		{"the owner grows into free memory", 4, 1, 9, false},
		{"guests take what is left", 2, 7.3, 9, false},
		{"the owner grows for a moment", 2.4, 7.3, 2, false},
		{"and stays so", 2.4, 7.3, 1, true},
		{"the owner leaves, and the suspended guests stay", 2, 7.3, 1, false},
		{"guests take the very last", 2, 7.9, 3, true},
		{"the guests have been moved", 2.4, 0, 1, false},
	} {
		d.owner, d.grove = uint64(c.owner*gib), uint64(c.grove*gib)
		if idleness, short := d.pass(make([]float64, c.samples)...); short != c.want || idleness != 100 {
			t.Errorf("%s: got %v, %v", c.name, idleness, short)
		}
	}
	if _, short := newDesk(t, 9*gib+gib/2).pass(0, 0); !short {
		t.Error("an owner who had filled memory before the guests came does not press")
	}
}

func TestThePressureOnThisMachine(t *testing.T) {
	if got, _, err := NewPressure(func() time.Duration { return 0 }).Sample(); err != nil || got != 100 {
		t.Errorf("one sample gave %v, %v", got, err)
	}
}
