package cell

import "time"

// Usage is the counters of a cell's running task. Only differences between two
// readings mean anything, except for Memory and OnDisk.
type Usage struct {
	User    time.Duration
	Moved   int64 // bytes read and written, of files, pipes and sockets alike
	Stored  int64 // bytes that came from a disk or will go to one, mapped files included
	Network int64 // bytes sent over the cell's own loopback
	Memory  int64 // resident in all its processes now, or the most that one has had
	OnDisk  bool  // a thread is in an uninterruptible wait
}
