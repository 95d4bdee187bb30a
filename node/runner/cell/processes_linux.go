package cell

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// family is the children of this process. Orphans are adopted, so when no child
// is left, no descendant is.
type family struct {
	head      int // the child whose status counts
	headEnded bool
	status    unix.WaitStatus
	cpu, user time.Duration
	extinct   bool
}

// reap collects the children that have exited.
func (f *family) reap() {
	for {
		var status unix.WaitStatus
		var usage unix.Rusage
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, &usage)
		if pid <= 0 {
			f.extinct = err == unix.ECHILD
			return
		}
		if status.Stopped() { // it asked to be traced by its parent
			_ = unix.PtraceDetach(pid)
			continue
		}
		f.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		f.user += time.Duration(usage.Utime.Nano())
		if pid == f.head && !f.headEnded {
			f.headEnded, f.status = true, status
		}
	}
}

// end calls kill until no descendant is left.
func (f *family) end(kill func()) {
	if !f.extinct {
		f.reap()
	}
	for pause := 100 * time.Microsecond; !f.extinct; pause = min(2*pause, 20*time.Millisecond) {
		kill()
		time.Sleep(pause)
		f.reap()
	}
}

func killDescendants() { signalGroups(scanProcesses().below(os.Getpid()), unix.SIGKILL) }

// signalGroups signals each process once, by its group, which catches children born since the scan.
func signalGroups(processes []process, signal unix.Signal) {
	own, signalled := unix.Getpgrp(), map[int]bool{}
	for _, p := range processes {
		grouped := p.group != own && p.group > 1
		if grouped && !signalled[p.group] {
			signalled[p.group] = true
			_ = unix.Kill(-p.group, signal)
		}
		if !grouped || signal == unix.SIGKILL { // it may have changed groups
			_ = unix.Kill(p.pid, signal)
		}
	}
}

// process is a line of /proc/PID/stat.
type process struct {
	pid, parent, group int
	threads            int
	state              byte
	forked             bool // it has not yet run a program of its own
	// All its time, and the part outside the kernel, with that of the children that it has reaped.
	cpu, user time.Duration
}

// tick is the unit of times in /proc on every architecture that Go supports.
const tick = 10 * time.Millisecond

// forkNoExec is the kernel's PF_FORKNOEXEC.
const forkNoExec = 0x40

func readProcess(pid int) (process, bool) {
	line, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return process{}, false
	}
	return parseProcess(pid, line)
}

func parseProcess(pid int, line []byte) (process, bool) {
	// The name, in brackets, may hold anything.
	fields := bytes.Fields(line[bytes.LastIndexByte(line, ')')+1:])
	if len(fields) < 18 {
		return process{}, false
	}
	field := func(i int) int {
		n, _ := strconv.Atoi(string(fields[i]))
		return n
	}
	user, system := time.Duration(field(11)+field(13))*tick, time.Duration(field(12)+field(14))*tick
	return process{pid: pid, parent: field(1), group: field(2), threads: field(17), forked: field(6)&forkNoExec != 0, state: fields[0][0], cpu: user + system, user: user}, true
}

// processTree lists processes by their parent.
type processTree map[int][]process

func scanProcesses() processTree {
	tree := processTree{}
	entries, _ := names("/proc")
	for _, name := range entries {
		if pid, err := strconv.Atoi(name); err == nil {
			if p, ok := readProcess(pid); ok {
				tree[p.parent] = append(tree[p.parent], p)
			}
		}
	}
	return tree
}

// below takes the descendants of a process out of the tree. Taking them means
// that a cycle, which a scan can see while PIDs are reused, ends too.
func (t processTree) below(pid int) []process {
	found := t[pid]
	delete(t, pid)
	for i := 0; i < len(found); i++ {
		next := found[i].pid
		found = append(found, t[next]...)
		delete(t, next)
	}
	return found
}
