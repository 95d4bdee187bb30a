//go:build amd64 || arm64

package cell

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	sysShmctl = unix.SYS_SHMCTL
	sysMsgctl = unix.SYS_MSGCTL
	sysSemctl = unix.SYS_SEMCTL

	sysFileSetattr = 469

	ioctlSetOwner      = 0x8901     // FIOSETOWN
	ioctlSetAttributes = 0x401c5820 // FS_IOC_FSSETXATTR

	newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

// processCalls act on the process or thread that their first argument names.
var processCalls = []uint32{
	unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
	unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR,
}

// filterCalls closes what Landlock and namespaces leave open. With localSockets,
// tasks may make Unix sockets.
func (s *Setup) filterCalls(localSockets bool) error {
	f := newFilter()
	f.forbidKernelServices()
	f.limitSockets(s.Mode == Namespaced || s.Net, s.Net, localSockets)
	if len(s.SharesRW) > 0 {
		f.forbidSetID(s.Mode == Namespaced)
	}
	if s.Idle { // anyone may leave the idle class
		f.always(ignore, unix.SYS_IOPRIO_SET)
	}
	// Joining the cell's process group would put the cell within reach of "kill 0".
	f.rule(unix.SYS_SETPGID, allow, ifIs(1, deny, uint32(unix.Getpgrp())))
	ioctls := []uint32{unix.TIOCSTI, unix.FS_IOC_SETFLAGS, ioctlSetAttributes, unix.FS_IOC_SET_ENCRYPTION_POLICY, unix.FS_IOC_ENABLE_VERITY}

	if s.Mode == Namespaced {
		f.rule(unix.SYS_IOCTL, allow, ifIs(1, deny, ioctls...))
		f.protectCell()
		_, err := f.install(0)
		return err
	}
	f.rule(unix.SYS_IOCTL, allow, ifIs(1, deny, append(ioctls, ioctlSetOwner, unix.SIOCSPGRP)...))
	f.protectHost()
	questions, err := f.install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if err == nil {
		go (&guard{questions: questions, Setup: s}).serve()
	}
	return err
}

// forbidKernelServices refuses what keeps state between jobs, goes around the
// filter, or opens much of the kernel to attack.
func (f *filter) forbidKernelServices() {
	f.always(absent, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK, sysFileSetattr,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)
	f.always(deny, unix.SYS_SETNS, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
		unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_INIT)
	f.rule(unix.SYS_CLONE, allow, ifHasAny(0, deny, newNamespaces|unix.CLONE_PARENT))
	f.rule(unix.SYS_UNSHARE, allow, ifHasAny(0, deny, newNamespaces|unix.CLONE_NEWTIME))
}

// forbidSetID keeps a task from leaving, in a share, a program that would run as
// the node's user. Without changes, the guard sees to chmod.
func (f *filter) forbidSetID(changes bool) {
	f.always(absent, unix.SYS_OPENAT2) // its mode is out of the filter's sight
	calls := append([]modeCall{{unix.SYS_OPENAT, 3}, {unix.SYS_MKNODAT, 2}}, oldCreatingCalls...)
	if changes {
		calls = append(calls, modeCall{sysChmod, 1}, modeCall{unix.SYS_FCHMOD, 1}, modeCall{unix.SYS_FCHMODAT, 2}, modeCall{unix.SYS_FCHMODAT2, 2})
	}
	for _, c := range calls {
		f.rule(c.call, allow, ifHasAny(c.mode, deny, unix.S_ISUID|unix.S_ISGID))
	}
}

// modeCall is a system call, and which of its arguments is a file's mode.
type modeCall struct{ call, mode uint32 }

func (f *filter) limitSockets(network, hosts, localSockets bool) {
	var families []uint32
	if network {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	if network && !hosts {
		families = append(families, unix.AF_NETLINK)
	}
	if localSockets {
		families = append(families, unix.AF_UNIX)
		f.rule(unix.SYS_SOCKETPAIR, deny, ifIs(0, allow, unix.AF_UNIX))
	} else {
		// One of a pair of datagram sockets could still send to any address.
		const typeMask = 0xf
		f.rule(unix.SYS_SOCKETPAIR, deny, ifIsNot(0, deny, unix.AF_UNIX),
			ifMaskedIs(1, allow, typeMask, unix.SOCK_STREAM), ifMaskedIs(1, allow, typeMask, unix.SOCK_SEQPACKET))
	}
	clauses := []clause{ifIs(0, allow, families...)}
	if hosts { // of the host's netlink, only what lists addresses
		clauses = append(clauses, ifIsNot(0, deny, unix.AF_NETLINK), ifIs(2, allow, unix.NETLINK_ROUTE))
	}
	f.rule(unix.SYS_SOCKET, deny, clauses...)
}

// protectCell keeps a task from signalling the cell, or changing the limits and
// priorities that later tasks inherit. The PID namespace hides everyone else.
func (f *filter) protectCell() {
	cell := []uint32{uint32(os.Getpid()), uint32(unix.Gettid())}
	for _, call := range processCalls {
		f.rule(call, allow, ifIs(0, deny, cell...))
	}
	f.rule(unix.SYS_PRLIMIT64, deny, ifIs(0, allow, 0)) // any thread's ID would name the whole cell
	f.rule(unix.SYS_SETPRIORITY, allow, ifIsNot(0, deny, unix.PRIO_PROCESS), ifIs(1, deny, cell...))
	f.rule(unix.SYS_IOPRIO_SET, allow, ifIsNot(0, deny, ioprioOfProcess), ifIs(1, deny, cell...))
}

// protectHost stands in for namespaces and read-only mounts.
func (f *filter) protectHost() {
	for _, call := range processCalls {
		f.rule(call, ask, ifIs(0, allow, 0))
	}
	f.rule(unix.SYS_PRLIMIT64, ask, ifIs(0, allow, 0))
	f.rule(unix.SYS_SETPRIORITY, ask, ifIsNot(0, deny, unix.PRIO_PROCESS), ifIs(1, allow, 0))
	f.rule(unix.SYS_IOPRIO_SET, ask, ifIsNot(0, deny, ioprioOfProcess), ifIs(1, allow, 0))
	f.rule(unix.SYS_FCNTL, allow, ifIs(1, deny, unix.F_SETOWN, unix.F_SETOWN_EX)) // they aim SIGIO
	f.always(absent, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_INOTIFY_INIT1, unix.SYS_FCHMODAT2,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
		unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL)
	f.always(deny, unix.SYS_INOTIFY_ADD_WATCH, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT)
	f.always(deny, oldMetadataCalls...)
	f.always(unsupported, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT)
	f.always(ask, sysChmod, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_UTIMENSAT)
}
