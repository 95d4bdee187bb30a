package cell

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// In MPI_Finalize, MPICH 4.0 flushes its connections, and then waits in a
// barrier of its process manager, where it reads from none. With UCX over TCP a
// flush needs an answer, so a rank that comes later waits for ever.
//
// A message of UCX is a kind, a length of 4 bytes, and a body. A flush is a write
// of 0 bytes to address 0, with a serial number that the answer repeats.
var (
	ucxFlush  = []byte{33, 20, 0, 0, 0, 20: 0}
	ucxAnswer = []byte{34, 4, 0, 0, 0}
)

const ucxSerialSize = 4

// AnswerFlushes answers the flushes that wait for the task in the cell that was
// started as pid. The task must be in a barrier.
func AnswerFlushes(pid int) {
	for _, p := range descendants([]int{pid}) {
		process, err := unix.PidfdOpen(p.pid, 0)
		if err != nil {
			continue
		}
		dir := "/proc/" + strconv.Itoa(p.pid) + "/fd/"
		open, _ := names(dir)
		for _, name := range open {
			if fd, err := strconv.Atoi(name); err == nil && strings.HasPrefix(linkTarget(dir+name), "socket:") {
				if socket, err := unix.PidfdGetfd(process, fd, 0); err == nil {
					answerFlush(socket)
					_ = unix.Close(socket)
				}
			}
		}
		_ = unix.Close(process)
	}
}

// answerFlush acts only if a flush is all that is unread.
func answerFlush(socket int) {
	if protocol, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL); protocol != unix.IPPROTO_TCP {
		return
	}
	size := len(ucxFlush) + ucxSerialSize
	unread := make([]byte, size+1)
	n, _, _ := unix.Recvfrom(socket, unread, unix.MSG_PEEK|unix.MSG_DONTWAIT)
	if n != size || !bytes.HasPrefix(unread, ucxFlush) {
		return
	}
	if n, _, _ = unix.Recvfrom(socket, unread[:size], unix.MSG_DONTWAIT); n == size {
		_ = unix.Send(socket, append(bytes.Clone(ucxAnswer), unread[len(ucxFlush):size]...), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	}
}
