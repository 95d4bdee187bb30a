package wire

import (
	"slices"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

func rollToWire(m *core.Roll) *pb.Roll { return &pb.Roll{Ticket: m.Ticket, Group: string(m.Group)} }

func (r *reader) roll(p *pb.Roll) *core.Roll {
	return &core.Roll{Ticket: p.GetTicket(), Group: r.groupOrNone(p.GetGroup())}
}

func (w *writer) rollCall(m *core.RollCall) *pb.RollCall {
	return &pb.RollCall{Ticket: m.Ticket, Nodes: each(m.Nodes, w.nodeState)}
}

func (r *reader) rollCall(p *pb.RollCall) *core.RollCall {
	nodes := slices.DeleteFunc(each(p.GetNodes(), r.nodeState), func(s core.NodeState) bool { return shutOut(s.Member) })
	return &core.RollCall{Ticket: p.GetTicket(), Nodes: nodes}
}

func (w *writer) nodeState(s core.NodeState) *pb.NodeState {
	return &pb.NodeState{
		Member:    w.signedMember(s.Member),
		Down:      s.Down,
		Usable:    int64(s.Usable),
		Running:   int64(s.Running),
		Reports:   int64(s.Reports),
		Slots:     int64(s.Slots),
		Traits:    traitsToWire(s.Traits),
		DiskShort: s.DiskShort,
		Booked:    int64(s.Booked),
		Memory:    int64(s.Memory),
		Gpus:      int64(s.GPUs),
		Clear:     int64(s.Clear),
		Mode:      uint32(s.Mode),
		Suspended: int64(s.Suspended),
	}
}

func (r *reader) nodeState(p *pb.NodeState) core.NodeState {
	return core.NodeState{
		Member:    r.anyMember(p.GetMember()),
		Down:      p.GetDown(),
		Usable:    r.count("a node's usable slots", p.GetUsable()),
		Running:   r.count("a node's running tasks", p.GetRunning()),
		Reports:   r.count("a node's reports", p.GetReports()),
		Slots:     r.count("the slots admitted", p.GetSlots()),
		Traits:    r.traits(p.GetTraits()),
		DiskShort: p.GetDiskShort(),
		Booked:    r.count("the booked slots", p.GetBooked()),
		Memory:    r.size(p.GetMemory()),
		GPUs:      r.count("the free GPUs", p.GetGpus()),
		Clear:     r.duration("a wait", p.GetClear()),
		Mode:      core.Mode(r.within("a node's mode", int64(p.GetMode()), int64(core.ModePaused))),
		Suspended: r.count("the suspended slots", p.GetSuspended()),
	}
}
