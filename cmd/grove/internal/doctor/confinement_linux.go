package doctor

import (
	"fmt"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/runner"
	"github.com/grovegrid/grove/node/runner/cell"
)

// enforced says what a mode of confinement does, and what it does not.
func enforced(e runner.Enforcement) []show.Finding {
	if e.Mode == cell.Unconfined {
		return []show.Finding{warning("confinement",
			fmt.Sprintf("none, so native programs run only for your own jobs, with all your rights (namespaces: %v; filters: %v)", e.NoNamespaces, e.NoFilters),
			"use Linux 5.12 with user namespaces allowed, or 6.2 with landlock in the kernel's lsm= list")}
	}
	user := "this user"
	if e.AsNobody {
		user = "nobody"
	}
	mode := ok("confinement", "namespaces; tasks run as "+user+", with no privileges")
	others := ok("processes", "tasks cannot see other processes")
	if e.Mode == cell.Filtered {
		mode = note("confinement", fmt.Sprintf("%v; tasks run as %s, and have no /tmp, /dev/shm or loopback, as namespaces are refused (%v)", e.Mode, user, e.NoNamespaces),
			"if programs need those, allow grove user namespaces: on Ubuntu with an AppArmor profile that has `userns,`, and elsewhere with the sysctl user.max_user_namespaces")
		others = ok("processes", "guests cannot signal, trace or read other processes")
	}
	return []show.Finding{
		mode,
		ok("files", "guests read only system folders and shares, and write only their own folders and --share-rw"),
		others,
		ok("network", "closed to guests, unless the node has --allow-net, which opens the Internet, the local network and this machine's own services"),
		ok("limits", "a task is killed when it is seen to pass its memory, disk or number of processes, so it can be over them briefly"),
	}
}
