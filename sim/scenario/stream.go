package scenario

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
)

// A stream is a source of jobs: generated, or taken from a log.
type stream struct {
	name    string
	span    // in which its jobs arrive
	command []string
	needs   needs

	origins     []int // those named
	originCount int   // or how many to pick; with neither, any steady node

	jobs            int
	arrivals        string
	burst, burstGap distribution
	tasks, work     distribution
	taskScale       float64 // keeps the load per node after Shrink
	logged          []arrival

	spread                 distribution
	meanSpread             float64
	minWork, maxWork       float64
	sharedInput, taskInput distribution
}

// An arrival is a job before it has an origin. Those with one source get the same.
type arrival struct {
	at          time.Duration
	source      int
	tasks, work float64
}

func readStream(t *value, l *layout) *stream {
	t.allow("name", "jobs", "start", "over", "arrivals", "burst", "burst_gap", "origins", "tasks", "work", "spread",
		"min_work", "max_work", "shared_input", "task_input", "command", "swf", "from", "window", "time_scale", "origin_by",
		"cpus", "memory", "ranks", "pattern", "steps", "message", "verify", "checkpoint")
	s := &stream{
		name: t.text("name", "job"), command: t.texts("command"), needs: readNeeds(t), start: t.duration("start", 0),
		spread:  t.distribution("spread", constant(1), factors),
		minWork: t.amount("min_work", works.least, works), maxWork: t.amount("max_work", works.most, works),
		sharedInput: t.distribution("shared_input", constant(0), sizes), taskInput: t.distribution("task_input", constant(0), sizes),
	}
	s.meanSpread = s.spread.mean()
	if s.minWork > s.maxWork {
		t.fail("min_work", "it is above max_work")
	}
	if most := job.MaxNameBytes - len("-"+strconv.Itoa(MaxJobs)); len(s.name) > most {
		t.fail("name", "it has %d bytes: the limit is %d", len(s.name), most)
	}
	if origins := t.byKey["origins"]; origins != nil && origins.form == scalarForm && strings.Trim(origins.scalar, "-._0123456789") == "" {
		count := t.whole("origins", 1, 1, int(math.Round(float64(l.nodes)/l.kept)))
		s.originCount = min(l.shrunk(count), l.nodes)
	} else {
		s.origins = l.selection(t, "origins")
	}
	if t.has("swf") {
		s.readLog(t, l)
	} else {
		s.readGenerated(t, l)
	}
	return s
}

// shrunk scales a count with the nodes that Shrink left.
func (l *layout) shrunk(count int) int { return max(1, int(math.Round(float64(count)*l.kept))) }

func (s *stream) readGenerated(t *value, l *layout) {
	t.forbid("without swf", "from", "window", "time_scale", "origin_by")
	t.require("work", `"10s"`)
	jobs := t.whole("jobs", 1, 1, MaxJobs)
	s.jobs = l.shrunk(jobs)
	s.taskScale = l.kept * float64(jobs) / float64(s.jobs)
	s.end = s.start + t.duration("over", 0)
	if s.arrivals = t.word("arrivals", "periodic", "poisson", "bursts"); s.arrivals != "periodic" && s.end == s.start {
		t.fail("arrivals", `%s need a period: add a line such as over = "1h"`, s.arrivals+" arrivals")
	}
	if s.arrivals == "bursts" {
		t.require("burst", `"uniform(2, 10)"`)
	} else {
		t.forbid(`without arrivals = "bursts"`, "burst", "burst_gap")
	}
	s.burst = t.distribution("burst", constant(1), counts(1, MaxJobs))
	s.burstGap = t.distribution("burst_gap", constant(0), times)
	s.tasks = t.distribution("tasks", constant(1), counts(1, MaxTasks))
	s.work = t.distribution("work", nil, works)
}

// generate draws the arrivals. Given their number, the times of a Poisson process are
// uniform and independent; a Poisson stream is thus one of bursts of a single job.
func (s *stream) generate(d dice) []arrival {
	arrivals := make([]arrival, 0, s.jobs)
	length := s.end - s.start
	when, size, gap, tasks, work := d.named("when"), d.named("burst"), d.named("gap"), d.named("tasks"), d.named("work")
	for burst := 0; len(arrivals) < s.jobs; burst++ {
		part := when.at(burst).unit()
		if s.arrivals == "periodic" {
			part = float64(burst) / float64(s.jobs)
		}
		at := time.Duration(math.Round(part * float64(length)))
		for range min(int(s.burst.draw(size.at(burst))), s.jobs-len(arrivals)) {
			i := len(arrivals)
			arrivals = append(arrivals, arrival{s.start + at, burst, s.tasks.draw(tasks.at(i)) * s.taskScale, s.work.draw(work.at(i))})
			// A burst that outlasts the period carries on at its start, which keeps the rate even.
			at = (at + s.burstGap.duration(gap.at(i))) % max(length, 1)
		}
	}
	return arrivals
}

// build returns the jobs, unnamed and unsized. Sources take the stream's origins in
// turn; if it has none, each picks among the steady nodes.
func (s *stream) build(origins, steady []int, d dice) []Job {
	arrivals := s.logged
	if arrivals == nil {
		arrivals = s.generate(d)
	}
	jobs := make([]Job, len(arrivals))
	where, shared, own, tasks, needs := d.named("origin"), d.named("shared"), d.named("own"), d.named("spread"), d.named("needs")
	for i, a := range arrivals {
		origin := steady[where.at(a.source).below(len(steady))]
		if origins != nil {
			origin = origins[a.source%len(origins)]
		}
		jobs[i] = Job{
			At: a.at, Origin: origin, Command: s.command, stream: s, mean: a.work, size: a.tasks, dice: tasks.at(i),
			SharedInput: balancer.Bytes(s.sharedInput.draw(shared.at(i))), TaskInput: balancer.Bytes(s.taskInput.draw(own.at(i))),
		}
		s.needs.draw(&jobs[i], needs.at(i))
	}
	return jobs
}
