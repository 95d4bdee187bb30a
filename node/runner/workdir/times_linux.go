package workdir

import (
	"io/fs"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// date sets the times of a new file in a folder, and describes it.
func date(_ *os.Root, _ string, f *os.File, at time.Time) (fs.FileInfo, error) {
	times := [2]unix.Timespec{unix.NsecToTimespec(at.UnixNano()), unix.NsecToTimespec(at.UnixNano())}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, f.Fd(), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return nil, os.NewSyscallError("futimens", errno)
	}
	return f.Stat()
}

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// stampsWrites reports whether every write to a file in dir moves its times. In
// tmpfs, one through a mapping may not.
func stampsWrites(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && fs.Type != unix.TMPFS_MAGIC
}
