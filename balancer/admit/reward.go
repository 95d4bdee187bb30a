package admit

import "math"

const (
	// tickSeconds is how far off the processor time of one task can be.
	tickSeconds = 0.01
	// sizeSpread is the assumed deviation of tasks' sizes, over their mean.
	sizeSpread = 0.5
	// usable is the largest relative error at which processor time is the measure.
	usable = 0.1
	// fewTasks is the least number of ends from which a pace is believed.
	fewTasks = 6
)

// estimate is a logarithm, and its standard error.
type estimate struct{ value, err float64 }

func (w window) running() float64 { return w.taskTime / w.span }

// computing is how much processor time the tasks get in a second.
func (w window) computing() estimate {
	return estimate{math.Log(w.cpu / w.span), tickSeconds * math.Sqrt(max(w.running(), 1)) / w.cpu}
}

// ending is how many tasks end in a second. It comes from Little's law, because
// a plain count swings wildly when tasks start and end together.
func (w window) ending() estimate {
	return estimate{math.Log(w.running() * w.ended / w.elapsed), sizeSpread / math.Sqrt(w.ended)}
}

// gain is how much more work was done in b than in a. Processor time is the
// measure where there is enough of it, since it is the same whatever the size of
// the tasks. It reports false if nothing could be measured.
func gain(a, b window) (estimate, bool) {
	byCPU, cpuKnown := between(a.computing(), b.computing())
	byEnds, endsKnown := between(a.ending(), b.ending())
	if cpuKnown && (byCPU.err < usable || !endsKnown || byCPU.err < byEnds.err) {
		// Where a window cuts through tasks, it gets an uneven part of their computing.
		if endsKnown {
			byCPU.err = math.Hypot(byCPU.err, byEnds.err/2)
		}
		return byCPU, true
	}
	return byEnds, endsKnown
}

// resized reports whether the tasks of two windows clearly differ in size. While
// one size gives way to another, even processor time comes unevenly.
func resized(a, b window) bool {
	byEnds, known := between(a.ending(), b.ending())
	if !known {
		return false
	}
	// More tasks at once cannot make each faster, nor fewer slower.
	slower := math.Log(b.taskSeconds() / a.taskSeconds())
	if slower*(b.running()-a.running()) < 0 && math.Abs(slower) > 2*byEnds.err {
		return true
	}
	byCPU, known := between(a.computing(), b.computing())
	return known && math.Abs(byCPU.value-byEnds.value) > 2*math.Hypot(byCPU.err, byEnds.err)
}

// stalled reports whether far fewer tasks ended in b than would have at a's pace.
// It tells of a jam sooner than gain can, which learns only from tasks that end.
func stalled(a, b window) bool {
	if a.ended < fewTasks || b.span == 0 {
		return false
	}
	due := b.running() * (b.span/a.taskSeconds() - 0.5)
	return b.ended+math.Sqrt(b.ended+1) < due/2
}

func between(a, b estimate) (e estimate, known bool) {
	e = estimate{b.value - a.value, math.Hypot(a.err, b.err)}
	return e, !math.IsNaN(e.value+e.err) && !math.IsInf(e.value+e.err, 0)
}
