package stay

import (
	"math/rand/v2"
	"testing"
	"time"
)

func outlookAfter(spell time.Duration) *Outlook {
	return after(repeated(spell, 20)...).Outlook(0, true)
}

func TestTasksWaitForASteadierNodeOnlyWhileThereIsOne(t *testing.T) {
	flighty, lasting := outlookAfter(10*time.Minute), outlookAfter(100*time.Hour)
	var f Field[int]
	for id := range 20 {
		f.Meet(id, []*Outlook{flighty, lasting}[id%2], 0)
	}
	if got := f.Handicap(flighty, time.Hour, time.Minute, time.Minute); got < time.Hour {
		t.Errorf("a task of an hour waits only %v to avoid a node that stays 10 minutes", got)
	}
	if got := f.Handicap(flighty, time.Second, time.Minute, time.Minute); got > time.Second/10 {
		t.Errorf("a task of a second waits %v", got)
	}
	if got := f.Handicap(lasting, time.Hour, time.Minute, time.Minute); got != 0 {
		t.Errorf("a task waits %v for better than the steadiest", got)
	}
	if got := f.Handicap(flighty, time.Hour, time.Minute, 100*time.Hour); got != 0 {
		t.Errorf("a task waits %v for nodes that have not asked for days", got)
	}
}

func TestNothingIsHeldAgainstAnyNodeUntilOneHasLeft(t *testing.T) {
	var f Field[int]
	newcomer := after().Outlook(0, true)
	f.Meet(0, nil, 0)
	f.Meet(1, newcomer, 0)
	if got := f.Handicap(newcomer, time.Hour, 0, 0); got != 0 {
		t.Errorf("a task waits %v", got)
	}
}

func TestFieldAndHandicapAreBounded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	var f Field[int]
	for now := range time.Duration(2000) {
		o, length := after(anyTime(r, longest)).Outlook(anyTime(r, longest), r.IntN(2) == 0), anyTime(r, 20*longest)
		f.Meet(r.IntN(3*maxRivals), o, now*time.Second)
		if got := f.Handicap(o, length, anyTime(r, time.Hour), now*time.Second); got < 0 || got/aversion > length || len(f.rivals) > maxRivals {
			t.Fatalf("a task of %v waits %v, among %d nodes", length, got, len(f.rivals))
		}
	}
}
