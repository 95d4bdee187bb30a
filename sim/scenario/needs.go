package scenario

import (
	"fmt"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/place"
	"github.com/grovegrid/grove/node/job"
)

// maxAllToAll bounds the ranks of a job whose messages grow with their square.
const maxAllToAll = 512

// Talk is how the ranks of a job communicate. In each of Steps, every rank does
// an equal part of its work, then sends Message to each of its peers in Pattern.
type Talk struct {
	Pattern place.Pattern
	Steps   int
	Message balancer.Bytes
}

// needs is what a stream's tasks take from a node, and from each other.
type needs struct {
	cpus, memory          distribution
	ranks, steps, message distribution // ranks is nil if the tasks are independent
	pattern               place.Pattern
	verify                int
	checkpoint            bool
	table                 *value
}

func readNeeds(t *value) needs {
	n := needs{table: t, cpus: t.distribution("cpus", constant(1), counts(1, job.MaxCPUs)), memory: t.distribution("memory", constant(0), memories)}
	if !t.has("ranks") {
		t.forbid("without ranks", "pattern", "steps", "message")
		n.verify, n.checkpoint = t.whole("verify", 0, 1, job.MaxVerify), t.word("checkpoint", "false", "true") == "true"
		if n.verify > 1 && n.checkpoint {
			t.fail("checkpoint", "a verified task cannot resume from another node's checkpoint: remove this or verify")
		}
		return n
	}
	t.forbid("beside ranks", "tasks", "swf", "verify", "checkpoint")
	n.pattern, _ = place.PatternNamed(t.word("pattern", place.PatternNames()...))
	most := job.MaxRanks
	if n.pattern == place.AllToAll {
		most = maxAllToAll
	}
	n.ranks = t.distribution("ranks", constant(1), counts(1, most))
	n.steps = t.distribution("steps", constant(1), counts(1, 1e9))
	n.message = t.distribution("message", constant(0), messages)
	return n
}

// draw gives a job its needs.
func (n *needs) draw(j *Job, d dice) {
	j.CPUs, j.Memory = int(n.cpus.draw(d.at(0))), balancer.Bytes(n.memory.draw(d.at(1)))
	j.Verify, j.Checkpoint = n.verify, n.checkpoint
	if n.ranks != nil {
		j.Tasks = int(n.ranks.draw(d.at(2)))
		j.Talk = &Talk{n.pattern, int(n.steps.draw(d.at(3))), balancer.Bytes(n.message.draw(d.at(4)))}
	}
}

// holds returns how many of a job's tasks the node can run at once.
func (n *Node) holds(j *Job) int {
	if n.Memory == 0 || j.Memory == 0 {
		return n.Slots / j.CPUs
	}
	return min(n.Slots/j.CPUs, int(n.Memory/j.Memory))
}

// checkRoom refuses a job that would wait for ever.
func checkRoom(w *World) error {
	roomiest := slices.Clone(w.Nodes)
	slices.SortStableFunc(roomiest, func(a, b Node) int { return b.Slots - a.Slots })
	for i := range w.Jobs {
		j, room, together, what := &w.Jobs[i], 0, 1, "a task"
		if j.Talk != nil {
			together, what = j.Tasks, "its ranks"
		}
		most := together // on one node
		if j.Verify > 1 {
			together, what = j.Verify, "a task on each node that verifies it"
		}
		for k := 0; k < len(roomiest) && room < together; k++ {
			room += min(roomiest[k].holds(j), most)
		}
		if room < together {
			each := fmt.Sprintf("cpus = %d, memory = %s", j.CPUs, sizes.format(float64(j.Memory)))
			return j.stream.needs.table.errorf("job %s needs room for %s (%d with %s), and the grid has it for %d: ask for less, or give the nodes more slots or memory",
				j.Name, what, together, each, room)
		}
	}
	return nil
}
