// Package job describes jobs, their tasks and their results. It is pure, and
// may import overlay and balancer.
package job

import (
	"time"

	"github.com/grovegrid/grove/balancer"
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
}

// Manifest is an accepted job. It is immutable.
type Manifest struct {
	Spec
	ID     ID
	Origin overlay.Contact
	// Submitter is the user whose fair share the job draws on. The driver
	// checks it against the origin's membership.
	Submitter string
	Submitted int64 // Unix milliseconds

	// SharedInput is the size of the input that all tasks read, and TaskInput that
	// of each task's own. Both lie at the origin.
	SharedInput, TaskInput balancer.Bytes

	// Proof is the origin's signed encoding of all the above. Only the live
	// driver reads or writes it.
	Proof []byte
}

// Axis is one source of values: a list or, if List is nil, the Count numbers
// First, First+Step, and so on.
type Axis struct {
	List        []string
	First, Step int64
	Count       uint32
}

// Len returns the number of values.
func (a Axis) Len() int {
	if a.List != nil {
		return len(a.List)
	}
	return int(a.Count)
}

// Total returns the number of tasks of a valid Spec.
func (s *Spec) Total() int {
	n := 1
	for _, a := range s.Axes {
		n *= a.Len()
	}
	return n
}
