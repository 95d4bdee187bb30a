package doctor

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node"
	"github.com/grovegrid/grove/node/config"
)

const otherHome = "name a folder of your own on a local disk with --home or $" + config.HomeVariable

func storage(home config.Home) []show.Finding {
	usage, err := disk.Usage(home.Dir)
	if err == nil {
		err = writable(home.Dir)
	}
	if err != nil {
		return []show.Finding{problem("home", fmt.Sprintf("cannot write in %s: %v", home.Dir, err), otherHome)}
	}
	return []show.Finding{place(home.Dir, usage.Fstype), room(int64(usage.Free), int64(usage.Total))}
}

func writable(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.Mode()&os.ModeSticky != 0 {
		return errors.New("users share it")
	}
	f, err := os.CreateTemp(dir, "probe-")
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

func place(dir, fileSystem string) show.Finding {
	switch {
	case slices.Contains([]string{"tmpfs", "ramfs"}, fileSystem):
		return warning("home", dir+" is in memory, so a restart of the machine loses the node's keys and jobs", otherHome)
	case slices.Contains([]string{"nfs", "smb", "smbfs", "cifs", "afs"}, fileSystem):
		return warning("home", dir+" is on "+fileSystem+", so tasks' files cross the network", otherHome)
	}
	return ok("home", dir)
}

func room(free, total int64) show.Finding {
	const remedy = "free some space, or remove old jobs with `grove rm`"
	reserve := node.DiskReserve(total)
	text := fmt.Sprintf("%s free of %s, with a reserve of %s", show.Size(free), show.Size(total), show.Size(reserve))
	switch {
	case free < reserve:
		return problem("disk", text+", so the node takes no work", remedy)
	case free < 2*reserve:
		return warning("disk", text+", so the node will soon take no work", remedy)
	}
	return ok("disk", text)
}
