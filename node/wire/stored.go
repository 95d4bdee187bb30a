package wire

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
	"github.com/grovegrid/grove/overlay"
)

// storedVersion is the first byte of every stored form. These forms never leave
// their machine, so they are not signed, and their values are not checked.
const storedVersion = 1

func store(what string, p proto.Message) ([]byte, error) {
	data, err := proto.MarshalOptions{}.MarshalAppend([]byte{storedVersion}, p)
	if err != nil {
		return nil, fmt.Errorf("cannot encode %s: %w", what, err)
	}
	return data, nil
}

// load returns a value that keeps no reference to data.
func load[P proto.Message, T any](what string, data []byte, p P, convert func(*reader, P) T) (T, error) {
	var r reader
	switch {
	case len(data) == 0:
		r.fail(errors.New("the record is empty"))
	case data[0] != storedVersion:
		r.fail(fmt.Errorf("its format is %d, not %d: it is damaged, or needs a newer Grove", data[0], storedVersion))
	default:
		r.unmarshal(data[1:], p)
	}
	value := convert(&r, p)
	if r.err != nil {
		var none T
		return none, fmt.Errorf("cannot read %s: %w", what, r.err)
	}
	return value, nil
}

// MarshalSpec returns the stored form of s.
func MarshalSpec(s *job.Spec) ([]byte, error) { return store("a job's request", specToWire(s)) }

// UnmarshalSpec is the inverse of MarshalSpec. It does not call Validate.
func UnmarshalSpec(data []byte) (*job.Spec, error) {
	return load("a job's request", data, new(pb.Spec), (*reader).spec)
}

// MarshalNeeds encodes the needs of a job whose inputs are refreshed.
func MarshalNeeds(n *job.Needs) ([]byte, error) { return store("a job's needs", needsToWire(n)) }

// UnmarshalNeeds is the inverse of MarshalNeeds. It does not validate them.
func UnmarshalNeeds(data []byte) (job.Needs, error) {
	return load("a job's needs", data, new(pb.Needs), (*reader).needs)
}

// MarshalManifest returns the stored form of m, with its Proof.
func MarshalManifest(m *job.Manifest) ([]byte, error) {
	return store("a manifest", &pb.StoredManifest{Manifest: manifestToWire(m), Proof: m.Proof})
}

// UnmarshalManifest is the inverse of MarshalManifest.
func UnmarshalManifest(data []byte) (*job.Manifest, error) {
	return load("a manifest", data, new(pb.StoredManifest), func(r *reader, p *pb.StoredManifest) *job.Manifest {
		return r.manifest(p.GetManifest(), p.GetProof())
	})
}

// MarshalResult returns the stored form of one result.
func MarshalResult(result job.Result) ([]byte, error) { return store("a result", resultToWire(result)) }

// UnmarshalResult is the inverse of MarshalResult.
func UnmarshalResult(data []byte) (job.Result, error) {
	return load("a result", data, new(pb.Result), (*reader).result)
}

// Outliner is a quicker UnmarshalResult for only a result's index, outcome, start, run time, node and cluster.
type Outliner struct{ p pb.Outline }

// Unmarshal leaves the other fields zero.
func (o *Outliner) Unmarshal(data []byte) (job.Result, error) {
	p := &o.p
	if len(data) == 0 || data[0] != storedVersion || (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data[1:], p) != nil {
		return UnmarshalResult(data) // for its error
	}
	return job.Result{
		Index: job.Index(p.GetIndex()), Node: p.GetNode(), Cluster: overlay.Group(p.GetCluster()),
		Outcome: job.Outcome(p.GetOutcome()), Started: p.GetStarted(), Elapsed: time.Duration(p.GetElapsed()),
	}, nil
}

// MarshalResults returns the stored form of a list of results.
func MarshalResults(results []job.Result) ([]byte, error) {
	return store("results", &pb.Results{Results: each(results, resultToWire)})
}

// AppendResult adds the stored form of one result to that of a list, which may be nil, without decoding either.
func AppendResult(list, result []byte) ([]byte, error) {
	const field = 1 // pb.Results.Results
	if len(result) == 0 || result[0] != storedVersion {
		_, err := UnmarshalResult(result)
		return nil, err
	}
	if len(list) == 0 {
		list = append(list, storedVersion)
	}
	return protowire.AppendBytes(protowire.AppendTag(list, field, protowire.BytesType), result[1:]), nil
}

// UnmarshalResults is the inverse of MarshalResults.
func UnmarshalResults(data []byte) ([]job.Result, error) {
	return load("results", data, new(pb.Results), func(r *reader, p *pb.Results) []job.Result {
		return each(p.GetResults(), r.result)
	})
}

// MarshalState returns the stored form of s.
func MarshalState(s core.State) ([]byte, error) {
	return store("a job's state", &pb.State{
		Generation:  s.Generation,
		Epoch:       s.Epoch,
		Cancelled:   s.Cancelled,
		Done:        s.Done,
		Holders:     each(s.Holders, contactToWire),
		Coordinator: contactToWire(s.Coordinator),
		Keepers:     each(s.Keepers, contactToWire),
		Stocked:     s.Stocked,
		Safe:        s.Safe,
		Settled:     s.Settled,
		Foreign:     setToWire(s.Foreign),
	})
}

// UnmarshalState is the inverse of MarshalState.
func UnmarshalState(data []byte) (core.State, error) {
	return load("a job's state", data, new(pb.State), func(r *reader, p *pb.State) core.State {
		return core.State{
			Generation:  p.GetGeneration(),
			Epoch:       p.GetEpoch(),
			Cancelled:   p.GetCancelled(),
			Done:        p.GetDone(),
			Holders:     each(p.GetHolders(), r.contact),
			Coordinator: r.contactOrNone(p.GetCoordinator()),
			Keepers:     each(p.GetKeepers(), r.contact),
			Stocked:     p.GetStocked(),
			Safe:        p.GetSafe(),
			Settled:     p.GetSettled(),
			Foreign:     r.set(p.GetForeign()),
		}
	})
}

// MarshalTries returns the stored form of one task's history.
func MarshalTries(t core.Tries) ([]byte, error) {
	p := &pb.Tries{Index: uint32(t.Index), Next: t.Next, Failures: t.Failures, Losses: t.Losses}
	if t.Checkpoint != nil {
		p.Checkpoint = outputToWire(*t.Checkpoint)
	}
	return store("a task's tries", p)
}

// UnmarshalTries is the inverse of MarshalTries.
func UnmarshalTries(data []byte) (core.Tries, error) {
	return load("a task's tries", data, new(pb.Tries), func(r *reader, p *pb.Tries) core.Tries {
		t := core.Tries{Index: r.index(p.GetIndex()), Next: p.GetNext(), Failures: p.GetFailures(), Losses: p.GetLosses()}
		if pack := r.output(p.GetCheckpoint()); pack.Size != 0 {
			t.Checkpoint = &pack
		}
		return t
	})
}

// MarshalParcel returns the stored form of p, with its batch's Proof if it has one.
func MarshalParcel(p core.Parcel) ([]byte, error) {
	return store("a parcel", &pb.Parcel{Origin: contactToWire(p.Origin), Batch: batchToWire(p.Batch), Proof: p.Batch.Proof, Keepers: each(p.Keepers, contactToWire)})
}

// UnmarshalParcel is the inverse of MarshalParcel.
func UnmarshalParcel(data []byte) (core.Parcel, error) {
	return load("a parcel", data, new(pb.Parcel), func(r *reader, p *pb.Parcel) core.Parcel {
		return core.Parcel{Origin: r.contact(p.GetOrigin()), Batch: r.batch(p.GetBatch(), p.GetProof()), Keepers: r.keepers(p.GetKeepers())}
	})
}

// MarshalContacts returns the stored form of a list of contacts.
func MarshalContacts(contacts []overlay.Contact) ([]byte, error) {
	return store("contacts", &pb.Contacts{Contacts: each(contacts, contactToWire)})
}

// UnmarshalContacts is the inverse of MarshalContacts.
func UnmarshalContacts(data []byte) ([]overlay.Contact, error) {
	return load("contacts", data, new(pb.Contacts), func(r *reader, p *pb.Contacts) []overlay.Contact {
		return each(p.GetContacts(), r.contact)
	})
}

// MarshalInsight returns the stored form of in.
func MarshalInsight(in core.Insight) ([]byte, error) {
	return store("a job's predictions", &pb.Insight{
		Work: int64(in.Work), Upper: int64(in.Upper), Basis: uint32(in.Basis),
		Queued: int64(in.Queued), Slots: int64(in.Slots), Remaining: int64(in.Remaining),
		Decisions: each(in.Decisions, decisionToStore),
		Barred:    each(in.Barred, func(id overlay.ID) string { return string(id) }),
		Shunned:   each(in.Shunned, func(id overlay.ID) string { return string(id) }),
		Profile:   in.Profile,
	})
}

// UnmarshalInsight is the inverse of MarshalInsight.
func UnmarshalInsight(data []byte) (core.Insight, error) {
	return load("a job's predictions", data, new(pb.Insight), func(r *reader, p *pb.Insight) core.Insight {
		return core.Insight{
			Work: balancer.Work(p.GetWork()), Upper: balancer.Work(p.GetUpper()), Basis: core.Basis(r.small("a basis", p.GetBasis())),
			Queued: int(p.GetQueued()), Slots: int(p.GetSlots()), Remaining: time.Duration(p.GetRemaining()),
			Decisions: each(p.GetDecisions(), storedDecision),
			Barred:    each(p.GetBarred(), r.nodeID),
			Shunned:   each(p.GetShunned(), r.nodeID),
			Profile:   orNil(p.GetProfile()),
		}
	})
}

func decisionToStore(d core.Decision) *pb.Decision {
	return &pb.Decision{
		Node: d.Node, Cluster: string(d.Cluster), Level: int64(d.Level), Speed: float64(d.Speed),
		Delay: int64(d.Delay), Transfer: int64(d.Transfer), There: int64(d.There), Here: int64(d.Here), Given: int64(d.Given), Measured: d.Measured,
	}
}

func storedDecision(p *pb.Decision) core.Decision {
	return core.Decision{
		Node: p.GetNode(), Cluster: overlay.Group(p.GetCluster()), Level: overlay.Level(p.GetLevel()), Speed: balancer.Speed(p.GetSpeed()),
		Delay: time.Duration(p.GetDelay()), Transfer: time.Duration(p.GetTransfer()),
		There: time.Duration(p.GetThere()), Here: time.Duration(p.GetHere()), Given: int(p.GetGiven()), Measured: p.GetMeasured(),
	}
}

// MarshalLearned returns the stored form of l.
func MarshalLearned(l core.Learned) ([]byte, error) {
	return store("learned state", &pb.Learned{
		DelayMethod: l.Learners.Delay, IdlenessMethod: l.Learners.Idleness,
		RuntimeMethod: l.Learners.Runtime, AdmissionMethod: l.Learners.Admission,
		Idleness: l.Idleness, Runtime: l.Runtime, Admission: l.Admission, Stay: l.Stay,
		Links: each(l.Links, func(k core.LearnedLink) *pb.LearnedLink {
			return &pb.LearnedLink{Peer: string(k.Peer), Delay: k.Delay, Bandwidth: k.Bandwidth}
		}),
		Records: each(l.Records, func(v core.Record) *pb.VotingRecord {
			return &pb.VotingRecord{Node: string(v.Node), Agreed: v.Agreed, Outvoted: v.Outvoted, Voted: v.Voted}
		}),
	})
}

// UnmarshalLearned is the inverse of MarshalLearned.
func UnmarshalLearned(data []byte) (core.Learned, error) {
	return load("learned state", data, new(pb.Learned), func(r *reader, p *pb.Learned) core.Learned {
		return core.Learned{
			Learners: core.Learners{
				Delay: p.GetDelayMethod(), Idleness: p.GetIdlenessMethod(),
				Runtime: p.GetRuntimeMethod(), Admission: p.GetAdmissionMethod(),
			},
			Idleness: orNil(p.GetIdleness()), Runtime: orNil(p.GetRuntime()), Admission: orNil(p.GetAdmission()), Stay: orNil(p.GetStay()),
			Links: each(p.GetLinks(), func(k *pb.LearnedLink) core.LearnedLink {
				return core.LearnedLink{Peer: r.nodeID(k.GetPeer()), Delay: orNil(k.GetDelay()), Bandwidth: orNil(k.GetBandwidth())}
			}),
			Records: each(p.GetRecords(), func(v *pb.VotingRecord) core.Record {
				return core.Record{Node: r.nodeID(v.GetNode()), Agreed: v.GetAgreed(), Outvoted: v.GetOutvoted(), Voted: v.GetVoted()}
			}),
		}
	})
}

// orNil gives an empty field one form, whether or not it was written.
func orNil(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return data
}
