package core

// Moved says where the node can now be found, and whether only through relays. A
// driver also sends it when the machine has woken.
type Moved struct {
	Addrs       []string
	Unreachable bool
}

func (Moved) event() {}

func (n *Node) moved(e Moved) {
	n.cfg.Self.Addrs = e.Addrs
	n.tree.Move(e.Addrs, e.Unreachable)
}
