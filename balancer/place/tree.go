package place

// branch is the grid, a site, a cluster or a host, seen as one big processor.
// It counts only hosts that have room.
type branch struct {
	children []*branch
	host     int // itself, or one that is in it
	slots    int
	running  int
	room     int
	free     int     // the ranks that fit without oversubscribing
	capacity float64 // slots times speed
	backlog  float64 // the seconds that its slots need for their load, summed
}

func (s *setting) capacity(host int) float64 {
	return float64(s.hosts[host].Slots) * float64(s.hosts[host].Speed)
}

func (b *branch) adopt(child *branch) {
	if child.room == 0 {
		return
	}
	b.children, b.host = append(b.children, child), child.host
	b.slots += child.slots
	b.running += child.running
	b.room += child.room
	b.free += child.free
	b.capacity += child.capacity
	b.backlog += child.backlog
}

func (s *setting) tree() *branch {
	root := new(branch)
	for _, site := range s.sites {
		siteBranch := new(branch)
		for _, c := range site.children {
			cluster := new(branch)
			for _, i := range s.clusters[c].children {
				h := &s.hosts[i]
				cluster.adopt(&branch{
					host: i, slots: h.Slots, running: h.Running, room: s.room[i], free: s.free(i),
					capacity: s.capacity(i), backlog: seconds(h.Load) / float64(h.Speed),
				})
			}
			siteBranch.adopt(cluster)
		}
		root.adopt(siteBranch)
	}
	return root
}
