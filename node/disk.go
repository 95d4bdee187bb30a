package node

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"github.com/grovegrid/grove/node/core"
)

// A node leaves this much of its home's disk free, for its ledger and for the disk's
// other users: a fiftieth, up to maxReserve.
const (
	reserveShare = 50
	maxReserve   = 512 << 20
)

// DiskReserve returns how much a node leaves free of a disk of some size.
func DiskReserve(total int64) int64 { return min(total/reserveShare, maxReserve) }

// diskShort says that taking more bytes would eat into the reserve.
type diskShort struct {
	dir                 string
	free, reserve, need int64
}

func (e diskShort) Error() string {
	text := fmt.Sprintf("the disk of %s has %s free, and Grove leaves a reserve of %s", e.dir, sizeText(e.free), sizeText(e.reserve))
	if e.free >= e.reserve {
		text += fmt.Sprintf(", so it cannot take %s more", sizeText(e.need))
	}
	return text + ": free some space, or remove old jobs with `grove rm`"
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func diskSpace(dir string) (free, total int64, err error) {
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0, 0, fmt.Errorf("measure the disk of %s: %w", dir, err)
	}
	return int64(usage.Free), int64(usage.Total), nil
}

// room says why the disk cannot take that many more bytes.
func (n *node) room(bytes int64) error {
	free, total, err := n.diskSpace(n.Home.Dir)
	if reserve := DiskReserve(total); err == nil && free-bytes < reserve {
		return diskShort{n.Home.Dir, free, reserve, bytes}
	}
	return err
}

// lookAtDisk gives up the cache to keep the reserve, and says if the core must be told
// something new. Only one goroutine at a time calls it.
func (n *node) lookAtDisk() (event core.Disk, changed bool) {
	err := n.content.MakeRoom(0)
	if event.Short = err != nil; event.Short == n.wasShort {
		return event, false
	}
	if n.wasShort = event.Short; event.Short {
		n.Log.Warn("starting no tasks and taking no jobs", "because", err)
	} else {
		n.Log.Info("the disk has room again")
	}
	return event, true
}
