package hashed

import (
	"os"

	"golang.org/x/sys/unix"
)

// StartSync sets the disk to work on what has been written to f. It promises nothing,
// and leaves any failure of the disk for Sync to report.
func StartSync(f *os.File) { _ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) }
