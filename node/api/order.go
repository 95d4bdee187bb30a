package api

import "github.com/grovegrid/grove/overlay"

// Change asks an admin's node to change another's standing.
type Change struct {
	Node string       `json:"node"` // a name, an ID, or the start of one
	Role overlay.Role `json:"role"` // 0 revokes it
}

// Ordered answers RouteOrder, once the order is on disk.
type Ordered struct {
	ID overlay.ID `json:"id"`
	// Name and Was, its role until now, are empty if the grid has no record of the node.
	Name string `json:"name"`
	Was  string `json:"was"`
	Up   bool   `json:"up"`
	// Alone says that no other node is up to hear of the order.
	Alone bool `json:"alone"`
}

// Left answers RouteLeave.
type Left struct {
	// Told is false if no other node could be reached, so that the grid goes on listing this one as down.
	Told bool `json:"told"`
}
