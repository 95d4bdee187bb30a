package balancer

import "math"

// Classes is the number of speed classes.
const Classes = 24

// classesPerDoubling makes neighbouring classes 19% apart, and speed 1 is class 8.
const (
	classesPerDoubling = 4
	referenceClass     = 8
)

// Class returns the speed class of s.
func (s Speed) Class() int {
	return min(max(int(math.Round(math.Log2(float64(s))*classesPerDoubling))+referenceClass, 0), Classes-1)
}

// Supply is the capacity of a node or a group.
type Supply struct {
	Free []Offer // idle slots, fastest first
	// Slots counts the slots that take other nodes' tasks, busy or not, and
	// Nodes the nodes that have any.
	Slots, Nodes int
	// Volunteered counts those of Slots that volunteers give.
	Volunteered int
}

// Offer is some idle slots of one kind.
type Offer struct {
	Class     int // of speed
	Slots     int
	Volunteer bool // they take only jobs that are open to volunteers
}

// Need describes the tasks that wait at one node.
type Need struct {
	Tasks int   // how many more slots they could use now
	Open  int   // how many of Tasks volunteers may run
	Work  Work  // the expected work of each
	Bytes Bytes // the input that each would take along
	Share int   // the slots that their submitter has throughout the grid
	Slots int   // the slots that draw on this node now
}
