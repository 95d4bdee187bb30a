package summary

import (
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Waiting returns a hint for a job that has queued tasks, or "" if there is nothing to say.
func Waiting(spec *job.Spec, p api.Progress, nodes []api.Node) string {
	var slots, offered, running, idleVolunteers int
	for _, n := range nodes {
		switch {
		case n.State == api.NodeDown:
		case n.Role == overlay.RoleVolunteer.String() && !spec.Volunteers:
			if n.State == api.NodeUp && n.Running < n.Slots {
				idleVolunteers++
			}
		default:
			slots += n.Slots
			running += n.Running
			if n.State == api.NodeUp {
				offered += n.Slots
			}
		}
	}
	const nothing = "nothing has started yet: "
	started := p.Queued < p.Total
	switch {
	case idleVolunteers > 0:
		return show.Count(idleVolunteers, "idle volunteer") + " could take tasks if the job were submitted with --volunteers, which lets them see it"
	case started:
		return ""
	case slots == 0:
		return nothing + "no node has slots; start or join one with `grove up --slots N`"
	case offered == 0:
		return nothing + "every node with slots is yielding to its owner; `grove up --dedicated` makes one that does not"
	case running >= offered:
		return nothing + "every slot is taken by other jobs"
	}
	return nothing + "see `grove nodes` for the state of the grid"
}
