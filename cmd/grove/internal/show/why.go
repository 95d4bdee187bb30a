package show

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/api"
)

// maxOffers bounds the rows of nodes that Why lists.
const maxOffers = 12

// causes words each cause, to follow a count of nodes, and what to do about it.
var causes = map[api.Cause]struct{ state, remedy string }{
	api.CauseDown:       {"down", "run `grove up` there"},
	api.CauseNoSlots:    {"with no slots", "start or join a node with `grove up --slots auto`"},
	api.CauseVolunteer:  {"volunteering, and the job is not for volunteers", "submit it with --volunteers, which lets them see it"},
	api.CauseUnconfined: {"unable to confine other nodes' tasks", "see the node's log and docs/confinement.md"},
	api.CauseLabel:      {"without the label", "start a node with that --label, or drop the --require"},
	api.CauseCPUs:       {"with too few slots for one task", "lower --cpus, or add a larger machine"},
	api.CauseMemory:     {"with too little memory for one task", "lower --memory, or add a larger machine"},
	api.CauseGPUs:       {"with too few GPUs for one task", "lower --gpus, or add a machine that has them"},
	api.CauseNet:        {"keeping the network closed", "start a node with `grove up --allow-net`"},
	api.CauseShare:      {"not sharing", "start a node that has that path with `grove up --share PATH`"},
	api.CauseDisk:       {"short of disk space", "free some there"},
	api.CauseGang:       {"with room for some ranks", "all start together, once there is room for the rest"},
	api.CauseBarred:     {"unable to start the program, or failing tasks that others finish", "install it there, at the same path; `grove status JOB --tasks` shows the failures"},
	api.CauseShunned:    {"shunned for wrong answers", "see `grove status JOB --tasks`; an admin can `grove revoke` it"},
	api.CauseVoted:      {"whose invitation has had its say", "a node from another `grove invite` must confirm the results"},
	api.CauseOwner:      {"in use by the owner", "wait, or run `grove up --dedicated` where nobody works"},
	api.CausePaused:     {"paused by the owner, outside its hours or on battery", "wait, or run `grove resume` there, which says which"},
	api.CauseDraining:   {"draining", "wait, or run `grove resume` there"},
	api.CauseBusy:       {"busy, with no room for a task", "wait, or add machines with `grove invite`"},
	api.CauseSlowLink:   {"behind a link too slow to be worth it", "fewer and longer tasks would pay for the trip"},
	api.CauseSlowNode:   {"too slow to be worth it", "the tasks end sooner by waiting"},
	api.CauseUndecided:  {"with free slots", "tasks go there as soon as they would end sooner than by waiting"},
}

// Why explains a job.
func Why(w io.Writer, why api.Why) error {
	t := newTable(w)
	t.row("Job", string(why.ID))
	t.row("Tasks", Counts(why.Progress))
	if why.Estimate == nil {
		t.row("A task takes", "not known: no task has ended, and no like job has on this node")
	}
	t.forecast(why.Status)
	if len(why.Nodes) > 0 {
		t.row("Ran on", Places(why.Status))
	}
	if why.Disagreements > 0 {
		t.row("Disagreed", Disagreements(why.Status))
	}
	if len(why.Shunned) > 0 {
		t.row("Shunned", strings.Join(why.Shunned, ", ")+": outvoted too often to be given this node's jobs for a week")
	}
	t.row()
	t.offers(why.Considered)
	if why.Reason != "" {
		t.row()
		t.row("Not running: " + why.Reason)
	}
	if len(why.Suspending) > 0 {
		t.row()
		t.row("Suspended: tasks give way to the owner on " + strings.Join(why.Suspending, ", ") + ". They move if that lasts a minute.")
	}
	if len(why.Obstacles) > 0 {
		t.row()
		if why.Warning != "" {
			t.row("Warning: " + why.Warning + ".")
		}
		t.row("Waiting: " + Count(why.Queued, "task") + ". The grid has")
		for _, o := range why.Obstacles {
			t.row("  " + obstacle(o))
		}
	}
	return t.flush()
}

// Hint returns what a user who waits for a job should hear unasked, or "": why
// nothing has started, or else that idle volunteers could help.
func Hint(why api.Why) string {
	started := why.Queued < why.Total
	var lines []string
	for _, o := range why.Obstacles {
		if !started || o.Cause == api.CauseVolunteer && o.Free > 0 {
			lines = append(lines, Harmless(obstacle(o)))
		}
	}
	switch {
	case len(lines) == 0:
		return ""
	case started:
		return "the grid has " + lines[0]
	}
	return "nothing has started yet. The grid has\n  " + strings.Join(lines, "\n  ")
}

func obstacle(o api.Obstacle) string {
	names := strings.Join(o.Examples, ", ")
	if o.Nodes > len(o.Examples) {
		names += ", …"
	}
	words := causes[o.Cause]
	return fmt.Sprintf("%s %s (%s): %s", Count(o.Nodes, "node"), strings.TrimSpace(words.state+" "+o.Lacks), names, words.remedy)
}

// forecast adds a row for each thing that has been learned of a job.
func (t *table) forecast(s api.Status) {
	if e := s.Estimate; e != nil {
		basis := "from its own tasks"
		if e.Basis == api.BasisHistory {
			basis = "from like jobs"
		}
		t.row("A task takes", fmt.Sprintf("about %s at this node's speed, and most under %s (%s)", seconds(e.ExpectedSeconds), seconds(e.UpperSeconds), basis))
	}
	if s.RemainingSeconds > 0 {
		t.row("Remaining", "about "+seconds(s.RemainingSeconds))
	}
	if s.Behaviour != nil {
		t.row("Behaviour", s.Behaviour.Description)
	}
}

func (t *table) offers(all []api.Offer) {
	if len(all) == 0 {
		t.row("No other node has offered slots for it.")
		return
	}
	t.row("A node is given a task if that would end sooner there than by waiting here. Nearest first:")
	t.row("NODE", "PLACE", "SPEED", "ROUND TRIP", "TRANSFER", "ENDS THERE", "ENDS HERE", "GIVEN")
	listed := min(len(all), maxOffers)
	for _, o := range all[:listed] {
		here, given := "never", Count(o.Given, "task")
		if o.HereSeconds != nil {
			here = fine(*o.HereSeconds)
		}
		if o.Given == 0 {
			given = "none: " + causes[o.Refusal].state
		}
		t.row(o.Node, o.Site+"/"+o.Cluster, fmt.Sprintf("%.2fx", o.Speed), fine(o.DelaySeconds), fine(o.TransferSeconds), fine(o.ThereSeconds), here, given)
	}
	if rest := all[listed:]; len(rest) > 0 {
		given := 0
		for _, o := range rest {
			given += o.Given
		}
		t.row(fmt.Sprintf("and %s, given %s: see --json", Count(len(rest), "more node"), Count(given, "task")))
	}
}

// fine is seconds for times that may be well under a millisecond, as a cluster's round trips are.
func fine(s float64) string {
	if s > 0 && s < (10*time.Millisecond).Seconds() {
		return fmt.Sprintf("%.1fms", s*1e3)
	}
	return seconds(s)
}
