package sensor

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"
)

func readHost(own func() time.Duration) (reading, error) {
	r, err := readMachine()
	if err != nil {
		return reading{}, err
	}
	self, err := (&process.Process{Pid: int32(os.Getpid())}).Times()
	if err != nil {
		return reading{}, unreadable("this process's times", err)
	}
	r.grove = seconds(self.User+self.System) + own()
	return r, nil
}

// readMachine leaves out Grove's part.
func readMachine() (reading, error) {
	times, err := cpu.Times(false)
	if err == nil && len(times) == 0 {
		err = errors.New("the system reports none")
	}
	if err != nil {
		return reading{}, unreadable("the processors' times", err)
	}
	memory, err := mem.VirtualMemory()
	if err == nil && memory.Total == 0 {
		err = errors.New("the system reports none")
	}
	if err != nil {
		return reading{}, unreadable("the size of memory", err)
	}
	t := times[0]
	return reading{
		at: time.Now(),
		// User already includes guests. Time that a hypervisor stole is left out on
		// both sides: it grows with Grove's own work, and is not the owner's.
		busy:      seconds(t.User + t.Nice + t.System + t.Irq + t.Softirq),
		idle:      seconds(t.Idle + t.Iowait),
		total:     memory.Total,
		available: memory.Available,
	}, nil
}

// seconds wraps round after 292 years, which a machine with hundreds of cores
// counts up within its uptime. Differences stay right.
func seconds(s float64) time.Duration { return time.Duration(s*1e3+0.5) * time.Millisecond }

func unreadable(what string, err error) error {
	return fmt.Errorf("cannot read %s to measure the machine's load (a --dedicated node with a number for --slots does not need to): %w", what, err)
}

// groveMemory returns the resident bytes of this process and of all below it.
func groveMemory() (uint64, error) {
	self, err := (&process.Process{Pid: int32(os.Getpid())}).MemoryInfo()
	if err != nil {
		return 0, unreadable("this process's memory", err)
	}
	tasks, err := descendantMemory()
	return self.RSS + tasks, err
}

// descendantMemory returns the resident bytes of all processes below this one.
// A process that ends meanwhile, or that may not be read, counts for nothing.
func descendantMemory() (uint64, error) {
	pids, err := process.Pids()
	if err != nil {
		return 0, unreadable("the list of processes", err)
	}
	children := make(map[int32][]*process.Process)
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if parent, err := p.Ppid(); err == nil {
			children[parent] = append(children[parent], p)
		}
	}
	var total uint64
	for parents := []int32{int32(os.Getpid())}; len(parents) > 0; parents = parents[1:] {
		for _, child := range children[parents[0]] {
			parents = append(parents, child.Pid)
			if memory, err := child.MemoryInfo(); err == nil {
				total += memory.RSS
			}
		}
		// Reused process IDs can make a cycle.
		delete(children, parents[0])
	}
	return total, nil
}
