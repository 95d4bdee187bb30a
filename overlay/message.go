package overlay

// Message is anything that one node says to another. Kind names its type, for
// logs and counts. A message is immutable once sent.
type Message interface{ Kind() string }

// Seek asks whoever receives it to find Seeker's place in the tree. It is
// forwarded to the manager of the lowest existing group on Seeker's path, which
// answers with a Sync. Two trees that meet merge in the same way.
type Seek struct {
	Seeker *Member
	Hops   uint8
}

// Sync is a direct exchange of what two nodes know of a group.
type Sync struct {
	Group  Group
	From   *Member
	Others []*Member
	Notice *Notice // the group's latest, or nil
	Answer bool    // an answer is not answered
}

// News is the gossip of a group's topic.
type News struct {
	Group   Group
	Members []*Member
	Gone    []Departure
	Notice  *Notice // nil if unchanged
}

// Departure says that a group's manager lost touch with a node. A later version
// of that node's record outdates it.
type Departure struct {
	ID      ID
	Version uint64
}

// Notice is what a manager tells its group of the tree above.
type Notice struct {
	Root     *Member   // the manager of the grid
	Contacts []Contact // a few nodes to rejoin through: outside the group, and for a cluster also inside
}

// Ping asks for an Echo at once, to time the round trip.
type Ping struct {
	Ticket uint64
	Group  Group
	List   bool // the Echo is to have Children
}

// Echo answers a Ping with what the sender knows of the group.
type Echo struct {
	Ticket   uint64
	Size     int    // how many children it has; 0 if the sender takes no part in it
	Choice   Choice // the least that any of them has
	Children []*Member
}

// Refer, from the manager of the cluster Group, moves a node To another place.
// Without To, it urges the manager of Group to see whether that should merge.
type Refer struct {
	Group Group
	To    Path
	Via   Contact // a node that is there or on its way, if any
	// Follow says that Via is founding the cluster, and is to be given a head start.
	Follow bool
}

// Landmarks is a sample of nodes: of the sender's group if it goes to the manager of
// Group, and of the whole grid if it comes from that manager.
type Landmarks struct {
	Group Group
	Nodes []Contact
}

// Kind implements Message.
func (*Landmarks) Kind() string { return "landmarks" }

// Kind implements Message.
func (*Ping) Kind() string { return "ping" }

// Kind implements Message.
func (*Echo) Kind() string { return "echo" }

// Kind implements Message.
func (*Refer) Kind() string { return "refer" }

// Kind implements Message.
func (*Seek) Kind() string { return "seek" }

// Kind implements Message.
func (*Sync) Kind() string { return "sync" }

// Kind implements Message.
func (*News) Kind() string { return "news" }
