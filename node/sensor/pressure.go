package sensor

import (
	"slices"
	"time"
)

const (
	// persistence is how many samples in a row must show the owner. A blip that is
	// shorter than one interval touches at most two.
	persistence = 3
	// background is the part of one core that a machine uses with nobody at it, with
	// the error of counters that move in ticks.
	background = 0.25
	// The owner's memory has grown once it is up by this part of the level at which
	// memory is scarce. With less than that available, the machine is about to thrash.
	growthShare = 8
	// walkEvery is how often Grove's memory is added up while nothing calls for it.
	walkEvery = 30 * time.Second
)

// Pressure tells, within a few samples, that the owner wants the machine back. Make
// one when guests arrive. It is not safe for concurrent use.
type Pressure struct {
	read        func() (reading, error)
	groveMemory func() (uint64, error)

	last   reading
	cpu    [persistence]float64 // idleness in the latest intervals
	shorts int                  // samples in a row that were short of memory

	walked reading // when Grove's memory was last added up
	// owner is the memory that was not Grove's then, and least its lowest so far.
	owner, least int64
}

// NewPressure starts the first interval. Own is as for New.
func NewPressure(own func() time.Duration) *Pressure {
	return startPressure(func() (reading, error) { return readHost(own) }, groveMemory)
}

func startPressure(read func() (reading, error), groveMemory func() (uint64, error)) *Pressure {
	p := &Pressure{read: read, groveMemory: groveMemory}
	for k := range p.cpu {
		p.cpu[k] = 100
	}
	_, _, _ = p.Sample() // the next call reports the same error
	return p
}

// Sample returns the share of the processors, from 0 to 100, that the owner leaves,
// and whether the owner needs memory that guests have. Both count only what lasts.
func (p *Pressure) Sample() (idleness float64, memoryShort bool, err error) {
	now, err := p.read()
	if err != nil {
		return 0, false, err
	}
	if owner, passed := now.since(p.last); passed > 0 && !p.last.at.IsZero() {
		copy(p.cpu[1:], p.cpu[:])
		if p.cpu[0] = 100; float64(owner) > background*float64(now.at.Sub(p.last.at)) {
			p.cpu[0] = percent(1 - float64(owner)/float64(passed))
		}
	}
	p.last = now
	short, err := p.squeezed(now)
	if p.shorts++; !short {
		p.shorts = 0
	}
	return slices.Max(p.cpu[:]), p.shorts >= persistence, err
}

// squeezed reports whether memory is short, and not just because guests have taken
// what the owner left.
func (p *Pressure) squeezed(now reading) (bool, error) {
	margin := int64(scarce(now.total)) / growthShare
	short := memoryIdleness(now.available, now.total) < shortMemory
	moved := int64(now.available) - int64(p.walked.available)
	first := p.walked.at.IsZero()
	if first || now.at.Sub(p.walked.at) >= walkEvery || short && max(moved, -moved) > margin/4 {
		grove, err := p.groveMemory()
		if err != nil {
			return false, err
		}
		p.walked, p.owner = now, max(int64(now.total)-int64(now.available)-int64(grove), 0)
		if first || p.owner < p.least {
			p.least = p.owner
		}
	}
	alone := memoryIdleness(now.total-uint64(p.owner), now.total) < shortMemory
	return short && (alone || p.owner-p.least > margin || int64(now.available) < margin), nil
}
