package estimate

import (
	"hash/fnv"
	"math"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// traits is Features in a fixed size, with digests for texts.
type traits struct {
	group, queue, program, arguments uint32
	// The logarithms of one more than each amount, so zero is unknown.
	input, request, tasks float64
	at                    time.Duration
}

func traitsOf(f Features) traits {
	return traits{
		group: uint32(digest(f.Group)), queue: uint32(digest(f.Queue)),
		program: uint32(digest(f.Program)), arguments: uint32(digest(f.Arguments)),
		input: magnitude(int64(f.Input)), request: magnitude(int64(f.Request)), tasks: magnitude(int64(f.Tasks)),
		at: max(f.At, 0),
	}
}

// largestMagnitude is above that of any int64.
const largestMagnitude = 44

func magnitude(n int64) float64 { return math.Log(1 + float64(max(n, 0))) }

// digest must stay the same between versions, because digests are stored.
func digest(texts ...string) uint64 {
	h := fnv.New64a()
	for _, text := range texts {
		_, _ = h.Write([]byte(text)) // a hash never fails
		_, _ = h.Write([]byte{0})
	}
	return h.Sum64()
}

// lineOf names the line of work that a job continues: its submitter's uses of one
// program and command. A log has no commands, so there it is all of a submitter's jobs.
func lineOf(f Features) uint64 {
	if f.Command == "" {
		return digest(f.Submitter)
	}
	return digest(f.Submitter, f.Program, f.Command)
}

// An example is a job that has finished.
type example struct {
	traits
	work balancer.Work
}

func exampleOf(f Features, w balancer.Work) example {
	return example{traitsOf(f), min(max(w, least), most)}
}

// A line holds the latest examples of one line of work, oldest first.
type line struct {
	id       uint64
	examples []example
}

// maxLines bounds memory. The line that has gone longest without an example gives way.
const maxLines = 512

// lines is ordered by latest example, newest last.
type lines []line

func (ls lines) index(id uint64) int {
	for i, l := range slices.Backward(ls) {
		if l.id == id {
			return i
		}
	}
	return -1
}

func (ls lines) examples(id uint64) []example {
	if i := ls.index(id); i >= 0 {
		return ls[i].examples
	}
	return nil
}

// add keeps at most depth examples in the line.
func (ls *lines) add(id uint64, e example, depth int) {
	l := line{id: id}
	if i := ls.index(id); i >= 0 {
		l = (*ls)[i]
		*ls = append((*ls)[:i], (*ls)[i+1:]...)
	}
	l.examples = push(l.examples, e, depth)
	*ls = push(*ls, l, maxLines)
}

// push appends to a list of at most limit items, and drops the first if it is full.
func push[T any](list []T, item T, limit int) []T {
	if len(list) >= limit {
		list = list[1:]
	}
	return append(list, item)
}

// precedented reports whether an example ran the job's program, on input within a factor of four.
func precedented(job *traits, examples []example) bool {
	for i := len(examples) - 1; i >= 0; i-- {
		if e := &examples[i]; e.program == job.program && math.Abs(e.input-job.input) <= 2*math.Ln2 {
			return true
		}
	}
	return false
}

func differ[T comparable](a, b T) float64 {
	if a == b {
		return 0
	}
	return 1
}
