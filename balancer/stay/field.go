package stay

import (
	"slices"
	"time"
)

const (
	maxRivals = 64
	// A node that has not asked for memory is no longer counted on, if tasks are shorter than that.
	memory = 10 * time.Minute
	// steady is the share of the field that sets the risk which is worth taking at once.
	steady = 0.25
	// aversion is how many times its own length a task would wait to avoid a certain loss.
	aversion = 8
	// With fewRivals or fewer, the idle nodes of the grid are given lookTime to come forward.
	fewRivals = 8
	lookTime  = 5 * time.Second
)

// Field is the nodes that have lately asked one supplier for tasks. Its zero value is empty.
type Field[ID comparable] struct {
	rivals []rival[ID] // oldest first
	// churns says that some node has been known to leave. Until then nothing is held against any.
	churns bool
}

type rival[ID comparable] struct {
	id      ID
	outlook *Outlook
	asked   time.Duration
}

// Meet notes that a node has asked.
func (f *Field[ID]) Meet(id ID, o *Outlook, now time.Duration) {
	if f.churns = f.churns || (o != nil && o.Learned); !f.churns {
		return
	}
	if i := slices.IndexFunc(f.rivals, func(r rival[ID]) bool { return r.id == id }); i >= 0 || len(f.rivals) == maxRivals {
		f.rivals = slices.Delete(f.rivals, max(i, 0), max(i, 0)+1)
	}
	f.rivals = append(f.rivals, rival[ID]{id, o, now})
}

// Handicap returns how long a task of some length, which has waited so long already, should
// in all wait for a steadier node than one with outlook o. It is at most a few times the
// length, and soon 0 if the field has nothing better, so every task starts in the end.
func (f *Field[ID]) Handicap(o *Outlook, length, waited, now time.Duration) time.Duration {
	if !f.churns || o == nil {
		return 0
	}
	worth := func(risk float64) time.Duration {
		return time.Duration(aversion * risk * float64(min(length, longest)))
	}
	risk, risks := o.Risk(length), make([]float64, 0, maxRivals+1)
	for _, r := range f.rivals {
		if now-r.asked <= max(memory, length) {
			risks = append(risks, r.outlook.Risk(length))
		}
	}
	risks = append(risks, risk)
	slices.Sort(risks)
	handicap := worth(max(risk-risks[int(steady*float64(len(risks)))], 0))
	if look := min(worth(risk), lookTime, length/16); waited < look && len(risks) <= fewRivals {
		return max(handicap, look)
	}
	return handicap
}
