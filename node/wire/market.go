package wire

import (
	"math"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/stay"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

func reportToWire(m *core.Report) *pb.Report {
	return &pb.Report{
		Group:   string(m.Group),
		Seq:     m.Seq,
		Supply:  supplyToWire(m.Supply),
		Demands: each(m.Demands, demandToWire),
		Bounced: each(m.Bounced, bounceToWire),
		Seen:    m.Seen,
		Confirm: m.Confirm,
	}
}

func (r *reader) report(p *pb.Report) *core.Report {
	return &core.Report{
		Group:   r.group(p.GetGroup()),
		Seq:     p.GetSeq(),
		Supply:  r.supply(p.GetSupply()),
		Demands: each(p.GetDemands(), r.demand),
		Bounced: each(p.GetBounced(), r.bounce),
		Seen:    p.GetSeen(),
		Confirm: p.GetConfirm(),
	}
}

func bounceToWire(b core.Bounce) *pb.Bounce {
	return &pb.Bounce{Supplier: string(b.Supplier), Round: b.Round, Slots: int64(b.Slots), Refused: b.Refused, Wary: b.Wary}
}

func (r *reader) bounce(p *pb.Bounce) core.Bounce {
	return core.Bounce{
		Supplier: r.nodeID(p.GetSupplier()),
		Round:    p.GetRound(),
		Slots:    r.count("the slots given back", p.GetSlots()),
		Refused:  p.GetRefused(),
		Wary:     p.GetWary(),
	}
}

func supplyToWire(s balancer.Supply) *pb.Supply {
	return &pb.Supply{
		Free:        each(s.Free, offerToWire),
		Slots:       int64(s.Slots),
		Nodes:       int64(s.Nodes),
		Volunteered: int64(s.Volunteered),
	}
}

func (r *reader) supply(p *pb.Supply) balancer.Supply {
	return balancer.Supply{
		Free:        each(p.GetFree(), r.offer),
		Slots:       r.count("a supply's slots", p.GetSlots()),
		Nodes:       r.count("a supply's nodes", p.GetNodes()),
		Volunteered: r.count("a supply's volunteered slots", p.GetVolunteered()),
	}
}

func offerToWire(o balancer.Offer) *pb.Offer {
	return &pb.Offer{Class: int64(o.Class), Slots: int64(o.Slots), Volunteer: o.Volunteer}
}

func (r *reader) offer(p *pb.Offer) balancer.Offer {
	return balancer.Offer{
		Class:     int(r.within("a speed class", p.GetClass(), balancer.Classes-1)),
		Slots:     r.count("an offer's slots", p.GetSlots()),
		Volunteer: p.GetVolunteer(),
	}
}

func demandToWire(d core.Demand) *pb.Demand {
	return &pb.Demand{
		Supplier:  contactToWire(d.Supplier),
		Path:      pathToWire(d.Path),
		Submitter: []byte(d.Submitter),
		Round:     d.Round,
		Scope:     string(d.Scope),
		Wholesale: d.Wholesale,
		Need:      needToWire(d.Need),
		Fair:      d.Fair,
		Owed:      int64(d.Owed),
	}
}

func (r *reader) demand(p *pb.Demand) core.Demand {
	return core.Demand{
		Supplier:  r.contact(p.GetSupplier()),
		Path:      r.path(p.GetPath()),
		Submitter: r.text("a submitter", string(p.GetSubmitter())),
		Round:     p.GetRound(),
		Scope:     r.groupOrNone(p.GetScope()),
		Wholesale: p.GetWholesale(),
		Need:      r.need(p.GetNeed()),
		Fair:      p.GetFair(),
		Owed:      r.count("the slots owed", p.GetOwed()),
	}
}

func needToWire(n balancer.Need) *pb.Need {
	return &pb.Need{
		Tasks: int64(n.Tasks),
		Open:  int64(n.Open),
		Work:  int64(n.Work),
		Bytes: int64(n.Bytes),
		Share: int64(n.Share),
		Slots: int64(n.Slots),
	}
}

func (r *reader) need(p *pb.Need) balancer.Need {
	return balancer.Need{
		Tasks: r.count("a demand's tasks", p.GetTasks()),
		Open:  r.count("a demand's open tasks", p.GetOpen()),
		Work:  balancer.Work(r.duration("work", p.GetWork())),
		Bytes: balancer.Bytes(r.amount("a task's input", p.GetBytes())),
		Share: r.count("a share", p.GetShare()),
		Slots: r.count("the slots that serve", p.GetSlots()),
	}
}

func planToWire(m *core.Plan) *pb.Plan {
	return &pb.Plan{Group: string(m.Group), Seq: m.Seq, Leads: each(m.Leads, leadToWire), Prospects: each(m.Prospects, prospectToWire)}
}

func (r *reader) plan(p *pb.Plan) *core.Plan {
	return &core.Plan{
		Group:     r.group(p.GetGroup()),
		Seq:       p.GetSeq(),
		Leads:     each(p.GetLeads(), r.lead),
		Prospects: each(p.GetProspects(), r.prospect),
	}
}

func leadToWire(l core.Lead) *pb.Lead {
	return &pb.Lead{Demand: demandToWire(l.Demand), Slots: int64(l.Slots), Busy: l.Busy, For: string(l.For)}
}

func (r *reader) lead(p *pb.Lead) core.Lead {
	return core.Lead{
		Demand: r.demand(p.GetDemand()),
		Slots:  r.count("a lead's slots", p.GetSlots()),
		Busy:   p.GetBusy(),
		For:    r.groupOrNone(p.GetFor()),
	}
}

func askToWire(m *core.Ask) *pb.Ask {
	return &pb.Ask{
		Name:      m.Name,
		From:      contactToWire(m.From),
		Path:      pathToWire(m.Path),
		Ticket:    m.Ticket,
		Speed:     float64(m.Speed),
		Slots:     int64(m.Slots),
		Free:      int64(m.Free),
		Queued:    int64(m.Queued),
		Sublet:    m.Sublet,
		Bandwidth: m.Bandwidth,
		Traits:    traitsToWire(m.Traits),
		Memory:    int64(m.Memory),
		Gpus:      int64(m.GPUs),
		Window:    int64(m.Window),
		Has:       m.Has,
		Confined:  m.Confined,
		Outlook:   outlookToWire(m.Outlook),
	}
}

func (r *reader) ask(p *pb.Ask) *core.Ask {
	r.within("the number of marks", int64(len(p.GetHas())), maxText)
	return &core.Ask{
		Name:      r.name("a node's name", p.GetName()),
		From:      r.contact(p.GetFrom()),
		Path:      r.path(p.GetPath()),
		Ticket:    p.GetTicket(),
		Speed:     r.speed(p.GetSpeed()),
		Slots:     r.count("the slots offered", p.GetSlots()),
		Free:      r.count("the free slots", p.GetFree()),
		Queued:    r.count("the queued tasks", p.GetQueued()),
		Sublet:    p.GetSublet(),
		Bandwidth: r.between("a bandwidth", p.GetBandwidth(), 0, math.MaxFloat64),
		Traits:    r.traits(p.GetTraits()),
		Memory:    r.size(p.GetMemory()),
		GPUs:      r.count("the free GPUs", p.GetGpus()),
		Window:    r.duration("a window", p.GetWindow()),
		Has:       p.GetHas(),
		Confined:  p.GetConfined(),
		Outlook:   r.outlook(p.GetOutlook()),
	}
}

func outlookToWire(o *stay.Outlook) *pb.Outlook {
	if o == nil {
		return nil
	}
	return &pb.Outlook{Risks: o.Risks[:], Learned: o.Learned}
}

func (r *reader) outlook(p *pb.Outlook) *stay.Outlook {
	if p == nil {
		return nil
	}
	o := &stay.Outlook{Learned: p.GetLearned()}
	r.require(len(p.GetRisks()) == stay.Horizons, "an outlook has the wrong number of risks")
	copy(o.Risks[:], p.GetRisks())
	for _, risk := range o.Risks {
		r.between("a risk of leaving", float64(risk), 0, 1)
	}
	return o
}

func replyToWire(m *core.Reply) *pb.Reply {
	return &pb.Reply{Ticket: m.Ticket, Given: int64(m.Given), Enough: int64(m.Enough), More: m.More, Sated: m.Sated, Wary: m.Wary, Share: int64(m.Share)}
}

func (r *reader) reply(p *pb.Reply) *core.Reply {
	return &core.Reply{
		Ticket: p.GetTicket(),
		Given:  r.count("the tasks given", p.GetGiven()),
		Enough: r.count("the tasks that are enough", p.GetEnough()),
		More:   p.GetMore(),
		Sated:  p.GetSated(),
		Wary:   p.GetWary(),
		Share:  r.count("a share", p.GetShare()),
	}
}

func prospectToWire(p balancer.Prospect) *pb.Prospect {
	return &pb.Prospect{Speed: float64(p.Speed), Delay: int64(p.Delay), Distance: int64(p.Distance)}
}

func (r *reader) prospect(p *pb.Prospect) balancer.Prospect {
	return balancer.Prospect{
		Speed:    r.speed(p.GetSpeed()),
		Delay:    r.duration("a delay", p.GetDelay()),
		Distance: r.count("a distance", p.GetDistance()),
	}
}

func inviteToWire(m *core.Invite) *pb.Invite {
	return &pb.Invite{From: contactToWire(m.From), Path: pathToWire(m.Path), Share: int64(m.Share)}
}

func (r *reader) invite(p *pb.Invite) *core.Invite {
	return &core.Invite{From: r.contact(p.GetFrom()), Path: r.path(p.GetPath()), Share: r.count("a share", p.GetShare())}
}
