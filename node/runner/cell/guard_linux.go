//go:build amd64 || arm64

package cell

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// guard answers the system calls that, without namespaces, are safe or not by
// what they name: calls aimed at a process, and changes to a file's mode or
// times, which Landlock does not see. It runs on threads that are not confined.
type guard struct {
	*Setup
	questions int
}

// question is the kernel's seccomp_notif.
type question struct {
	id     uint64
	thread uint32
	_      uint32
	call   uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// answer is the kernel's seccomp_notif_resp.
type answer struct {
	id    uint64
	_     int64
	errno int32 // negated
	flags uint32
}

func (g *guard) serve() {
	for {
		var q question
		if g.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&q)) != 0 {
			continue // interrupted, or the caller died
		}
		a := answer{id: q.id}
		proceed, err := g.decide(&q)
		if errno, ok := err.(unix.Errno); ok {
			a.errno = -int32(errno)
		} else if proceed {
			a.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		_ = g.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a))
	}
}

func (g *guard) ioctl(request uintptr, arg unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(g.questions), request, uintptr(arg))
	return errno
}

// decide lets a call proceed only if it was judged by its registers alone. A
// path could change after it was checked, so the guard makes those calls itself.
// Every error is an Errno.
func (g *guard) decide(q *question) (proceed bool, err error) {
	chmod := func(mode uint64) func(string) error {
		return func(file string) error { return unix.Chmod(file, uint32(mode)&0o1777) }
	}
	first := int32(q.args[0])
	switch q.call {
	case sysChmod:
		return false, g.change(q, unix.AT_FDCWD, q.args[0], 0, chmod(q.args[1]))
	case unix.SYS_FCHMOD:
		return false, g.change(q, first, 0, 0, chmod(q.args[1]))
	case unix.SYS_FCHMODAT:
		return false, g.change(q, first, q.args[1], 0, chmod(q.args[2]))
	case unix.SYS_UTIMENSAT:
		return false, g.change(q, first, q.args[1], q.args[3], q.setTimes)
	case unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET:
		return true, checkProcess(int(int32(q.args[1])))
	}
	if q.call == unix.SYS_KILL && first < 0 {
		return true, checkGroup(-int(first))
	}
	return true, checkProcess(int(first))
}

// checkProcess refuses a process or thread that does not descend from the cell.
func checkProcess(pid int) error {
	p, ok := readProcess(pid)
	if !ok {
		return unix.ESRCH
	}
	for self := os.Getpid(); ok && p.parent > 1; p, ok = readProcess(p.parent) {
		if p.parent == self {
			return nil
		}
	}
	return unix.EPERM
}

// checkGroup relies on the cell's session: no outsider can join a task's group.
func checkGroup(group int) error {
	if group == 1 || group == unix.Getpgrp() { // kill(-1) means everyone
		return unix.EPERM
	}
	if !slices.ContainsFunc(scanProcesses().below(os.Getpid()), func(p process) bool { return p.group == group }) {
		return unix.ESRCH
	}
	return nil
}

// change finds the file that the caller means, and applies do to a name that
// can mean no other, if the task may write there.
func (g *guard) change(q *question, dir int32, pathAt, flags uint64, do func(file string) error) error {
	path, err := q.readPath(pathAt)
	if err != nil {
		return err
	}
	if path == "" && pathAt != 0 && flags&unix.AT_EMPTY_PATH == 0 {
		return unix.ENOENT
	}
	how := unix.O_PATH | unix.O_CLOEXEC
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 && path != "" {
		how |= unix.O_NOFOLLOW
	}
	fd, err := unix.Open(q.locate(dir, path), how, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	file := "/proc/self/fd/" + strconv.Itoa(fd)
	found := linkTarget(file)
	shared := WithinAny(found, g.SharesRW) && !WithinAny(found, g.Hidden)
	if !shared && !WithinAny(found, g.Places().list()) {
		return unix.EPERM
	}
	return do(file)
}

// locate turns a path of the caller's into one of the guard's.
func (q *question) locate(dir int32, path string) string {
	caller := "/proc/" + strconv.Itoa(int(q.thread))
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		return caller + "/" + rest
	}
	if strings.HasPrefix(path, "/") {
		return path
	}
	start := caller + "/cwd"
	if dir != unix.AT_FDCWD {
		start = caller + "/fd/" + strconv.Itoa(int(dir))
	}
	if path == "" {
		return start
	}
	return start + "/" + path
}

func (q *question) setTimes(file string) error {
	if q.args[2] == 0 {
		return unix.UtimesNanoAt(unix.AT_FDCWD, file, nil, 0)
	}
	var times [2]unix.Timespec
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))
	if q.read(q.args[2], raw) != len(raw) {
		return unix.EFAULT
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, times[:], 0)
}

func (q *question) readPath(address uint64) (string, error) {
	if address == 0 {
		return "", nil
	}
	buf := make([]byte, unix.PathMax)
	path, _, ended := bytes.Cut(buf[:q.read(address, buf)], []byte{0})
	if !ended {
		return "", unix.EFAULT
	}
	return string(path), nil
}

// read copies the caller's memory as far as it is mapped.
func (q *question) read(address uint64, into []byte) int {
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	n, _ := unix.ProcessVMReadv(int(q.thread), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	return max(n, 0)
}
