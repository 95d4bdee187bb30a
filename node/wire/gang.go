package wire

import (
	"slices"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

func gangToWire(g *core.Gang) *pb.Gang {
	if g == nil {
		return nil
	}
	return &pb.Gang{Key: g.Key, Hosts: each(g.Hosts, contactToWire), Ranks: g.Ranks}
}

func (r *reader) gang(p *pb.Gang) *core.Gang {
	if p == nil {
		return nil
	}
	g := &core.Gang{Key: p.GetKey(), Hosts: each(p.GetHosts(), r.contact), Ranks: p.GetRanks()}
	r.require(len(g.Ranks) > 0 && int64(slices.Max(g.Ranks)) < int64(len(g.Hosts)), "a rank has no host")
	return g
}

func (w *writer) book(m *core.Book) *pb.Book {
	return &pb.Book{
		Job:      string(m.Job),
		Manifest: w.signedManifest(m.Manifest),
		Ticket:   m.Ticket,
		Tasks:    setToWire(m.Tasks),
		Work:     int64(m.Work),
		Upper:    int64(m.Upper),
		Wait:     int64(m.Wait),
		Firm:     m.Firm,
		Revision: m.Revision,
		Since:    m.Since,
		Origin:   contactToWire(m.Origin),
		Term:     termToWire(m.Term),
	}
}

func (r *reader) book(p *pb.Book) *core.Book {
	return &core.Book{
		Job:      r.jobID(p.GetJob()),
		Manifest: r.signedManifest(p.GetManifest()),
		Ticket:   p.GetTicket(),
		Tasks:    r.set(p.GetTasks()),
		Work:     r.duration("a run time", p.GetWork()),
		Upper:    r.duration("a run time", p.GetUpper()),
		Wait:     r.duration("a wait", p.GetWait()),
		Firm:     p.GetFirm(),
		Revision: p.GetRevision(),
		Since:    p.GetSince(),
		Origin:   r.contactOrNone(p.GetOrigin()),
		Term:     r.term(p.GetTerm()),
	}
}

func bookedToWire(m *core.Booked) *pb.Booked {
	return &pb.Booked{Job: string(m.Job), Ticket: m.Ticket, State: uint32(m.State), Wait: int64(m.Wait)}
}

func (r *reader) booked(p *pb.Booked) *core.Booked {
	return &core.Booked{
		Job:    r.jobID(p.GetJob()),
		Ticket: p.GetTicket(),
		State:  core.Booking(r.within("the state of a booking", int64(p.GetState()), int64(core.BookingRefused))),
		Wait:   r.duration("a wait", p.GetWait()),
	}
}
