package doctor

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/runner"
	"github.com/grovegrid/grove/node/runner/cell"
)

func confinement(home config.Home) []show.Finding {
	e, err := runner.Probe(home.Dir)
	if err != nil {
		return []show.Finding{problem("confinement", "cannot try it: "+err.Error(), otherHome)}
	}
	if e.Mode == cell.Unconfined {
		return enforced(e)
	}
	return append(enforced(e), cpuPriority(), ioPriority(home.Dir))
}

func cpuPriority() show.Finding {
	const text = "guests run at idle priority, unless the node is --dedicated"
	if on, _ := os.ReadFile("/proc/sys/kernel/sched_autogroup_enabled"); strings.HasPrefix(string(on), "1") {
		return note("cpu priority", text+"; but this kernel schedules by session, so a guest that starts one competes with you until it is suspended",
			"sysctl kernel.sched_autogroup_enabled=0")
	}
	return ok("cpu priority", text)
}

// ioPriority looks at the disk that holds dir, or at the whole of which that is a partition.
func ioPriority(dir string) show.Finding {
	const topic = "disk priority"
	var st unix.Stat_t
	_ = unix.Stat(dir, &st) // no disk has the number 0
	device := fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(st.Dev), unix.Minor(st.Dev))
	for _, file := range []string{device + "/queue/scheduler", device + "/../queue/scheduler"} {
		choice, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		if strings.Contains(string(choice), "[bfq]") || strings.Contains(string(choice), "[mq-deadline]") {
			return ok(topic, "guests have idle priority, which the disk's scheduler obeys")
		}
		return note(topic, "guests have idle priority, which the disk's scheduler ignores", "if they slow you down, as root: echo mq-deadline > "+file)
	}
	return note(topic, "guests have idle priority, but no scheduler was found for the home's disk", "if they slow you down, put the home on another disk with --home")
}

func clock() show.Finding {
	now := time.Now().Format(time.RFC3339)
	if state, err := unix.Adjtimex(&unix.Timex{}); err == nil && state != unix.TIME_ERROR {
		return ok("clock", now+", synchronized")
	}
	return note("clock", now+", not known to be synchronized; elections and the expiry of invitations trust it", "if it is wrong: timedatectl set-ntp true")
}

// usable does not open the device, which could wake it.
func usable(file string) error { return unix.Access(file, unix.R_OK|unix.W_OK) }
