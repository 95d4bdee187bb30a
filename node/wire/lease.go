package wire

import (
	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

func (w *writer) lease(m *core.Lease) *pb.Lease {
	return &pb.Lease{
		Job:         string(m.Job),
		Manifest:    w.signedManifest(m.Manifest),
		Term:        termToWire(m.Term),
		Lessor:      contactToWire(m.Lessor),
		Tasks:       setToWire(m.Tasks),
		Tries:       tasksToWire(m.Tries),
		Sublet:      m.Sublet,
		Work:        int64(m.Work),
		Stamp:       int64(m.Stamp),
		Revision:    m.Revision,
		Gang:        gangToWire(m.Gang),
		Checkpoints: each(m.Checkpoints, checkpointToWire),
		Origin:      contactToWire(m.Origin),
		Keepers:     each(m.Keepers, contactToWire),
	}
}

func (r *reader) lease(p *pb.Lease) *core.Lease {
	m := &core.Lease{
		Job:         r.jobID(p.GetJob()),
		Manifest:    r.signedManifest(p.GetManifest()),
		Term:        r.term(p.GetTerm()),
		Lessor:      r.contact(p.GetLessor()),
		Tasks:       r.set(p.GetTasks()),
		Tries:       pairs(r, p.GetTries(), r.task),
		Sublet:      p.GetSublet(),
		Work:        balancer.Work(r.duration("work", p.GetWork())),
		Stamp:       r.duration("a stamp", p.GetStamp()),
		Revision:    p.GetRevision(),
		Gang:        r.gang(p.GetGang()),
		Checkpoints: each(p.GetCheckpoints(), r.checkpoint),
		Origin:      r.contact(p.GetOrigin()),
		Keepers:     r.keepers(p.GetKeepers()),
	}
	if m.Manifest != nil {
		r.require(m.Manifest.ID == m.Job, "its manifest is another job's")
		r.require(m.Tasks.Valid(m.Manifest.Total()), "it holds tasks that its job does not have")
	}
	return m
}

func checkpointToWire(c core.Checkpoint) *pb.Checkpoint {
	return &pb.Checkpoint{Index: uint32(c.Index), Pack: outputToWire(c.Pack)}
}

func (r *reader) checkpoint(p *pb.Checkpoint) core.Checkpoint {
	return core.Checkpoint{Index: r.index(p.GetIndex()), Pack: r.output(p.GetPack())}
}

func tasksToWire(tasks []core.Task) []uint32 {
	numbers := make([]uint32, 0, 2*len(tasks))
	for _, t := range tasks {
		numbers = append(numbers, uint32(t.Index), t.Try)
	}
	return numbers
}

func (r *reader) task(index, try uint32) core.Task { return core.Task{Index: r.index(index), Try: try} }

func (w *writer) account(m *core.Account) *pb.Account {
	return &pb.Account{
		Job:      string(m.Job),
		Origin:   string(m.Origin),
		From:     contactToWire(m.From),
		Term:     termToWire(m.Term),
		Seq:      m.Seq,
		Queued:   setToWire(m.Queued),
		Running:  setToWire(m.Running),
		Unacked:  setToWire(m.Unacked),
		Batches:  each(m.Batches, w.signedBatch),
		Returned: setToWire(m.Returned),
		Passed:   each(m.Passed, passToWire),
		Sublets:  m.Sublets,
		Speed:    float64(m.Speed),
		Unknown:  m.Unknown,
		Astray:   m.Astray,
		Echo:     int64(m.Echo),
		Slots:    int64(m.Slots),
		Samples:  each(m.Samples, sampleToWire),
	}
}

func (r *reader) account(p *pb.Account) *core.Account {
	m := &core.Account{
		Job:      r.jobID(p.GetJob()),
		Origin:   r.nodeIDOrNone(p.GetOrigin()),
		From:     r.contact(p.GetFrom()),
		Term:     r.term(p.GetTerm()),
		Seq:      p.GetSeq(),
		Queued:   r.set(p.GetQueued()),
		Running:  r.set(p.GetRunning()),
		Unacked:  r.set(p.GetUnacked()),
		Batches:  each(p.GetBatches(), r.signedBatch),
		Returned: r.set(p.GetReturned()),
		Passed:   each(p.GetPassed(), r.pass),
		Sublets:  p.GetSublets(),
		Speed:    r.speedOrZero(p.GetSpeed()),
		Unknown:  p.GetUnknown(),
		Astray:   p.GetAstray(),
		Echo:     r.duration("an echo", p.GetEcho()),
		Slots:    r.count("the busy slots", p.GetSlots()),
		Samples:  each(p.GetSamples(), r.sample),
	}
	for _, b := range m.Batches {
		r.require(b.Job == m.Job, "it holds another job's batch")
	}
	return m
}

func passToWire(p core.Pass) *pb.Pass {
	return &pb.Pass{To: contactToWire(p.To), Tasks: setToWire(p.Tasks)}
}

func (r *reader) pass(p *pb.Pass) core.Pass {
	return core.Pass{To: r.contact(p.GetTo()), Tasks: r.set(p.GetTasks())}
}

func receiptToWire(m *core.Receipt) *pb.Receipt {
	return &pb.Receipt{
		Job:     string(m.Job),
		Stored:  each(m.Stored, func(id job.BatchID) uint64 { return uint64(id) }),
		Revoked: setToWire(m.Revoked),
		Closed:  m.Closed,
		Poll:    m.Poll,
		Heard:   m.Heard,
		Rehome:  m.Rehome,
		Origin:  contactToWire(m.Origin),
		Term:    termToWire(m.Term),
	}
}

func (r *reader) receipt(p *pb.Receipt) *core.Receipt {
	r.within("the number of stored batches", int64(len(p.GetStored())), maxEntries)
	return &core.Receipt{
		Job:     r.jobID(p.GetJob()),
		Stored:  each(p.GetStored(), func(id uint64) job.BatchID { return job.BatchID(id) }),
		Revoked: r.set(p.GetRevoked()),
		Closed:  p.GetClosed(),
		Poll:    p.GetPoll(),
		Heard:   p.GetHeard(),
		Rehome:  p.GetRehome(),
		Origin:  r.contactOrNone(p.GetOrigin()),
		Term:    r.term(p.GetTerm()),
	}
}
