package scenario

import (
	"slices"
	"time"

	"github.com/grovegrid/grove/sim/trace"
)

// readLog takes the stream's jobs from a window of a job log, whose time counts from its
// first job. Those that never ran, or whose size or time is unknown, are left out.
func (s *stream) readLog(t *value, l *layout) {
	t.forbid("beside swf", "over", "arrivals", "burst", "burst_gap", "tasks", "work")
	if l.kept < 1 {
		t.fail("swf", "a log cannot be shrunk with the grid")
	}
	clock, window := readClock(t), t.duration("window", maxTime)
	most := t.whole("jobs", MaxJobs+1, 1, MaxJobs)
	by := t.word("origin_by", "user", "partition")
	log, ok := readTrace(t, "swf", t.text("swf", ""), trace.ReadJobs)
	if !ok {
		return
	}
	log = slices.DeleteFunc(log, func(j trace.Job) bool { return j.Submit < 0 || j.Run <= 0 || j.Processors <= 0 })
	if len(log) == 0 {
		t.fail("swf", "no job in the log has a submit time, a run time and processors")
		return
	}
	clock.from += log[0].Submit
	sources := map[int]int{}
	for _, j := range log {
		if j.Submit < clock.from || j.Submit-clock.from >= window || len(s.logged) == most {
			continue
		}
		key := j.User
		if by == "partition" {
			key = j.Partition
		}
		if _, known := sources[key]; !known {
			sources[key] = len(sources)
		}
		s.end = s.start + clock.time(j.Submit)
		s.logged = append(s.logged, arrival{s.end, sources[key], float64(j.Processors), float64(j.Run) * clock.scale})
	}
	if s.jobs = len(s.logged); s.jobs == 0 {
		t.fail("from", "the window holds no job: the log lasts %v", (log[len(log)-1].Submit - log[0].Submit).Round(time.Second))
	}
	if _, unknown := sources[-1]; unknown && len(sources) == 1 && t.has("origin_by") {
		t.fail("origin_by", "the log does not record the %s of these jobs", by)
	}
}
