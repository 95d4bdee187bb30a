// Package stay learns how long a node tends to remain open to other nodes' tasks,
// and weighs the risk that it leaves during one against the wait for a steadier node.
//
// It is pure, and may import balancer/saved.
package stay

import (
	"fmt"
	"slices"
	"time"
)

// The methods. None learns nothing, and places tasks as if no node ever left.
const (
	Default = "grove"
	None    = "none"
)

// Check returns an error unless name is a method, or empty for the default.
func Check(name string) error {
	if name != "" && name != Default && name != None {
		return fmt.Errorf("there is no stay model %q: use one of %s, %s", name, Default, None)
	}
	return nil
}

const (
	maxSpells = 64
	// A spell under shortest is a node that starts closed, and says nothing of its habits.
	shortest = time.Second
	longest  = 10 * 365 * 24 * time.Hour
	// Until it shows otherwise, a member is taken to stay for about this long.
	memberSpell = 30 * 24 * time.Hour
	// With habitual spells behind it, a node is as likely as not to repeat one closely.
	habitual = 8
)

// Learner knows a node's latest spells of being up and open to guests. Its times
// are those of a clock that starts with the node. Its zero value is closed.
type Learner struct {
	spells []time.Duration // oldest first
	open   bool
	since  time.Duration
}

// Set begins a spell or ends one, unless that has been done.
func (l *Learner) Set(open bool, now time.Duration) {
	if open != l.open {
		l.spells, l.open, l.since = l.Ended(now).spells, open, now
	}
}

// Ended returns the learner as it would be if the node stopped now. That is what
// to store, since a node that crashes cannot say so.
func (l *Learner) Ended(now time.Duration) *Learner {
	spells := slices.Clone(l.spells)
	if l.open && now-l.since >= shortest {
		spells = append(spells, min(now-l.since, longest))
	}
	return &Learner{spells: spells[max(len(spells)-maxSpells, 0):]}
}

// Outlook predicts the rest of the present spell. It is nil for a member that has never left.
func (l *Learner) Outlook(now time.Duration, volunteer bool) *Outlook {
	assumed := []time.Duration{memberSpell}
	if volunteer {
		// Any order of magnitude is as likely as another.
		assumed = []time.Duration{2 * time.Minute, 16 * time.Minute, 2 * time.Hour, 16 * time.Hour, 128 * time.Hour}
	} else if len(l.spells) == 0 {
		return nil
	}
	o, age := &Outlook{Learned: len(l.spells) > 0}, now-l.since
	present := l.lasting(age, assumed)
	for i := range o.Risks {
		o.Risks[i] = float32(1 - l.lasting(age+horizon(i), assumed)/present)
	}
	return o
}

// lasting is in proportion to the share of spells that outlast age. Each past spell
// stands for two log-logistic curves: a steep one, for a habit such as office hours,
// and a flat one, by which a node that has stayed long will stay longer. Assumed
// spells have only the flat one.
func (l *Learner) lasting(age time.Duration, assumed []time.Duration) (sum float64) {
	habit := float64(len(l.spells)) / float64(len(l.spells)+habitual)
	for _, spell := range assumed {
		sum += 1 / (1 + float64(age)/float64(spell))
	}
	for _, spell := range l.spells {
		x := float64(age) / float64(spell)
		sum += habit/(1+x*x*x*x) + (1-habit)/(1+x)
	}
	return sum
}
