package pmi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// The limits that a program is told, which count a final NUL, and those that it is not.
const (
	maxName, maxKey, maxValue = 256, 64, 1024

	maxLine  = 4096
	maxSpace = 32 << 20
	// pairCost is about what keeping a pair takes beyond its text.
	pairCost = 64

	firstPause, longestPause = 10 * time.Millisecond, time.Second
)

// ErrUnfinished says that a program went away between MPI_Init and MPI_Finalize.
var ErrUnfinished = errors.New("it exited without calling MPI_Finalize")

// AbortError says that a program called MPI_Abort with this code.
type AbortError int32

func (code AbortError) Error() string {
	return fmt.Sprintf("it called MPI_Abort with code %d", int32(code))
}

// manager is the state of the PMI-1 wire protocol for one rank. What a rank puts
// reaches the others at the next barrier, as the protocol allows, so a get never
// leaves the node.
type manager struct {
	*Link
	space   map[string]string
	size    int
	pending []byte // frames: a key, its value, and so on
	inMPI   bool
	waiting func()
}

// Manage answers a program's requests until it hangs up. After an error the
// caller must end the program. It calls waiting now and then while a barrier lasts.
func (l *Link) Manage(socket io.ReadWriter, waiting func()) error {
	// The mapping says that each rank has a machine of its own.
	m := manager{Link: l, waiting: waiting, space: map[string]string{"PMI_process_mapping": fmt.Sprintf("(vector,(0,%d,1))", len(l.gang.Ranks))}}
	requests := bufio.NewScanner(socket)
	requests.Buffer(nil, maxLine)
	for requests.Scan() {
		reply, err := m.answer(parseRequest(requests.Text()))
		if err != nil {
			return err
		}
		if _, err := io.WriteString(socket, reply+"\n"); err != nil {
			break
		}
	}
	switch {
	case errors.Is(requests.Err(), bufio.ErrTooLong):
		return fmt.Errorf("it wrote a line of more than %d bytes to PMI_FD", maxLine)
	case m.inMPI:
		return ErrUnfinished
	}
	return nil
}

// request is the fields of a line that matter here.
type request struct{ command, key, value, exitCode string }

func parseRequest(line string) (r request) {
	line, r.value, _ = strings.Cut(line, " value=") // it comes last, and may hold spaces
	for field := range strings.FieldsSeq(line) {
		switch name, text, _ := strings.Cut(field, "="); name {
		case "cmd", "mcmd":
			r.command = text
		case "key":
			r.key = text
		case "exitcode":
			r.exitCode = text
		}
	}
	return r
}

func (m *manager) answer(r request) (string, error) {
	switch r.command {
	case "init":
		m.inMPI = true
		return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0", nil
	case "get_maxes":
		return fmt.Sprintf("cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d rc=0", maxName, maxKey, maxValue), nil
	case "get_appnum":
		return "cmd=appnum appnum=0 rc=0", nil
	case "get_my_kvsname":
		return "cmd=my_kvsname kvsname=grove rc=0", nil
	case "get_universe_size":
		return fmt.Sprintf("cmd=universe_size size=%d rc=0", len(m.gang.Ranks)), nil
	case "put":
		if len(m.pending)+2*frameHeader+len(r.key)+len(r.value) > MaxPart || !m.store(r.key, r.value) {
			return "cmd=put_result rc=-1 msg=over_the_limit", nil
		}
		m.pending = appendFrame(appendFrame(m.pending, []byte(r.key)), []byte(r.value))
		return "cmd=put_result rc=0 msg=success", nil
	case "get":
		if value, ok := m.space[r.key]; ok {
			return "cmd=get_result rc=0 msg=success value=" + value, nil
		}
		return "cmd=get_result rc=-1 msg=key_not_found value=unknown", nil
	case "barrier_in":
		return "cmd=barrier_out rc=0", m.barrier()
	case "finalize":
		m.inMPI = false
		return "cmd=finalize_ack rc=0", nil
	case "publish_name", "unpublish_name", "lookup_name":
		return "cmd=" + strings.TrimSuffix(r.command, "name") + "result rc=-1 msg=not_supported", nil
	case "abort":
		code, _ := strconv.ParseInt(r.exitCode, 10, 32)
		return "", AbortError(code)
	}
	return "", fmt.Errorf("it asked its process manager for %.40q, which Grove does not do", r.command)
}

func (m *manager) store(key, value string) bool {
	size := m.size + len(value) - len(m.space[key])
	if _, known := m.space[key]; !known {
		size += len(key) + pairCost
	}
	if key == "" || len(key) > maxKey || len(value) > maxValue || size > maxSpace || strings.Contains(value, "\n") {
		return false
	}
	m.space[key], m.size = value, size
	return true
}

// gather is Gather, with calls to waiting.
func (m *manager) gather() (parts [][]byte, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		parts, err = m.Gather(m.pending)
	}()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		select {
		case <-done:
			return parts, err
		case <-time.After(pause):
			m.waiting()
		}
	}
}

func (m *manager) barrier() error {
	parts, err := m.gather()
	if err != nil {
		return err
	}
	m.pending = m.pending[:0]
	for _, part := range parts {
		pairs, err := splitFrames(part)
		if err != nil || len(pairs)%2 != 0 {
			return errGarbled
		}
		for ; len(pairs) > 0; pairs = pairs[2:] {
			if !m.store(string(pairs[0]), string(pairs[1])) {
				return fmt.Errorf("the ranks gave their process manager more than %d MiB", maxSpace>>20)
			}
		}
	}
	return nil
}
