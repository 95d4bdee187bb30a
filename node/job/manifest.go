// Package job describes jobs, their tasks and their results. It is pure, and
// may import overlay and balancer.
package job

import (
	"errors"
	"fmt"
	"time"

	"github.com/grovegrid/grove/overlay"
)

// ID names a job throughout a grid.
type ID string

// Index numbers a job's tasks from 1.
type Index uint32

// Spec is what a submitter asks for. Its strings are bytes, not always UTF-8.
type Spec struct {
	Name string
	// Program is the absolute path that the submitter's PATH gave for Args[0].
	// It is empty if Args[0] holds a placeholder; each task then searches Path.
	Program string
	// Args is the command, with placeholders. With Shell it is a shell line.
	Args  []string
	Shell bool
	// Axes multiply: a job has one task for each combination, the last axis
	// varying fastest. A job without axes has one task.
	Axes []Axis
	Env  []string // K=V
	Path string   // the tasks' PATH

	Retries    uint32
	TimeLimit  time.Duration // 0 means none
	Volunteers bool          // volunteers may see and run it

	Needs Needs
	// Priority orders one submitter's jobs, highest first.
	Priority int32
	// After lists jobs of the same origin that must succeed first.
	After []ID
	// Ranks, if above 0, makes that many tasks of each combination of values. They
	// are a gang: consecutive tasks that start, stop and are retried as one.
	Ranks uint32
	// Verify, if above 1, is how many nodes of different invitations must agree on each result.
	Verify uint32
	// Checkpoint, if set, is a folder under a task's own that it resumes with after an eviction.
	Checkpoint string

	Inputs   Inputs
	Delivery Delivery
}

// Manifest is an accepted job. It is immutable.
type Manifest struct {
	Spec
	ID     ID
	Origin overlay.Contact
	// Submitter is the user whose fair share the job draws on. The driver
	// checks it against the origin's membership.
	Submitter string
	Caller    Caller
	Submitted int64 // Unix milliseconds
	// Pass is random, and travels only in the manifest. A volunteer shows it to get the job's files.
	Pass string

	// Revision counts the times that the origin has replaced the manifest: with
	// edited inputs, or with the outputs of the jobs that it came after.
	Revision uint32
	// Held keeps the tasks from starting until a later revision.
	Held bool

	// Proof is the origin's signed encoding of all the above. Only the live
	// driver reads or writes it.
	Proof []byte
}

// A Caller is the account that submitted a job to a system node, by its user ID on that machine.
type Caller uint32

// Owner is the Caller of all other jobs. It stands for the node's user, and for root.
const Owner Caller = 0

// Trusted reports whether the job is from that node's owner, so that its tasks may use there what the
// node's user can. Those of a system node's other callers are confined as guests everywhere.
func (m *Manifest) Trusted(node overlay.ID) bool { return m.Origin.ID == node && m.Caller == Owner }

// Axis is one source of values: a list or, if List is nil, the Count numbers
// First, First+Step, and so on.
type Axis struct {
	List []string
	// Columns, if any, name the cells of a table. List then holds its rows, one after another.
	Columns     []string
	First, Step int64
	Count       uint32
}

// Numbers returns the axis of the whole numbers from first up to last.
func Numbers(first, last, step int64) (Axis, error) {
	switch {
	case last < first:
		return Axis{}, errors.New("the range ends before it starts: put the smaller number first")
	case step < 1:
		return Axis{}, errors.New("the step must be at least 1")
	}
	steps := uint64(last-first) / uint64(step) // right even if the difference overflows an int64
	if steps >= MaxTasks {
		return Axis{}, fmt.Errorf("that is more than %d tasks, the limit for one job: split it", MaxTasks)
	}
	return Axis{First: first, Step: step, Count: uint32(steps) + 1}, nil
}

// Len returns the number of values.
func (a Axis) Len() int {
	if a.List != nil {
		return len(a.List) / max(len(a.Columns), 1)
	}
	return int(a.Count)
}

// Total returns the number of tasks of a valid Spec.
func (s *Spec) Total() int {
	n := s.Gang()
	for _, a := range s.Axes {
		n *= a.Len()
	}
	return n
}

// Gang returns how many tasks each combination of values has.
func (s *Spec) Gang() int { return max(int(s.Ranks), 1) }

// Rank returns task i's place in its gang, from 0.
func (s *Spec) Rank(i Index) int { return int(i-1) % s.Gang() }

// Verified reports whether a result needs more than one node's word.
func (s *Spec) Verified() bool { return s.Verify > 1 }

// Plain reports whether any slot of any node will do for any task.
func (s *Spec) Plain() bool { return s.Needs.Plain() && !s.Verified() }
