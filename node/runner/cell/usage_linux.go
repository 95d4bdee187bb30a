package cell

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"time"
)

// CPU returns the time used by some processes and all their descendants, living or reaped.
func CPU(pids []int) (total time.Duration) {
	if len(pids) == 0 {
		return 0
	}
	// Parents come first, so a child that is reaped meanwhile is not counted twice.
	for _, pid := range pids {
		p, _ := readProcess(pid)
		total += p.cpu
	}
	for _, p := range descendants(pids) {
		total += p.cpu
	}
	return total
}

// Measure reads the counters of the task in the cell that was started as pid,
// and reports whether there is one. A counter that may not be read stays 0.
func (s *Setup) Measure(pid int) (u Usage, running bool) {
	var resident int64
	for _, p := range descendants([]int{pid}) {
		if s.Mode != Namespaced && p.parent == pid {
			continue // the cell itself, below its warden
		}
		running = true
		dir := "/proc/" + strconv.Itoa(p.pid)
		io, _ := os.ReadFile(dir + "/io")
		status, _ := os.ReadFile(dir + "/status")
		u.User += p.user
		u.Moved += counter(io, "rchar:") + counter(io, "wchar:")
		u.Stored += counter(io, "read_bytes:") + counter(io, "write_bytes:")
		resident += counter(status, "VmRSS:") << 10
		u.Memory = max(u.Memory, resident, counter(status, "VmHWM:")<<10)
		u.OnDisk = u.OnDisk || onDisk(p.pid)
	}
	if s.Mode == Namespaced && !s.Net {
		devices, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/net/dev")
		u.Network = counter(devices, "lo:")
	}
	return u, running
}

// counter returns the number after the name that begins a line, or 0.
func counter(text []byte, name string) int64 {
	for line := range bytes.Lines(text) {
		if rest, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte(name)); ok {
			for field := range bytes.FieldsSeq(rest) {
				n, _ := strconv.ParseInt(string(field), 10, 64)
				return n
			}
		}
	}
	return 0
}

func onDisk(pid int) bool {
	for _, thread := range threads(pid) {
		line, _ := os.ReadFile(thread + "/stat")
		if p, _ := parseProcess(pid, line); p.state == 'D' {
			return true
		}
	}
	return false
}

// threads returns the folders of a process's threads.
func threads(pid int) []string {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	found, _ := names(dir)
	for i := range found {
		found[i] = dir + found[i]
	}
	return found
}

// listsChildren is false for a kernel built without CONFIG_PROC_CHILDREN.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// descendants costs nothing for the machine's other processes where the kernel
// lists children. It may miss one while others exit, which a meter can afford.
func descendants(pids []int) (found []process) {
	if !listsChildren() {
		tree := scanProcesses()
		for _, pid := range pids {
			found = append(found, tree.below(pid)...)
		}
		return found
	}
	seen := map[int]bool{}
	addChildren := func(parent int) {
		for _, thread := range threads(parent) {
			list, _ := os.ReadFile(thread + "/children")
			for field := range bytes.FieldsSeq(list) {
				pid, _ := strconv.Atoi(string(field))
				if p, ok := readProcess(pid); ok && !seen[pid] {
					seen[pid], found = true, append(found, p)
				}
			}
		}
	}
	for _, pid := range pids {
		addChildren(pid)
	}
	for i := 0; i < len(found); i++ {
		addChildren(found[i].pid)
	}
	return found
}
