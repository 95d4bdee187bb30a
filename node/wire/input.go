package wire

import (
	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

// maxInput keeps sums over a job's tasks from overflowing.
const maxInput = 1 << 46

func (r *reader) size(n int64) balancer.Bytes {
	return balancer.Bytes(r.within("the size of an input", n, maxInput))
}

func locateToWire(m *core.Locate) *pb.Locate {
	return &pb.Locate{Job: string(m.Job), Group: string(m.Group), For: contactToWire(m.For)}
}

func (r *reader) locate(p *pb.Locate) *core.Locate {
	return &core.Locate{Job: r.jobID(p.GetJob()), Group: r.group(p.GetGroup()), For: r.contact(p.GetFor())}
}

func locatedToWire(m *core.Located) *pb.Located {
	return &pb.Located{Job: string(m.Job), Holder: contactToWire(m.Holder)}
}

func (r *reader) located(p *pb.Located) *core.Located {
	return &core.Located{Job: r.jobID(p.GetJob()), Holder: r.contactOrNone(p.GetHolder())}
}
