package wire

import (
	"github.com/grovegrid/grove/node/wire/internal/pb"
	"github.com/grovegrid/grove/overlay"
)

func (r *reader) nodeID(s string) overlay.ID { return overlay.ID(r.name("a node's ID", s)) }

func (r *reader) nodeIDOrNone(s string) overlay.ID { return overlay.ID(r.text("a node's ID", s)) }

func (r *reader) group(s string) overlay.Group { return overlay.Group(r.name("a group", s)) }

func (r *reader) groupOrNone(s string) overlay.Group { return overlay.Group(r.text("a group", s)) }

func pathToWire(p overlay.Path) []string {
	return each(p, func(g overlay.Group) string { return string(g) })
}

func (r *reader) path(p []string) overlay.Path {
	path := overlay.Path(each(p, r.group))
	r.require(path.Valid(), "a path does not lead from a cluster to the grid")
	return path
}

func contactToWire(c overlay.Contact) *pb.Contact {
	return &pb.Contact{Id: string(c.ID), Addrs: c.Addrs}
}

func (r *reader) contact(p *pb.Contact) overlay.Contact {
	return overlay.Contact{ID: r.nodeID(p.GetId()), Addrs: r.addrs(p.GetAddrs())}
}

func (r *reader) addrs(addrs []string) []string {
	r.within("the number of a node's addresses", int64(len(addrs)), maxAddrs)
	for _, addr := range addrs {
		r.name("an address", addr)
	}
	return addrs
}

func (r *reader) contactOrNone(p *pb.Contact) overlay.Contact {
	if p.GetId() == "" {
		return overlay.Contact{}
	}
	return r.contact(p)
}

func memberToWire(m *overlay.Member) *pb.Member {
	return &pb.Member{
		Contact:     contactToWire(m.Contact),
		Version:     m.Version,
		Name:        m.Name,
		Role:        uint32(m.Role),
		Path:        pathToWire(m.Path),
		Choice:      uint32(m.Choice),
		Slots:       int64(m.Slots),
		Speed:       float64(m.Speed),
		Dedicated:   m.Dedicated,
		Idleness:    m.Idleness,
		Confined:    m.Confined,
		Unreachable: m.Unreachable,
		Since:       m.Since,
		Claims:      m.Claims,
		Deputy:      contactToWire(m.Deputy),
	}
}

func (r *reader) member(p *pb.Member) *overlay.Member {
	r.require(len(p.GetClaims()) <= len(p.GetPath()), "a node claims more groups than hold it")
	return &overlay.Member{
		Contact:     r.contact(p.GetContact()),
		Version:     p.GetVersion(),
		Name:        r.name("a node's name", p.GetName()),
		Role:        overlay.Role(r.small("a role", p.GetRole())),
		Path:        r.path(p.GetPath()),
		Choice:      r.choice(p.GetChoice()),
		Slots:       int(r.within("a node's slots", p.GetSlots(), maxSlots)),
		Speed:       r.speed(p.GetSpeed()),
		Dedicated:   p.GetDedicated(),
		Idleness:    r.between("idleness", p.GetIdleness(), 0, 100),
		Confined:    p.GetConfined(),
		Unreachable: p.GetUnreachable(),
		Since:       p.GetSince(),
		Claims:      p.GetClaims(),
		Deputy:      r.contactOrNone(p.GetDeputy()),
	}
}

func (w *writer) seek(m *overlay.Seek) *pb.Seek {
	return &pb.Seek{Seeker: w.signedMember(m.Seeker), Hops: uint32(m.Hops)}
}

func (r *reader) seek(p *pb.Seek) *overlay.Seek {
	return &overlay.Seek{Seeker: r.signedMember(p.GetSeeker()), Hops: r.small("hops", p.GetHops())}
}

func (w *writer) sync(m *overlay.Sync) *pb.Sync {
	return &pb.Sync{
		Group:  string(m.Group),
		From:   w.signedMember(m.From),
		Others: each(m.Others, w.signedMember),
		Notice: w.notice(m.Notice),
		Answer: m.Answer,
	}
}

func (r *reader) sync(p *pb.Sync) *overlay.Sync {
	return &overlay.Sync{
		Group:  r.group(p.GetGroup()),
		From:   r.signedMember(p.GetFrom()),
		Others: r.signedMembers(p.GetOthers()),
		Notice: r.notice(p.GetNotice()),
		Answer: p.GetAnswer(),
	}
}

func (w *writer) news(m *overlay.News) *pb.News {
	return &pb.News{
		Group:   string(m.Group),
		Members: each(m.Members, w.signedMember),
		Gone:    each(m.Gone, departureToWire),
		Notice:  w.notice(m.Notice),
	}
}

func (r *reader) news(p *pb.News) *overlay.News {
	return &overlay.News{
		Group:   r.group(p.GetGroup()),
		Members: r.signedMembers(p.GetMembers()),
		Gone:    each(p.GetGone(), r.departure),
		Notice:  r.notice(p.GetNotice()),
	}
}

func departureToWire(d overlay.Departure) *pb.Departure {
	return &pb.Departure{Id: string(d.ID), Version: d.Version}
}

func (r *reader) departure(p *pb.Departure) overlay.Departure {
	return overlay.Departure{ID: r.nodeID(p.GetId()), Version: p.GetVersion()}
}

func (w *writer) notice(n *overlay.Notice) *pb.Notice {
	if n == nil {
		return nil
	}
	return &pb.Notice{Root: w.signedMember(n.Root), Contacts: each(n.Contacts, contactToWire)}
}

func (r *reader) notice(p *pb.Notice) *overlay.Notice {
	if p == nil {
		return nil
	}
	n := &overlay.Notice{Root: r.anyMember(p.GetRoot()), Contacts: each(p.GetContacts(), r.contact)}
	if shutOut(n.Root) {
		return nil
	}
	return n
}

func landmarksToWire(m *overlay.Landmarks) *pb.Landmarks {
	return &pb.Landmarks{Group: string(m.Group), Nodes: each(m.Nodes, contactToWire)}
}

func (r *reader) landmarks(p *pb.Landmarks) *overlay.Landmarks {
	r.within("the number of landmarks", int64(len(p.GetNodes())), overlay.MaxLandmarks)
	return &overlay.Landmarks{Group: r.group(p.GetGroup()), Nodes: each(p.GetNodes(), r.contact)}
}
