package job

import (
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer"
)

// Needs is what each of a job's tasks must have.
type Needs struct {
	CPUs   uint32         // slots; 0 means 1
	Memory balancer.Bytes // set aside for it, and its limit; 0 means neither
	GPUs   uint32
	Net    bool
	// Wasm says that the program is a WebAssembly module, which every node can confine.
	Wasm bool
	// Require holds K=V labels. A node must have one of the values given for each key.
	Require []string
	// Paths are absolute, and must each lie under a node's share.
	Paths []string
	// Away says that the origin does not have all of Paths.
	Away bool
}

// Traits is what a node offers, which does not change while it runs.
type Traits struct {
	CPUs   int // the most slots that one task can have
	Memory balancer.Bytes
	GPUs   int
	Net    bool
	Labels []string // K=V, with LabelOS and LabelArch among them
	Shares []string // clean absolute paths
	// Invitation names the one that admitted the node. Nodes that share it may be one person's.
	Invitation string
}

// The keys of the labels that every node has, with Go's names as their values.
const (
	LabelOS   = "os"
	LabelArch = "arch"
)

// Lack is a need that a node cannot meet.
type Lack uint8

// The lacks. The zero Lack is none.
const (
	LacksLabel Lack = iota + 1
	LacksCPUs
	LacksMemory
	LacksGPUs
	LacksNet
	LacksShare
)

// Width returns how many slots a task takes.
func (n *Needs) Width() int { return max(int(n.CPUs), 1) }

// Plain reports whether any slot of any node will do.
func (n *Needs) Plain() bool {
	return n.CPUs <= 1 && n.Memory == 0 && n.GPUs == 0 && !n.Net && !n.Wasm && len(n.Require)+len(n.Paths) == 0
}

// Lack returns the first need that a node cannot meet, with the label or path if
// it is one of those. A job's origin always lets it have the network, and the paths that it has.
func (n *Needs) Lack(t *Traits, origin bool) (Lack, string) {
	for _, label := range n.Require {
		key := label[:strings.IndexByte(label, '=')+1]
		if !slices.ContainsFunc(n.Require, func(l string) bool { return strings.HasPrefix(l, key) && slices.Contains(t.Labels, l) }) {
			return LacksLabel, label
		}
	}
	switch {
	case n.Width() > max(t.CPUs, 1):
		return LacksCPUs, ""
	case n.Memory > t.Memory:
		return LacksMemory, ""
	case int(n.GPUs) > t.GPUs:
		return LacksGPUs, ""
	case n.Net && !t.Net && !origin:
		return LacksNet, ""
	case origin && !n.Away:
		return 0, ""
	}
	for _, path := range n.Paths {
		if !slices.ContainsFunc(t.Shares, func(share string) bool { return Under(path, share) }) {
			return LacksShare, path
		}
	}
	return 0, ""
}

// Under reports whether a clean absolute path is dir, or lies in it.
func Under(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
