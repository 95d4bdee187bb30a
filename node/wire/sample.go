package wire

import (
	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

func sampleToWire(s profile.Sample) *pb.Sample {
	return &pb.Sample{
		Task: s.Task, Span: int64(s.Span), Cpu: int64(s.CPU),
		File: int64(s.File), Network: int64(s.Network), Memory: int64(s.Memory), OnDisk: s.OnDisk,
	}
}

func (r *reader) sample(p *pb.Sample) profile.Sample {
	return profile.Sample{
		Task:    p.GetTask(),
		Span:    r.duration("a sample's span", p.GetSpan()),
		CPU:     r.duration("a sample's CPU time", p.GetCpu()),
		File:    balancer.Bytes(r.amount("a sample's file bytes", p.GetFile())),
		Network: balancer.Bytes(r.amount("a sample's network bytes", p.GetNetwork())),
		Memory:  balancer.Bytes(r.amount("a sample's memory", p.GetMemory())),
		OnDisk:  p.GetOnDisk(),
	}
}
