package wire

import (
	"fmt"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

func termToWire(t job.Term) *pb.Term {
	return &pb.Term{Generation: t.Generation, Epoch: t.Epoch, Coordinator: string(t.Coordinator)}
}

func (r *reader) term(p *pb.Term) job.Term {
	return job.Term{Generation: p.GetGeneration(), Epoch: p.GetEpoch(), Coordinator: r.nodeIDOrNone(p.GetCoordinator())}
}

func outputToWire(o job.Output) *pb.Output {
	if o.Size == 0 && len(o.Inline) == 0 && o.Hash == nil {
		return nil
	}
	p := &pb.Output{Size: o.Size, Inline: o.Inline}
	if o.Hash != nil {
		p.Hash = o.Hash[:]
	}
	return p
}

func (r *reader) output(p *pb.Output) job.Output {
	o := job.Output{Size: p.GetSize(), Inline: p.GetInline()}
	switch hash := p.GetHash(); len(hash) {
	case 0:
		r.require(o.Size == int64(len(o.Inline)) && o.Size <= job.MaxInline, "an inline output has the wrong size")
	case len(job.Hash{}):
		r.require(len(o.Inline) == 0 && o.Size > job.MaxInline, "an output has a hash, but is or should be inline")
		r.within("an output's size", o.Size, job.MaxPack)
		o.Hash = (*job.Hash)(hash)
	default:
		r.fail(fmt.Errorf("an output's hash has %d bytes", len(hash)))
	}
	return o
}

func (r *reader) outcome(n uint32) job.Outcome {
	o := job.Outcome(r.small("an outcome", n))
	r.require(o >= job.Succeeded && o <= job.OverLimit, "an outcome is unknown")
	return o
}

func resultToWire(result job.Result) *pb.Result {
	return &pb.Result{
		Index:    uint32(result.Index),
		Term:     termToWire(result.Attempt.Term),
		Try:      result.Attempt.Try,
		Worker:   string(result.Worker),
		Node:     result.Node,
		Cluster:  string(result.Cluster),
		Outcome:  uint32(result.Outcome),
		Code:     int64(result.Code),
		Reason:   []byte(result.Reason[:min(len(result.Reason), job.MaxReason)]),
		Started:  result.Started,
		Elapsed:  int64(result.Elapsed),
		Cpu:      int64(result.CPU),
		Stdout:   outputToWire(result.Stdout),
		Stderr:   outputToWire(result.Stderr),
		Files:    outputToWire(result.Files),
		Outvoted: result.Outvoted,
	}
}

// result leaves Reason alone: like output it may quote any bytes, and whoever shows it escapes it.
func (r *reader) result(p *pb.Result) job.Result {
	r.within("the size of a stream's output", max(p.GetStdout().GetSize(), p.GetStderr().GetSize(), 0), job.MaxOutput)
	r.within("the length of a reason", int64(len(p.GetReason())), job.MaxReason)
	r.within("the number of outvoted nodes", int64(len(p.GetOutvoted())), job.MaxVotes)
	return job.Result{
		Index:    r.index(p.GetIndex()),
		Attempt:  job.Attempt{Term: r.term(p.GetTerm()), Try: p.GetTry()},
		Worker:   r.nodeIDOrNone(p.GetWorker()),
		Node:     r.text("a worker's name", p.GetNode()),
		Cluster:  r.groupOrNone(p.GetCluster()),
		Outvoted: each(p.GetOutvoted(), func(name string) string { return r.text("a worker's name", name) }),
		Outcome:  r.outcome(p.GetOutcome()),
		Code:     int(p.GetCode()),
		Reason:   string(p.GetReason()),
		Started:  p.GetStarted(),
		Elapsed:  r.duration("a task's run time", p.GetElapsed()),
		CPU:      r.duration("a task's CPU time", p.GetCpu()),
		Stdout:   r.output(p.GetStdout()),
		Stderr:   r.output(p.GetStderr()),
		Files:    r.output(p.GetFiles()),
	}
}

func batchToWire(b *job.Batch) *pb.Batch {
	return &pb.Batch{
		Id:         uint64(b.ID),
		Job:        string(b.Job),
		Author:     string(b.Author),
		Addrs:      b.Addrs,
		Invitation: b.Invitation,
		Results:    each(b.Results, resultToWire),
	}
}

func (r *reader) batch(p *pb.Batch, proof []byte) *job.Batch {
	return &job.Batch{
		ID:         job.BatchID(p.GetId()),
		Job:        r.jobID(p.GetJob()),
		Author:     r.nodeID(p.GetAuthor()),
		Addrs:      r.addrs(p.GetAddrs()),
		Invitation: r.text("an invitation", p.GetInvitation()),
		Results:    each(p.GetResults(), r.result),
		Proof:      proof,
	}
}
