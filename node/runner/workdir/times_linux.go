package workdir

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// stampsWrites reports whether every write to a file in dir moves its times. In
// tmpfs, one through a mapping may not.
func stampsWrites(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && fs.Type != unix.TMPFS_MAGIC
}
