package wire

import (
	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

// maxInput keeps sums over a job's tasks from overflowing.
const maxInput = 1 << 46

func (r *reader) size(n int64) balancer.Bytes {
	return balancer.Bytes(r.within("a size", n, maxInput))
}

func (r *reader) hash(b []byte) (h job.Hash) {
	r.require(len(b) == len(h), "a hash has the wrong length")
	copy(h[:], b)
	return h
}

func partToWire(p job.Part) *pb.Part {
	return &pb.Part{Hash: p.Hash[:], Size: int64(p.Size), Tasks: setToWire(p.Tasks)}
}

func (r *reader) part(p *pb.Part) job.Part {
	return job.Part{Hash: r.hash(p.GetHash()), Size: r.size(p.GetSize()), Tasks: r.set(p.GetTasks())}
}

func deliveryToWire(d *job.Delivery) *pb.Delivery {
	return &pb.Delivery{
		Dir: []byte(d.Dir), Inputs: stringsToWire(d.Inputs), Outputs: stringsToWire(d.Outputs),
		Overwrite: d.Overwrite, Require: stringsToWire(d.Require),
	}
}

func (r *reader) delivery(p *pb.Delivery) job.Delivery {
	return job.Delivery{
		Dir: string(p.GetDir()), Inputs: r.strings(p.GetInputs()), Outputs: r.strings(p.GetOutputs()),
		Overwrite: p.GetOverwrite(), Require: r.strings(p.GetRequire()),
	}
}

func locateToWire(m *core.Locate) *pb.Locate {
	return &pb.Locate{Part: m.Part[:], Group: string(m.Group), For: contactToWire(m.For)}
}

func (r *reader) locate(p *pb.Locate) *core.Locate {
	return &core.Locate{Part: r.hash(p.GetPart()), Group: r.group(p.GetGroup()), For: r.contact(p.GetFor())}
}

func locatedToWire(m *core.Located) *pb.Located {
	return &pb.Located{Part: m.Part[:], Holder: contactToWire(m.Holder)}
}

func (r *reader) located(p *pb.Located) *core.Located {
	return &core.Located{Part: r.hash(p.GetPart()), Holder: r.contactOrNone(p.GetHolder())}
}
