//go:build !linux

package runner

import (
	"errors"
	"os"
	"time"

	system "github.com/shirou/gopsutil/v4/process"
)

var errNeedsLinux = errors.New("native tasks need Linux")

func (p *process) start(*os.File) error { return errNeedsLinux }

func executable() (string, error) { return os.Executable() }

// processorTime adds up that of some hosts, which have no children.
func processorTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		if times, err := (&system.Process{Pid: int32(pid)}).Times(); err == nil {
			total += seconds(times.User + times.System)
		}
	}
	return total
}

func isRoot() bool { return false }

func mapRootToNobody() (*os.File, error) { return nil, errNeedsLinux }
