package api

import (
	"time"

	"github.com/grovegrid/grove/overlay"
)

// Usage answers RouteUsage: what nodes have given to submitters, by their own count.
type Usage struct {
	Nodes []NodeUsage `json:"nodes"` // most slot time first
	// Submitters sums the same over the nodes, most slot time first; never null.
	Submitters []SubmitterUsage `json:"submitters"`
	// Missing names the nodes that are down or did not answer, and are not counted; never null.
	Missing []string `json:"missing"`
}

// NodeUsage is what one node has given to the submitters that the caller may see.
type NodeUsage struct {
	ID    overlay.ID `json:"id"`
	Name  string     `json:"name"`
	Self  bool       `json:"self"`  // the node that was asked
	Since time.Time  `json:"since"` // when it began to count
	Amount
	Submitters []SubmitterUsage `json:"submitters"` // most slot time first; never null
}

// SubmitterUsage is what one user's tasks have had.
type SubmitterUsage struct {
	User string `json:"user"`
	// Name is for people. A user who is one node goes by that node's name.
	Name string `json:"name"`
	Amount
}

// Amount is some work. Every attempt counts, whether or not its result was kept.
type Amount struct {
	Succeeded   int64   `json:"succeeded"`
	Failed      int64   `json:"failed"`
	SlotSeconds float64 `json:"slot_s"` // times the slots that each task takes
	CPUSeconds  float64 `json:"cpu_s"`
	GPUSeconds  float64 `json:"gpu_s"`
}

// Add adds b to a.
func (a *Amount) Add(b Amount) {
	a.Succeeded += b.Succeeded
	a.Failed += b.Failed
	a.SlotSeconds += b.SlotSeconds
	a.CPUSeconds += b.CPUSeconds
	a.GPUSeconds += b.GPUSeconds
}
