package wire

import (
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
	"github.com/grovegrid/grove/overlay"
)

const maxKeepers = 16

func (r *reader) keepers(list []*pb.Contact) []overlay.Contact {
	r.within("the number of keepers", int64(len(list)), maxKeepers)
	return each(list, r.contact)
}

// keptManifest has the -o patterns, so that the job's files can be written without its origin.
func (r *reader) keptManifest(p *pb.Copy) *job.Manifest {
	m := r.signedManifest(p.GetManifest())
	if m != nil && p.GetOutputs() != nil {
		if m.Delivery.Outputs = r.strings(p.GetOutputs()); r.checking() {
			r.fail(m.Validate())
		}
	}
	return m
}

func (w *writer) copy(m *core.Copy) *pb.Copy {
	var outputs []string
	if m.Manifest != nil {
		outputs = m.Manifest.Delivery.Outputs
	}
	return &pb.Copy{
		Job:       string(m.Job),
		From:      contactToWire(m.From),
		Manifest:  w.signedManifest(m.Manifest),
		Outputs:   stringsToWire(outputs),
		Revision:  m.Revision,
		Seq:       m.Seq,
		Leads:     m.Leads,
		Missing:   m.Missing,
		Term:      termToWire(m.Term),
		Cancelled: m.Cancelled,
		Done:      m.Done,
		Stocked:   m.Stocked,
		Keepers:   each(m.Keepers, contactToWire),
		Holders:   each(m.Holders, contactToWire),
		Succeeded: setToWire(m.Succeeded),
		Failed:    setToWire(m.Failed),
		Unsure:    setToWire(m.Unsure),
		Results:   each(m.Results, resultToWire),
		Want:      setToWire(m.Want),
		Next:      int64(m.Next),
	}
}

func (r *reader) copy(p *pb.Copy) *core.Copy {
	return &core.Copy{
		Job:       r.jobID(p.GetJob()),
		From:      r.contact(p.GetFrom()),
		Manifest:  r.keptManifest(p),
		Revision:  p.GetRevision(),
		Seq:       p.GetSeq(),
		Leads:     p.GetLeads(),
		Missing:   p.GetMissing(),
		Term:      r.term(p.GetTerm()),
		Cancelled: p.GetCancelled(),
		Done:      p.GetDone(),
		Stocked:   p.GetStocked(),
		Keepers:   r.keepers(p.GetKeepers()),
		Holders:   each(p.GetHolders(), r.contact),
		Succeeded: r.set(p.GetSucceeded()),
		Failed:    r.set(p.GetFailed()),
		Unsure:    r.set(p.GetUnsure()),
		Results:   each(p.GetResults(), r.result),
		Want:      r.set(p.GetWant()),
		Next:      r.duration("a wait", p.GetNext()),
	}
}

func releaseToWire(m *core.Release) *pb.Release {
	return &pb.Release{Job: string(m.Job), Reason: uint32(m.Reason), Answer: m.Answer}
}

func (r *reader) release(p *pb.Release) *core.Release {
	return &core.Release{Job: r.jobID(p.GetJob()), Reason: r.reason(p.GetReason()), Answer: p.GetAnswer()}
}

func (r *reader) reason(n uint32) core.Reason {
	return core.Reason(r.small("a reason", uint32(r.within("a reason", int64(n), int64(core.Recruited)))))
}

// MarshalFarewell returns the stored form of a farewell.
func MarshalFarewell(f core.Farewell) ([]byte, error) {
	return store("a farewell", &pb.Farewell{To: contactToWire(f.To), Job: string(f.Job), Reason: uint32(f.Reason)})
}

// UnmarshalFarewell is the inverse of MarshalFarewell.
func UnmarshalFarewell(data []byte) (core.Farewell, error) {
	return load("a farewell", data, new(pb.Farewell), func(r *reader, p *pb.Farewell) core.Farewell {
		return core.Farewell{To: r.contact(p.GetTo()), Job: r.jobID(p.GetJob()), Reason: r.reason(p.GetReason())}
	})
}
