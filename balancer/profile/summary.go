package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/grovegrid/grove/balancer"
)

// Summary is what a Profile has learned. It has no States until a task has been sampled.
type Summary struct {
	States []State // longest first
	// Transitions[i][j] is the chance that a task in state i is in state j at its
	// next sample. A row is all zeros if no task was sampled after state i.
	Transitions [][]float64
	// The shares of the sampled time. What is left of 1 was spent waiting.
	Compute, IO, Communication float64
	PeakMemory                 balancer.Bytes // of one task
}

// State is the classes that have one label. A sample that straddles two phases
// may found a class, but it takes the label of one of them and so adds no state.
type State struct {
	Label Label
	Time  time.Duration // summed over the tasks
	Share float64       // of the sampled time
}

// Summary returns what has been learned so far.
func (p *Profile) Summary() Summary {
	var seconds [labels]float64
	total := 0.0
	named := make([]Label, len(p.classes))
	for c := range p.classes {
		parts := p.classes[c].seconds[:]
		named[c] = Label(Significant(parts)[0])
		for _, part := range parts {
			seconds[named[c]] += part
			total += part
		}
	}
	s := Summary{PeakMemory: p.peak}
	if total == 0 {
		return s
	}
	s.Compute, s.IO, s.Communication = seconds[Compute]/total, seconds[IO]/total, seconds[Communication]/total
	for l, spent := range seconds {
		if spent > 0 {
			nanoseconds := min(spent*float64(time.Second), float64(balancer.Forever))
			s.States = append(s.States, State{Label(l), time.Duration(nanoseconds + 0.5), spent / total})
		}
	}
	slices.SortStableFunc(s.States, func(a, b State) int { return cmp.Compare(b.Share, a.Share) })
	s.Transitions = p.transitions(named, s.States)
	return s
}

func (p *Profile) transitions(named []Label, states []State) [][]float64 {
	var counts [labels][labels]float64
	var leaving [labels]float64
	for from := range p.classes {
		for to := range p.classes {
			n := float64(p.classes[from].next[to])
			counts[named[from]][named[to]] += n
			leaving[named[from]] += n
		}
	}
	matrix := make([][]float64, len(states))
	for i, from := range states {
		for _, to := range states {
			matrix[i] = append(matrix[i], counts[from.Label][to.Label]/max(leaving[from.Label], 1))
		}
	}
	return matrix
}

// noticeable is the least share of a state that a description mentions.
const noticeable = 0.05

// String describes the job in plain words, as in "computes 70% of the time, reads
// and writes files 30%; peak memory 120 MiB". It is empty if there are no States.
func (s Summary) String() string {
	var parts []string
	for i, state := range s.States {
		switch doing := [labels]string{"computes", "reads and writes files", "uses the network", "waits"}[state.Label]; {
		case state.Share > 1-noticeable:
			parts = append(parts, [labels]string{"CPU-bound", "I/O-bound", "communication-bound", "mostly waits"}[state.Label])
		case i == 0:
			parts = append(parts, fmt.Sprintf("%s %.0f%% of the time", doing, 100*state.Share))
		case state.Share >= noticeable:
			parts = append(parts, fmt.Sprintf("%s %.0f%%", doing, 100*state.Share))
		}
	}
	text := strings.Join(parts, ", ")
	if text != "" && s.PeakMemory > 0 {
		text += "; peak memory " + humanize.IBytes(uint64(s.PeakMemory))
	}
	return text
}
