package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// Each kind of record is signed in a domain of its own, so that none can pass for another.
const (
	memberDomain   = "grove/member/1"
	manifestDomain = "grove/manifest/1"
	batchDomain    = "grove/batch/1"
)

const (
	// The sizes of the caches of Members.
	signedMembers   = 8
	verifiedMembers = 4096
	// maxMember bounds a Member's envelope in bytes, and with it the cache.
	maxMember = 16 << 10
)

// ownRecord is all that decides the envelope of this node's Member, which carries
// a new membership once the node creates or joins a grid.
type ownRecord struct {
	payload string
	inGrid  bool
}

// heardRecord is all that decides what is made of another node's Member.
type heardRecord struct {
	envelope string
	orders   [sha256.Size]byte
}

// SignManifest sets the Proof of a job that was submitted on this node. Other nodes are
// sent only the Proof, which leaves out what they have no use for.
func (c *Codec) SignManifest(m *job.Manifest) error {
	if m.Origin.ID != c.identity.ID() || m.Submitter != c.identity.User() {
		return fmt.Errorf("cannot sign job %s: it is not from this node and its user", m.ID)
	}
	shown := *m
	shown.Delivery = job.Delivery{}
	payload, err := proto.Marshal(manifestToWire(&shown))
	if err != nil {
		return fmt.Errorf("cannot sign job %s: %w", m.ID, err)
	}
	m.Proof = c.identity.Sign(manifestDomain, payload)
	return nil
}

// relay returns the proof of a record that this node cannot sign.
func (w *writer) relay(what string, proof []byte) []byte {
	if len(proof) == 0 {
		w.fail(fmt.Errorf("%s in it is not signed", what))
	}
	return proof
}

// signedMember ignores the Proof of the node's own record, which would be stale
// in a changed copy of one that came back by gossip.
func (w *writer) signedMember(m *overlay.Member) []byte {
	if m == nil {
		return nil
	}
	identity := w.codec.identity
	if m.ID != identity.ID() {
		return w.relay("another node's record", m.Proof)
	}
	payload := w.marshal(memberToWire(m))
	key := ownRecord{string(payload), identity.InGrid()}
	envelope, ok := w.codec.signed.Get(key)
	if !ok {
		envelope = identity.Sign(memberDomain, payload)
		w.codec.signed.Add(key, envelope)
	}
	return envelope
}

func (w *writer) signedManifest(m *job.Manifest) []byte {
	if m == nil {
		return nil
	}
	return w.relay("the manifest", m.Proof)
}

func (w *writer) signedBatch(b *job.Batch) []byte {
	if len(b.Proof) > 0 || b.Author != w.codec.identity.ID() {
		return w.relay("another node's batch", b.Proof)
	}
	return w.codec.identity.Sign(batchDomain, w.marshal(batchToWire(b)))
}

// open verifies an envelope and unmarshals its payload into p. The signer has no role
// if it has been shut out of the grid.
func (r *reader) open(what, domain string, envelope []byte, p proto.Message) trust.Signer {
	if len(envelope) == 0 {
		r.fail(fmt.Errorf("%s is missing", what))
	}
	if r.err != nil {
		return trust.Signer{}
	}
	payload, signer, err := r.codec.identity.Verify(domain, envelope)
	if err != nil && !errors.Is(err, trust.ErrRevoked) {
		r.fail(fmt.Errorf("%s: %w", what, err))
	}
	r.unmarshal(payload, p)
	return signer
}

// signedMember reads a record without which its message means nothing.
func (r *reader) signedMember(envelope []byte) *overlay.Member {
	m := r.anyMember(envelope)
	if shutOut(m) {
		r.fail(fmt.Errorf("a node's record: %w", trust.ErrRevoked))
	}
	return m
}

// signedMembers leaves out the nodes that were shut out while their records were on the way.
func (r *reader) signedMembers(envelopes [][]byte) []*overlay.Member {
	return slices.DeleteFunc(each(envelopes, r.anyMember), shutOut)
}

func shutOut(m *overlay.Member) bool { return m != nil && m.Role == 0 }

// anyMember gives a record no higher a role than its node has now.
func (r *reader) anyMember(envelope []byte) *overlay.Member {
	r.within("the size of a node's record", int64(len(envelope)), maxMember)
	if r.err != nil {
		return nil
	}
	key := heardRecord{string(envelope), r.codec.identity.Book().Sum()}
	if m, ok := r.codec.verified.Get(key); ok {
		return m
	}
	var p pb.Member
	signer := r.open("a node's record", memberDomain, envelope, &p)
	m := r.member(&p)
	r.require(signer.ID == m.ID, "a node's record is signed by another node")
	r.require(signer.Role == m.Role || signer.Role == 0 || (signer.Reassigned && m.Role != 0), "a node's record claims a role that is not its membership's")
	m.Proof, m.Role = envelope, min(m.Role, signer.Role)
	if r.err == nil {
		r.codec.verified.Add(key, m)
	}
	return m
}

// signedManifest returns nil if there is none.
func (r *reader) signedManifest(envelope []byte) *job.Manifest {
	if len(envelope) == 0 {
		return nil
	}
	var p pb.Manifest
	signer := r.open("the manifest", manifestDomain, envelope, &p)
	m := r.manifest(&p, envelope)
	r.require(signer.ID == m.Origin.ID, "the manifest is not signed by its origin")
	if signer.Role == 0 {
		r.fail(fmt.Errorf("the manifest's origin: %w", trust.ErrRevoked))
	}
	r.require(signer.Role >= overlay.RoleMember, "the manifest is from a volunteer, who may not submit")
	r.require(signer.User == m.Submitter, "the manifest's submitter is not its origin's user")
	return m
}

// signedBatch turns the results of a node that is shut out into lost attempts. If the batch
// were refused, whoever passes it on would send it for ever, and its tasks would never run again.
func (r *reader) signedBatch(envelope []byte) *job.Batch {
	var p pb.Batch
	signer := r.open("a batch", batchDomain, envelope, &p)
	b := r.batch(&p, envelope)
	r.require(signer.ID == b.Author, "a batch is not signed by its author")
	r.require(signer.Invitation == b.Invitation, "a batch names an invitation that is not its author's")
	for i := range b.Results {
		result := &b.Results[i]
		r.require(result.Worker == b.Author || result.Outcome == job.Lost, "a batch holds another worker's result")
		r.require(result.Outcome != job.Disputed && len(result.Outvoted) == 0, "a batch holds a verdict that only a job's origin can reach")
		if signer.Role == 0 {
			result.Exit = job.Exit{Outcome: job.Lost, Reason: "its node is no longer in the grid"}
		}
	}
	return b
}
