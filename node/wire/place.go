package wire

import (
	"github.com/grovegrid/grove/node/wire/internal/pb"
	"github.com/grovegrid/grove/overlay"
)

func (r *reader) choice(n uint32) overlay.Choice {
	return overlay.Choice(r.within("a node's choice of place", int64(n), int64(overlay.ChooseSite)))
}

func pingToWire(m *overlay.Ping) *pb.Ping {
	return &pb.Ping{Ticket: m.Ticket, Group: string(m.Group), List: m.List}
}

func (r *reader) ping(p *pb.Ping) *overlay.Ping {
	return &overlay.Ping{Ticket: p.GetTicket(), Group: r.group(p.GetGroup()), List: p.GetList()}
}

func (w *writer) echo(m *overlay.Echo) *pb.Echo {
	return &pb.Echo{Ticket: m.Ticket, Size: int64(m.Size), Choice: uint32(m.Choice), Children: each(m.Children, w.signedMember)}
}

func (r *reader) echo(p *pb.Echo) *overlay.Echo {
	r.within("the number of a group's children", int64(len(p.GetChildren())), overlay.MaxListed)
	return &overlay.Echo{
		Ticket:   p.GetTicket(),
		Size:     r.count("a group's size", p.GetSize()),
		Choice:   r.choice(p.GetChoice()),
		Children: each(p.GetChildren(), r.signedMember),
	}
}

func referToWire(m *overlay.Refer) *pb.Refer {
	return &pb.Refer{Group: string(m.Group), To: pathToWire(m.To), Via: contactToWire(m.Via), Follow: m.Follow}
}

func (r *reader) refer(p *pb.Refer) *overlay.Refer {
	m := &overlay.Refer{Group: r.group(p.GetGroup()), Via: r.contactOrNone(p.GetVia()), Follow: p.GetFollow()}
	if len(p.GetTo()) > 0 {
		m.To = r.path(p.GetTo())
	}
	return m
}
