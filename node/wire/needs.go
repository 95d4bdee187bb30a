package wire

import (
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

func needsToWire(n *job.Needs) *pb.Needs {
	return &pb.Needs{
		Cpus: n.CPUs, Memory: int64(n.Memory), Gpus: n.GPUs, Net: n.Net,
		Require: stringsToWire(n.Require), Paths: stringsToWire(n.Paths), Away: n.Away, Wasm: n.Wasm,
	}
}

func (r *reader) needs(p *pb.Needs) job.Needs {
	return job.Needs{
		CPUs: p.GetCpus(), Memory: r.size(p.GetMemory()), GPUs: p.GetGpus(), Net: p.GetNet(),
		Require: r.strings(p.GetRequire()), Paths: r.strings(p.GetPaths()), Away: p.GetAway(), Wasm: p.GetWasm(),
	}
}

func traitsToWire(t *job.Traits) *pb.Traits {
	if t == nil {
		return nil
	}
	return &pb.Traits{
		Cpus: int64(t.CPUs), Memory: int64(t.Memory), Gpus: int64(t.GPUs), Net: t.Net,
		Labels: t.Labels, Shares: stringsToWire(t.Shares), Invitation: t.Invitation,
	}
}

func (r *reader) traits(p *pb.Traits) *job.Traits {
	if p == nil {
		return nil
	}
	r.within("the number of labels and shares", int64(len(p.GetLabels())+len(p.GetShares().GetLengths())), maxText)
	return &job.Traits{
		CPUs:       int(r.within("a node's slots", p.GetCpus(), maxSlots)),
		Memory:     r.size(p.GetMemory()),
		GPUs:       int(r.within("a node's GPUs", p.GetGpus(), maxSlots)),
		Net:        p.GetNet(),
		Labels:     each(p.GetLabels(), func(label string) string { return r.name("a label", label) }),
		Shares:     r.strings(p.GetShares()),
		Invitation: r.text("an invitation", p.GetInvitation()),
	}
}
