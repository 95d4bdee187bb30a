package cell

import (
	"bytes"
	"cmp"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A task's limits are watched, because a cgroup needs root or delegation, and a
// limit on address space breaks every runtime that reserves more than it uses.
const (
	minLookGap = 5 * time.Millisecond
	// lookShare keeps each kind of looking to about this part of one core.
	lookShare = 20
	unlimited = 1 << 62
)

// pace is how often one limit is looked at.
type pace struct {
	fillRate float64 // about how many bytes a second a task can take
	maxGap   time.Duration
	maxRest  time.Duration // after a look that was slow, as on a busy machine
}

var (
	memoryPace = pace{fillRate: 8 << 30, maxGap: 250 * time.Millisecond, maxRest: time.Second}
	diskPace   = pace{fillRate: 2 << 30, maxGap: time.Second, maxRest: 10 * time.Second}
)

// gap returns how long a task can be left alone with that much to spare.
func (p pace) gap(room int64, looked time.Duration) time.Duration {
	toFill := time.Duration(min(float64(room)/p.fillRate, p.maxGap.Seconds()) * float64(time.Second))
	return max(toFill, minLookGap, min(lookShare*looked, p.maxRest))
}

// firstLook is the age from which a task is watched: the least in which it could pass a limit. Shorter ones cost nothing.
func (l Limits) firstLook() time.Duration {
	return min(memoryPace.gap(cmp.Or(l.Memory, unlimited), 0), diskPace.gap(cmp.Or(l.Disk, unlimited), 0))
}

// overseer kills a task that passes a limit. Its threads are neither confined nor
// idle, so a task cannot starve it.
type overseer struct {
	done    chan struct{}
	looking sync.WaitGroup
	judged  sync.Once
	passed  End // Exited while no limit is
}

// oversee watches the running task until dismiss.
func (s *server) oversee(l Limits) *overseer {
	o := &overseer{done: make(chan struct{})}
	watch := func(p pace, look func() (room int64, passed End)) {
		for {
			began := time.Now()
			room, passed := look()
			if passed != Exited {
				o.judged.Do(func() { o.passed = passed })
				s.killTasks()
				return
			}
			select {
			case <-o.done:
				return
			case <-time.After(p.gap(room, time.Since(began))):
			}
		}
	}
	o.looking.Go(func() { watch(memoryPace, func() (int64, End) { return s.lookAtProcesses(l) }) })
	if l.Disk > 0 {
		o.looking.Go(func() {
			watch(diskPace, func() (int64, End) {
				room := s.diskRoom(l.Disk, o.done)
				if room < 0 {
					return 0, OutOfDisk
				}
				return room, Exited
			})
		})
	}
	return o
}

// dismiss returns the limit that the task passed, or Exited. The overseer may be nil.
func (o *overseer) dismiss() End {
	if o == nil {
		return Exited
	}
	close(o.done)
	o.looking.Wait()
	return o.passed
}

// lookAtProcesses returns the memory that the task has to spare.
func (s *server) lookAtProcesses(l Limits) (room int64, passed End) {
	processes, count := descendants([]int{os.Getpid()}), 0
	for _, p := range processes {
		count += p.threads
	}
	if count > l.Processes {
		return 0, OutOfProcesses
	}
	if l.Memory == 0 {
		return unlimited, Exited
	}
	// Counting each page once walks the page tables, so it waits until it matters.
	held := s.memoryOf(processes, false)
	if held > l.Memory {
		if held = s.memoryOf(processes, true); held > l.Memory {
			return 0, OutOfMemory
		}
	}
	return l.Memory - held, Exited
}

// setBackstops has the kernel bound what a task can take between two looks.
func (s *Setup) setBackstops() error {
	keepSpareThreads()
	// The kernel counts all of a user's threads, which are at most all of the machine's.
	load, _ := os.ReadFile("/proc/loadavg")
	_, threads, _ := bytes.Cut(load, []byte("/"))
	pids, _ := os.ReadFile("/proc/sys/kernel/pid_max")
	room := int64(s.MaxThreads)
	if most, err := strconv.ParseInt(string(bytes.TrimSpace(pids)), 10, 64); err == nil {
		room = min(room, most/2)
	}
	if err := lower(unix.RLIMIT_NPROC, counter(threads, "")+room); err != nil || s.MaxFile == 0 {
		return err
	}
	return lower(unix.RLIMIT_FSIZE, s.MaxFile)
}

// keepSpareThreads starts the threads that the cell will need when a task has
// taken all that the kernel allows. The runtime keeps them once they are idle.
func keepSpareThreads() {
	const spare = 4
	var started sync.WaitGroup
	started.Add(spare)
	for range spare {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		}()
	}
	started.Wait()
}

// lower lowers a limit of this process and its tasks, for good.
func lower(resource int, to int64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, uint64(to)), Max: min(limit.Max, uint64(to))})
}
