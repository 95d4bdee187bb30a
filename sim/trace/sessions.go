package trace

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A Session is a time during which a machine was online.
type Session struct{ Up, Down time.Duration }

// A Machine has at least one session. They are in order, with a gap between any two.
type Machine struct {
	Name     string
	Sessions []Session
}

// ReadSessions reads a CSV file with the columns node, up_seconds and down_seconds.
// Machines come in order of first mention; sessions that overlap or touch are joined.
func ReadSessions(path string) ([]Machine, error) { return read(path, parseSessions) }

func parseSessions(text string) ([]Machine, error) {
	s := newSheet(text)
	columns := s.header("node", "up_seconds", "down_seconds")
	var machines []Machine
	places := map[string]int{}
	for s.next() {
		name := s.text(columns[0])
		session := Session{seconds(s.number(columns[1], MaxTime.Seconds())), seconds(s.number(columns[2], MaxTime.Seconds()))}
		if session.Down < session.Up {
			s.fail("the session ends at %v, before it starts at %v", session.Down, session.Up)
		}
		if strings.EqualFold(name, "total") {
			s.fail("%q looks like a total, not a machine: remove the row, or rename the machine", name)
		}
		i, known := places[strings.ToLower(name)]
		if !known {
			i = len(machines)
			places[strings.ToLower(name)] = i
			machines = append(machines, Machine{Name: name})
		}
		machines[i].Sessions = append(machines[i].Sessions, session)
	}
	if len(machines) == 0 {
		s.fail("no sessions follow the header")
	}
	for i := range machines {
		machines[i].Sessions = join(machines[i].Sessions)
	}
	return machines, s.err
}

func join(sessions []Session) []Session {
	slices.SortFunc(sessions, func(a, b Session) int { return cmp.Compare(a.Up, b.Up) })
	joined := sessions[:1]
	for _, next := range sessions[1:] {
		if last := &joined[len(joined)-1]; next.Up <= last.Down {
			last.Down = max(last.Down, next.Down)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}
