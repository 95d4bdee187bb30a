// Package profile learns how a job behaves from samples of its running tasks:
// the states that they pass through, and what they do in each. The method is
// that of Senger's thesis, an ART-2A network with labelled classes.
//
// It may import balancer, and nothing that does I/O.
package profile

import (
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
)

const (
	// maxTasks is how many tasks are followed from one sample to the next. With
	// more at once, time is still counted for all, and transitions for some.
	maxTasks = 1024
	// maxSpan bounds the weight of one sample.
	maxSpan = time.Hour
)

// Profile is the behaviour of one job. The zero value is ready. It takes at most 12 KiB.
type Profile struct {
	network Network
	classes []class // as network.Prototypes
	latest  []visit // of the tasks that are followed, longest silent first
	peak    balancer.Bytes
}

type class struct {
	// seconds is the time spent in the class, split among the attributes as its
	// patterns were. A prototype forgets too fast to name all of that time.
	seconds [labels]float64
	next    [MaxClasses]uint32 // counts the classes of the samples that followed
}

type visit struct {
	task  uint32
	class uint8
}

// Observe takes a sample. Those of different tasks may come in any order.
func (p *Profile) Observe(s Sample) {
	p.peak = max(p.peak, s.Memory)
	if s.Span <= 0 {
		return
	}
	pattern := s.pattern()
	p.network.Vigilance, p.network.Floor = Vigilance, NoiseFloor(labels)
	c := p.network.Learn(pattern[:])
	if c == len(p.classes) {
		p.classes = append(p.classes, class{})
	}
	for l, part := range pattern {
		p.classes[c].seconds[l] += part * min(s.Span, maxSpan).Seconds()
	}

	if i := slices.IndexFunc(p.latest, func(v visit) bool { return v.task == s.Task }); i >= 0 {
		if count := &p.classes[p.latest[i].class].next[c]; *count < math.MaxUint32 {
			*count++
		}
		p.latest = slices.Delete(p.latest, i, i+1)
	} else if len(p.latest) == maxTasks {
		// Dropping the longest silent every time would lose every task just before
		// its turn, so newcomers mostly replace each other.
		drop := maxTasks - 1
		if s.Task%8 == 0 {
			drop = 0
		}
		p.latest = slices.Delete(p.latest, drop, drop+1)
	}
	p.latest = append(p.latest, visit{s.Task, uint8(c)})
}
