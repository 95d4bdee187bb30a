package cell

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxDepth is more folders than fit in a path. A task with a deeper tree is over any limit.
const maxDepth = 2048

// census counts down the room that a running task's files take. It follows no link.
type census struct {
	room    int64
	counted map[fileID]bool // those with several names, or none
	done    <-chan struct{}
}

type fileID struct{ device, inode uint64 }

// diskRoom returns how much of a limit the task has left. It stops counting below 0, or when done.
func (s *server) diskRoom(limit int64, done <-chan struct{}) int64 {
	c := census{room: limit, counted: map[fileID]bool{}, done: done}
	for _, dir := range s.scratch {
		c.folder(unix.AT_FDCWD, dir.path, dir.fixtures, 0)
	}
	for id, size := range nameless(descendants([]int{os.Getpid()}), false) {
		if !c.counted[id] {
			c.room -= size
		}
	}
	return c.room
}

func (c *census) over() bool {
	select {
	case <-c.done:
		return true
	default:
		return c.room < 0
	}
}

func (c *census) folder(in int, name string, skip map[string]string, depth int) {
	if depth > maxDepth {
		c.room = -1
		return
	}
	at, err := unix.Openat(in, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(at) }()
	self := "/proc/self/fd/" + strconv.Itoa(at)
	const listable = 0o500
	var st unix.Stat_t
	if unix.Fstat(at, &st) == nil && st.Mode&listable != listable { // closing a folder hides nothing
		mode := st.Mode & 0o1777
		_ = unix.Chmod(self, mode|listable)
		defer func() {
			if unix.Fstat(at, &st) == nil && st.Mode&0o1777 == mode|listable {
				_ = unix.Chmod(self, mode)
			}
		}()
	}
	entries, _ := names(self)
	for _, entry := range entries {
		if c.over() {
			return
		}
		if _, fixture := skip[entry]; fixture || unix.Fstatat(at, entry, &st, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		id, isFolder := fileID{st.Dev, st.Ino}, st.Mode&unix.S_IFMT == unix.S_IFDIR
		if c.counted[id] {
			continue
		}
		if c.room -= Footprint(st.Blocks * 512); isFolder {
			c.folder(at, entry, nil, depth+1)
		} else if st.Nlink > 1 {
			c.counted[id] = true
		}
	}
}

// nameless returns the sizes of the files that processes hold open and no folder
// has: those made by memfd_create, or else the others.
func nameless(processes []process, inMemory bool) map[fileID]int64 {
	sizes := map[fileID]int64{}
	for _, p := range processes {
		for _, open := range children("/proc/" + strconv.Itoa(p.pid) + "/fd") {
			// The link's text comes first, as it never waits for a file system.
			target := linkTarget(open)
			if !strings.HasSuffix(target, " (deleted)") || strings.HasPrefix(target, "/memfd:") != inMemory {
				continue
			}
			if st := (unix.Stat_t{}); unix.Stat(open, &st) == nil && st.Nlink == 0 {
				sizes[fileID{st.Dev, st.Ino}] = st.Blocks * 512
			}
		}
	}
	return sizes
}
