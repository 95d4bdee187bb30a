// Package usage counts what a node's slots give to each submitter, and keeps the totals in a file.
//
// It may import node/api, node/config, node/core and node/job.
package usage

import (
	"maps"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

// MaxSubmitters bounds the users that are counted apart. Any more count as Others.
const MaxSubmitters, Others = 4096, "(others)"

// Totals is all that a node has given.
type Totals struct {
	Since      time.Time             `json:"since"`
	Submitters map[string]api.Amount `json:"submitters"`
}

// Sum returns what all submitters have had.
func (t Totals) Sum() (sum api.Amount) {
	for _, amount := range t.Submitters {
		sum.Add(amount)
	}
	return sum
}

// Meter follows the core's steps. It takes no lock and reads no clock, and does not
// allocate once it has seen a slot and a submitter. It is not safe for concurrent use.
type Meter struct {
	totals Totals // without what the slots have yet to settle
	slots  []slot
}

// slot is a Start whose tasks have not all been reported.
type slot struct {
	job       *job.Manifest
	left      int
	since     time.Duration // when it was last settled
	suspended bool
}

// NewMeter goes on from some totals.
func NewMeter(from Totals) *Meter {
	m := &Meter{totals: Totals{Since: from.Since, Submitters: map[string]api.Amount{}}}
	maps.Copy(m.totals.Submitters, from.Submitters)
	return m
}

// Step counts one step of the core. Time in a slot is measured here and not taken from
// results, so that a task which is cancelled or evicted counts too.
func (m *Meter) Step(now time.Duration, events []core.Event, fx *core.Effects) {
	for _, event := range events {
		if ran, ok := event.(core.Ran); ok {
			m.ran(now, ran)
		}
	}
	for _, change := range fx.Suspends {
		s := m.slot(change.Slot)
		m.settle(now, s, api.Amount{})
		s.suspended = change.Suspended
	}
	for _, evicted := range fx.Evictions { // it is resumed, to save its checkpoint
		s := m.slot(evicted)
		m.settle(now, s, api.Amount{})
		s.suspended = false
	}
	for _, start := range fx.Starts {
		*m.slot(start.Slot) = slot{job: start.Job, left: len(start.Tasks), since: now}
	}
}

func (m *Meter) slot(number int) *slot {
	for number >= len(m.slots) {
		m.slots = append(m.slots, slot{})
	}
	return &m.slots[number]
}

func (m *Meter) ran(now time.Duration, ran core.Ran) {
	var ended api.Amount
	for k := range ran.Ended {
		e := &ran.Ended[k]
		if ended.CPUSeconds += e.CPU.Seconds(); e.Outcome == job.Succeeded {
			ended.Succeeded++
		} else if e.Outcome.Answers() {
			ended.Failed++
		}
	}
	s := m.slot(ran.Slot)
	m.settle(now, s, ended)
	if s.left -= len(ran.Ended) + len(ran.Unstarted); s.left <= 0 {
		*s = slot{}
	}
}

// settle credits a slot's submitter with more, and with the slot's time until now.
func (m *Meter) settle(now time.Duration, s *slot, more api.Amount) {
	if s.job == nil {
		return
	}
	if held := (now - s.since).Seconds(); !s.suspended {
		more.SlotSeconds, more.GPUSeconds = held*float64(s.job.Needs.Width()), held*float64(s.job.Needs.GPUs)
	}
	s.since = now
	user := s.job.Submitter
	total, known := m.totals.Submitters[user]
	if !known && len(m.totals.Submitters) >= MaxSubmitters {
		user, total = Others, m.totals.Submitters[Others]
	}
	total.Add(more)
	m.totals.Submitters[user] = total
}

// Totals returns a copy of the totals, with the time of the tasks that still run.
func (m *Meter) Totals(now time.Duration) Totals {
	for k := range m.slots {
		m.settle(now, &m.slots[k], api.Amount{})
	}
	return Totals{Since: m.totals.Since, Submitters: maps.Clone(m.totals.Submitters)}
}
