package api

import (
	"time"

	"github.com/grovegrid/grove/overlay"
)

// Info is what a node says of itself.
type Info struct {
	Version    int        `json:"api_version"`
	PID        int        `json:"pid"`
	ID         overlay.ID `json:"id"`
	Name       string     `json:"name"`
	Role       string     `json:"role"`
	Site       string     `json:"site"`
	Cluster    string     `json:"cluster"`
	Slots      int        `json:"slots"`
	AutoSlots  bool       `json:"auto_slots"` // if so, Slots is only where their number starts
	Dedicated  bool       `json:"dedicated"`
	Confined   bool       `json:"confined"`
	Background bool       `json:"background"`
	Guest      bool       `json:"guest"`    // it is a system node, and the asker is not its owner
	Starting   bool       `json:"starting"` // if so, only Version, PID and Background are known
	InGrid     bool       `json:"in_grid"`
	Created    bool       `json:"created"`           // this start created the grid
	Joined     bool       `json:"joined"`            // this start redeemed an invitation
	Addrs      []string   `json:"addrs"`             // where other nodes reach it
	Metrics    string     `json:"metrics,omitempty"` // the HOST:PORT that serves them
	Goroutines int        `json:"goroutines"`
}

// NodeState says whether a node takes work.
type NodeState string

// The states of a node.
const (
	NodeUp       NodeState = "up"     // it takes work, or has no slots
	NodeBusy     NodeState = "busy"   // its owner leaves no slot to others
	NodePaused   NodeState = "paused" // by its owner, its hours or its battery
	NodeDraining NodeState = "draining"
	NodeDown     NodeState = "down"
)

// Node is one row of the tree.
type Node struct {
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	Site      string    `json:"site"`
	Cluster   string    `json:"cluster"`
	State     NodeState `json:"state"`
	Slots     int       `json:"slots"` // that it admits now
	Running   int       `json:"running"`
	Suspended int       `json:"suspended"` // of Running
	// Idleness runs from 0 to 100, scaled by Speed over the best live node's.
	Idleness float64    `json:"idleness"`
	Manages  []string   `json:"manages"` // any of cluster, site and grid; never null
	ID       overlay.ID `json:"id"`
	Speed    float64    `json:"speed"`
	Reports  int        `json:"reports"` // of idleness, since the node started
	Confined bool       `json:"confined"`
	Labels   []string   `json:"labels"` // never null
	Net      bool       `json:"net"`
	Memory   int64      `json:"memory"`
	GPUs     int        `json:"gpus"`
	Shares   []string   `json:"shares"` // that other nodes' tasks may read; never null
	Self     bool       `json:"self"`   // the node that was asked
}

// Terms is what an invitation allows.
type Terms struct {
	Role    overlay.Role  `json:"role"`
	Uses    int           `json:"uses"`
	Expires time.Duration `json:"expires_ns"` // from now
	User    string        `json:"user"`
}

// Invitation answers RouteInvite.
type Invitation struct {
	Token string `json:"token"`
}
