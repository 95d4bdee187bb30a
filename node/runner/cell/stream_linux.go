package cell

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// stream is a task's stdout or stderr. It is a pipe because a file would be
// emptied by "> /dev/stdout", and could grow past the limit unnoticed. The cell
// holds both ends, so a silent task wakes it only by exiting.
type stream struct {
	open        bool
	read, write int
	size        int64
	held        []byte // all of the output, while it is short enough to be inline
	overflowed  bool
}

// prepare readies the stream for a task. In a pipe that is still open, it undoes what the last task may have changed.
func (t *stream) prepare() error {
	t.size, t.held, t.overflowed = 0, t.held[:0], false
	if t.open {
		_, err := unix.FcntlInt(uintptr(t.write), unix.F_SETFL, 0)
		return cmp.Or(err, unix.Fchmod(t.write, 0o600))
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	t.open, t.read, t.write = true, ends[0], ends[1]
	_, err := unix.FcntlInt(uintptr(t.read), unix.F_SETFL, unix.O_NONBLOCK)
	return err
}

// keepsPipes reports whether the tasks of a Run may use the same pipes in turn, which saves a
// seventh of the cell's work. A task must be unable to hand them to a process that outlives it.
func (s *Setup) keepsPipes() bool { return s.Mode == Namespaced && !s.servesGPU() }

func (s *server) closePipes() {
	for i := range s.streams {
		if t := &s.streams[i]; t.open {
			_, _, t.open = unix.Close(t.read), unix.Close(t.write), false
		}
	}
}

// pump takes what waits in a stream's pipe, and reports whether more may follow.
func (s *server) pump(sh *shift, i int) bool {
	t := &s.streams[i]
	n, _ := unix.Read(t.read, s.buffer[:])
	if n <= 0 {
		return false
	}
	if room := s.MaxOutput - t.size; int64(n) > room {
		n, t.overflowed = int(room), true
	}
	t.size += int64(n)
	t.held = append(t.held, s.buffer[:n]...)
	if t.size > s.MaxInline {
		sh.fail(s.conn.Send(KindChunk, &Chunk{Task: sh.Started - 1, Stream: i, Data: t.held}))
		t.held = t.held[:0]
	}
	return !t.overflowed
}
