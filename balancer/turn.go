package balancer

import (
	"math"
	"time"
)

const (
	// Tasks count as no shorter than shortTask and no longer than longTask, so
	// length alone changes a job's share at most sixteenfold.
	shortTask = time.Second
	longTask  = 256 * time.Second
	// Each cargoRate of input, in bytes for a second of work, adds one to a job's
	// cargo, up to maxCargo.
	cargoRate = 10e3
	maxCargo  = 16
	// nearPull is the power of its cargo by which a job is preferred in its own site.
	nearPull = 0.3
	// maxPassedOver is how long a job without a slot may be passed over.
	maxPassedOver = 30 * time.Second
)

// Contender is one of a submitter's jobs that could have a free slot.
type Contender struct {
	Slots   int           // that it has now
	Waited  time.Duration // since it last got one, or began to wait
	Work    Work          // expected of a task
	Lacking Bytes         // the input that a task would have to bring to the slot
	Remote  bool          // the slot is in another site
}

// Turn orders contenders, lowest first. Jobs that are alike get equal numbers of
// slots. Otherwise slots go by the inverse square root of a task's work, which
// shortens the mean response; and jobs with much input for their work get more of
// the slots in their own site and fewer beyond it, which spares the links between sites.
//
// A job without a slot goes first: at once if that moves no input, and otherwise
// after maxPassedOver.
func (c Contender) Turn() float64 {
	if c.Slots == 0 && (c.Lacking == 0 || c.Waited >= maxPassedOver) {
		return 0
	}
	work := max(time.Duration(c.Work), shortTask)
	// The half lets weights order the jobs that have no slot.
	turn := (float64(c.Slots) + 0.5) * math.Sqrt(min(work, longTask).Seconds())
	cargo := min(1+float64(c.Lacking)/work.Seconds()/cargoRate, maxCargo)
	if c.Remote {
		return turn * cargo
	}
	return turn / math.Pow(cargo, nearPull)
}
