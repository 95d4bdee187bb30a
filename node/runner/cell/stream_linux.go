package cell

import "golang.org/x/sys/unix"

// stream is a task's stdout or stderr. It is a pipe because a file would be
// emptied by "> /dev/stdout", and could grow past the limit unnoticed. The cell
// holds both ends, so a silent task wakes it only by exiting.
type stream struct {
	read, write int
	size        int64
	held        []byte // all of the output, while it is short enough to be inline
	overflowed  bool
}

func (t *stream) open() error {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	*t = stream{read: ends[0], write: ends[1], held: t.held[:0]}
	_, err := unix.FcntlInt(uintptr(t.read), unix.F_SETFL, unix.O_NONBLOCK)
	if err != nil {
		t.close()
	}
	return err
}

func (t *stream) close() {
	_ = unix.Close(t.read)
	_ = unix.Close(t.write)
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
