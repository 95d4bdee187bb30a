package api

// Welcome says whether a node runs other nodes' tasks now.
type Welcome struct {
	State  NodeState `json:"state"`            // up, paused or draining
	Reason string    `json:"reason,omitempty"` // for people; empty if it is up
	Guests bool      `json:"guests"`           // some are running, or suspended
}
