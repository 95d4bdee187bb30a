package estimate

import (
	"math"
	"time"
)

// An example's weight is exp(−distance). These are the parts of the distance. For
// an amount, each is per unit of its natural logarithm; "other" is for any difference at all.
const (
	perProgram      = 1.4
	perQueue        = 4.2
	perGroup        = 0.4
	perArguments    = 3.0
	perInput        = 3.0
	perOtherRequest = 0.25
	perRequest      = 1.9
	perOtherTasks   = 0.7
	perTasks        = 1.4
	perStranger     = 7.0 // for an example from any line of work

	perLaterJob  = 0.28 // by the number of jobs that ended since
	perLaterTwin = 0.2  // by the number of those that are just like the new job
	perUnlike    = 0.6  // for an example that is not just like it
	perAge       = 0.3  // by the minutes between the submissions
	perTwinAge   = 0.2  // in place of perAge, for one that is just like it
	perPause     = 0.1  // by the minutes since it could have ended

	perLastWork    = 0.25 // by the work of the jobs before the two
	perEarlierWork = 0.2  // and of the jobs before those
	perRhythm      = 0.25 // by the time since the submission of the jobs before the two
	// Long jobs end later, so a history that is cut off at the present has too few of them.
	perShortness = 0.1
)

// poll appends the vote of each example, given oldest first.
func poll(votes []vote, job *traits, examples []example, base float64) []vote {
	present, twins := situationOf(job.at, examples), 0.0
	for i := len(examples) - 1; i >= 0; i-- {
		e := &examples[i]
		distance, age := job.distance(&e.traits), logMinutes(job.at-e.at)
		if distance == 0 {
			twins++
			distance = perLaterTwin*roughLog(twins) + perTwinAge*age
		} else {
			distance += perUnlike + perAge*age
		}
		distance += perLaterJob*roughLog(float64(len(examples)-i)) +
			perPause*logMinutes((job.at-e.at).Abs()-time.Duration(e.work)) -
			perShortness*roughLog(float64(e.work)) +
			present.distance(situationOf(e.at, examples[:i]))
		votes = append(votes, vote{voter: e, distance: base + distance})
	}
	return votes
}

func (t *traits) distance(u *traits) float64 {
	return perProgram*differ(t.program, u.program) + perArguments*differ(t.arguments, u.arguments) +
		perQueue*differ(t.queue, u.queue) + perGroup*differ(t.group, u.group) +
		perOtherRequest*differ(t.request, u.request) + perRequest*gap(t.request, u.request, 3) +
		perOtherTasks*differ(t.tasks, u.tasks) + perTasks*gap(t.tasks, u.tasks, 3) +
		perInput*math.Abs(t.input-u.input)
}

// A situation is what came before a job, in logarithms. People repeat sequences, such as
// a short trial and then a long run, so what followed a like situation is likely again.
type situation struct{ lastWork, earlierWork, rhythm float64 }

func situationOf(at time.Duration, before []example) (s situation) {
	if n := len(before); n > 0 {
		last := &before[n-1]
		s = situation{roughLog(float64(last.work)), roughLog(float64(before[max(n-2, 0)].work)), logMinutes(at - last.at)}
	}
	return s
}

func (s situation) distance(t situation) float64 {
	return perLastWork*gap(s.lastWork, t.lastWork, 2) + perEarlierWork*gap(s.earlierWork, t.earlierWork, 2) + perRhythm*gap(s.rhythm, t.rhythm, 3)
}

// workUnder returns the work that e suggests for a job with another request. A job that
// used most of its request was probably sized to it; one that used little was not.
func (e *example) workUnder(request float64) float64 {
	work := float64(e.work)
	if request == e.request || request == 0 || e.request == 0 {
		return work
	}
	used := min(work/math.Exp(e.request), 1)
	return min(work*math.Exp(used*(request-e.request)), math.Exp(request))
}

// gap is the distance between two amounts, up to a limit past which they are simply unlike.
func gap(a, b, limit float64) float64 { return min(math.Abs(a-b), limit) }

func logMinutes(d time.Duration) float64 {
	return roughLog(1 + math.Abs(float64(d))/float64(time.Minute))
}

// roughLog is within 0.06 of the natural logarithm of x ≥ 1, at a tenth of its cost:
// a float's bits are a piecewise linear logarithm.
func roughLog(x float64) float64 {
	return (float64(int64(math.Float64bits(x)))/(1<<52) - 1023) * math.Ln2
}
