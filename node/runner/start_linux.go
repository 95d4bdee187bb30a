package runner

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/grovegrid/grove/node/runner/cell"
)

// self is this very binary, even if its file has since been replaced.
const self = "/proc/self/exe"

func executable() (string, error) { return self, nil }

func processorTime(pids []int) time.Duration { return cell.CPU(pids) }

func helper(name string) *exec.Cmd {
	return &exec.Cmd{
		Path: self, Args: []string{name}, Env: cell.Environment(), Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // away from the node's terminal
	}
}

// socketPair returns an end for the node, and a blocking one for a cell.
func socketPair() (ours, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	_ = unix.SetNonblock(ends[0], true) // cannot fail on a new socket
	return os.NewFile(uintptr(ends[0]), "cell"), os.NewFile(uintptr(ends[1]), "node"), nil
}

func (p *process) start(idmap *os.File) (err error) {
	var socket, manager *os.File
	defer func() { _, _ = socket.Close(), manager.Close() }()
	if p.socket, socket, err = socketPair(); err == nil && p.setup.Managed {
		p.manager, manager, err = socketPair()
	}
	if err != nil {
		return err
	}
	journal, err := unix.MemfdCreate("journal", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	p.journal = os.NewFile(uintptr(journal), "journal")

	p.cmd = helper(cell.WardenName)
	if p.setup.Mode == cell.Namespaced || p.setup.Module { // the node must be able to stop and kill a host
		p.cmd = helper(cell.Name)
	}
	if p.setup.Mode == cell.Namespaced {
		askForNamespaces(p.cmd.SysProcAttr, &p.setup)
	}
	p.cmd.ExtraFiles = []*os.File{socket, p.journal, manager}
	if p.setup.MapRoot {
		p.cmd.ExtraFiles = append(p.cmd.ExtraFiles, idmap)
	}
	return cell.WithLaxTimers(p.cmd.Start)
}

// askForNamespaces adds a user namespace only where it is needed to get the
// others. Root's cell builds its mounts as root and then becomes nobody.
func askForNamespaces(attr *syscall.SysProcAttr, setup *cell.Setup) {
	attr.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !setup.Net {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	if setup.AsNobody {
		return
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
}

// isRoot is false for the "root" of a user namespace that holds one user, who
// is an ordinary user outside it and has no nobody to become.
func isRoot() bool {
	count, only := identities("uid_map")
	return os.Geteuid() == 0 && (count != 1 || !only)
}

// identities returns the size of the first range of users or groups in the
// node's user namespace, and whether there is no other range.
func identities(file string) (count int, only bool) {
	ranges, _ := os.ReadFile("/proc/self/" + file)
	fields := strings.Fields(string(ranges))
	if len(fields) < 3 {
		return 0, false
	}
	count, _ = strconv.Atoi(fields[2]) // saturates where int has 32 bits
	return count, len(fields) == 3
}

// swapRootAndNobody keeps the other identities where it can: not even root can
// enter a closed folder whose owner is left out, and a cell must, to hide the
// node's home there.
func swapRootAndNobody(file string) []syscall.SysProcIDMap {
	const next = cell.Nobody + 1
	mapping := []syscall.SysProcIDMap{{ContainerID: 0, HostID: cell.Nobody, Size: 1}}
	if count, _ := identities(file); count > next {
		mapping = append(mapping,
			syscall.SysProcIDMap{ContainerID: 1, HostID: 1, Size: cell.Nobody - 1},
			syscall.SysProcIDMap{ContainerID: cell.Nobody, HostID: 0, Size: 1},
			syscall.SysProcIDMap{ContainerID: next, HostID: next, Size: count - next})
	}
	return mapping
}

// mapRootToNobody returns a user namespace for mounts on which root's files
// belong to nobody. No task ever runs in it.
func mapRootToNobody() (*os.File, error) {
	cmd := helper(cell.HolderName)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER, UidMappings: swapRootAndNobody("uid_map"), GidMappings: swapRootAndNobody("gid_map"),
	}
	hold, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("make a user namespace: %w", err)
	}
	defer func() {
		_ = hold.Close()
		_ = cmd.Wait()
	}()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", cmd.Process.Pid))
}
