package wire

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
	"github.com/grovegrid/grove/overlay"
)

func (g grid) refuses(t *testing.T, data []byte, cause string) {
	t.Helper()
	// Twice, because a refused record must not be cached as good.
	for range 2 {
		if m, err := g.admin.Decode(data); m != nil || err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("got %T, %v; want an error about %q", m, err, cause)
		}
	}
}

// spoil checks that a good message is refused after one change.
func spoil[M overlay.Message](t *testing.T, g grid, cause string, change func(M)) {
	t.Helper()
	m := filled[M](g.member, 0)
	change(m)
	g.refuses(t, must(g.member.Encode(m)), cause)
}

func TestMalformedMembersAreRefused(t *testing.T) {
	g := newGrid(t)
	member := func(cause string, change func(*overlay.Member)) {
		t.Helper()
		spoil(t, g, cause, func(s *overlay.Seek) { change(s.Seeker) })
	}
	member("role", func(m *overlay.Member) { m.Role = overlay.RoleAdmin })
	member("path", func(m *overlay.Member) { m.Path = m.Path[:2] })
	member("claims more", func(m *overlay.Member) { m.Claims = make([]int64, 4) })
	member("name is missing", func(m *overlay.Member) { m.Name = "" })
	member("not printable", func(m *overlay.Member) { m.Name = "\x1b[2J" })
	member("longer than", func(m *overlay.Member) { m.Name = strings.Repeat("n", maxText+1) })
	member("addresses", func(m *overlay.Member) { m.Addrs = slices.Repeat([]string{"a"}, maxAddrs+1) })
	member("size", func(m *overlay.Member) { m.Addrs = slices.Repeat([]string{strings.Repeat("a", maxText)}, 20) })
	member("speed", func(m *overlay.Member) { m.Speed = 0 })
	member("idleness", func(m *overlay.Member) { m.Idleness = 101 })
	member("slots", func(m *overlay.Member) { m.Slots = maxSlots + 1 })
	spoil(t, g, "missing", func(m *overlay.Seek) { m.Seeker = nil })
	spoil(t, g, "missing", func(m *overlay.Sync) { m.From = nil })
	spoil(t, g, "missing", func(m *overlay.News) { m.Members[1] = nil })
	spoil(t, g, "missing", func(m *core.RollCall) { m.Nodes[0].Member = nil })
}

func TestMalformedWorkIsRefused(t *testing.T) {
	g := newGrid(t)
	for _, id := range []job.ID{"", "..", "a/b", "Job", job.ID(strings.Repeat("j", maxJobID+1))} {
		spoil(t, g, "job's ID", func(m *core.Receipt) { m.Job = id })
	}
	for _, s := range []job.Set{
		job.Span(0, 3), job.Span(1, job.MaxTasks+1), job.Span(1, math.MaxUint32), {{First: 5, Last: 4}},
		slices.Concat(job.Span(7, 8), job.Span(1, 2)), slices.Concat(job.Span(1, 2), job.Span(3, 4)),
	} {
		spoil(t, g, "set of tasks", func(m *core.Receipt) { m.Revoked = s })
	}
	spoil(t, g, "another job's", func(m *core.Lease) { m.Job = "other" })
	spoil(t, g, "does not have", func(m *core.Lease) { m.Tasks = job.Span(1, job.MaxTasks) })
	spoil(t, g, "index", func(m *core.Lease) { m.Tries[0].Index = 0 })
	spoil(t, g, "missing", func(m *core.Lease) { m.Lessor.ID = "" })
	spoil(t, g, "another job's", func(m *core.Account) { m.Batches[1].Job = "other" })
	spoil(t, g, "class", func(m *core.Report) { m.Supply.Free[0].Class = balancer.Classes })
	spoil(t, g, "speed", func(m *core.Ask) { m.Speed = 0 })
	spoil(t, g, "tasks given", func(m *core.Reply) { m.Given = maxCount + 1 })

	result := func(cause string, change func(*job.Result)) {
		t.Helper()
		spoil(t, g, cause, func(m *core.Account) { change(&m.Batches[0].Results[1]) })
	}
	result("outcome", func(r *job.Result) { r.Outcome = 0 })
	result("outcome", func(r *job.Result) { r.Outcome = job.OverLimit + 1 })
	result("another worker's", func(r *job.Result) { r.Worker, r.Outcome = "other", job.Succeeded })
	result("wrong size", func(r *job.Result) { r.Stdout = job.Output{Size: 3, Inline: []byte("ab")} })
	result("wrong size", func(r *job.Result) { r.Stderr = job.Output{Size: 9000, Inline: make([]byte, 9000)} })
	result("has a hash", func(r *job.Result) { r.Stdout = job.Output{Size: -1, Hash: new(job.Hash)} })
	result("stream's output", func(r *job.Result) { r.Stderr = job.Output{Size: job.MaxOutput + 1, Hash: new(job.Hash)} })
	result("output's size", func(r *job.Result) { r.Files = job.Output{Size: job.MaxPack + 1, Hash: new(job.Hash)} })
	result("outvoted", func(r *job.Result) { r.Outvoted = make([]string, job.MaxVotes+1) })
}

func TestALongReasonIsCutByItsSenderOrElseRefused(t *testing.T) {
	long := strings.Repeat("x", job.MaxReason+1)
	p := resultToWire(job.Result{Index: 1, Outcome: job.NotStarted, Reason: long})
	r := reader{codec: new(Codec)}
	if got := r.result(p); r.err != nil || got.Reason != long[1:] {
		t.Errorf("got %d bytes, and %v", len(got.Reason), r.err)
	}
	p.Reason = []byte(long)
	if r.result(p); r.err == nil || !strings.Contains(r.err.Error(), "reason") {
		t.Errorf("got %v", r.err)
	}
}

// TestNoNumberMayBeNegativeOrNaN reaches fields by reflection, so that it covers new ones too.
func TestNoNumberMayBeNegativeOrNaN(t *testing.T) {
	g := newGrid(t)
	for _, m := range everyMessage(g.member, 0) {
		var anySign *int
		visit(reflect.ValueOf(m), func(pointer reflect.Value) {
			v := pointer.Elem()
			var bad []float64
			switch p := pointer.Interface().(type) {
			case *job.Exit:
				anySign = &p.Code
			case *int:
				if p != anySign {
					bad = []float64{-1}
				}
			case *int64, *int32: // clocks, a priority, the ends of an axis, and the size of an output
			default:
				if v.CanInt() {
					bad = []float64{-1}
				} else if v.CanFloat() {
					bad = []float64{-1, math.NaN(), math.Inf(1)}
				}
			}
			for _, x := range bad {
				good := reflect.ValueOf(v.Interface())
				v.Set(reflect.ValueOf(x).Convert(v.Type()))
				switch m := m.(type) {
				case *core.Lease:
					must(0, g.member.SignManifest(m.Manifest))
				case *core.Copy:
					must(0, g.member.SignManifest(m.Manifest))
				case *core.Book:
					must(0, g.member.SignManifest(m.Manifest))
				}
				if _, err := g.admin.Decode(must(g.member.Encode(m))); err == nil {
					t.Errorf("a %s was accepted with a %v of %v in place of %v", m.Kind(), v.Type(), x, good)
				}
				v.Set(good)
			}
		})
	}
}

func envelope(c *Codec, domain string, p proto.Message) []byte {
	return c.identity.Sign(domain, must(proto.Marshal(p)))
}

func seekOf(member []byte) []byte {
	return must(proto.Marshal(&pb.Message{Kind: &pb.Message_Seek{Seek: &pb.Seek{Seeker: member}}}))
}

func leaseOf(manifest []byte) []byte {
	lease := &pb.Lease{Job: "job42", Lessor: &pb.Contact{Id: "n"}, Manifest: manifest}
	return must(proto.Marshal(&pb.Message{Kind: &pb.Message_Lease{Lease: lease}}))
}

func accountOf(batch []byte) []byte {
	account := &pb.Account{Job: "job42", From: &pb.Contact{Id: "n"}, Batches: [][]byte{batch}}
	return must(proto.Marshal(&pb.Message{Kind: &pb.Message_Account{Account: account}}))
}

func TestRecordsNeedTheRightSigner(t *testing.T) {
	g := newGrid(t)
	member := memberToWire(filled[*overlay.Member](g.member, 0))
	manifest := manifestToWire(filled[*job.Manifest](g.member, 0))
	batch := batchToWire(filled[*job.Batch](g.member, 0))

	g.refuses(t, seekOf(envelope(g.admin, memberDomain, member)), "signed by another node")
	g.refuses(t, seekOf(envelope(g.member, batchDomain, member)), "signature")
	g.refuses(t, leaseOf(envelope(g.admin, manifestDomain, manifest)), "not signed by its origin")
	g.refuses(t, leaseOf(filled[*job.Manifest](g.volunteer, 0).Proof), "volunteer")
	g.refuses(t, leaseOf(filled[*job.Manifest](newGrid(t).member, 0).Proof), "not a member")
	g.refuses(t, accountOf(envelope(g.admin, batchDomain, batch)), "not signed by its author")
	manifest.Submitter = []byte("someone")
	g.refuses(t, leaseOf(envelope(g.member, manifestDomain, manifest)), "submitter")

	good := envelope(g.member, memberDomain, member)
	must(g.admin.Decode(seekOf(good)))
	for i := range good {
		damaged := slices.Clone(good)
		damaged[i] ^= 1
		g.refuses(t, seekOf(damaged), "")
	}
}

func TestAWorkerNeedNotSignItsOwnLoss(t *testing.T) {
	g := newGrid(t)
	batch := filled[*job.Batch](g.member, 0)
	batch.Results[0].Worker, batch.Results[0].Outcome = "other", job.Lost
	must(g.admin.Decode(accountOf(envelope(g.member, batchDomain, batchToWire(batch)))))
}

func TestANodeSignsOnlyItsOwnRecords(t *testing.T) {
	g := newGrid(t)
	lease := filled[*core.Lease](g.member, 0)
	if g.admin.SignManifest(lease.Manifest) == nil {
		t.Error("it signed another node's manifest")
	}
	lease.Manifest.Proof = nil
	for _, m := range []overlay.Message{lease, filled[*overlay.Seek](g.member, 0), filled[*core.Account](g.member, 0)} {
		if _, err := g.admin.Encode(m); err == nil || !strings.Contains(err.Error(), "not signed") {
			t.Errorf("a %s: %v", m.Kind(), err)
		}
	}
}

func TestBytesThatEncodeNeverMakesAreRefused(t *testing.T) {
	g := newGrid(t)
	g.refuses(t, nil, "kind is unknown")
	g.refuses(t, []byte{0xff}, "bad message")

	receipt := &pb.Receipt{Job: "j", Revoked: []uint32{1}}
	g.refuses(t, must(proto.Marshal(&pb.Message{Kind: &pb.Message_Receipt{Receipt: receipt}})), "odd length")
	report := &pb.Report{Group: "/", Supply: &pb.Supply{Free: slices.Repeat([]*pb.Offer{{}}, maxEntries+1)}}
	g.refuses(t, must(proto.Marshal(&pb.Message{Kind: &pb.Message_Report{Report: report}})), "more than")

	manifest := manifestToWire(filled[*job.Manifest](g.member, 0))
	manifest.Spec.Args.Lengths[0] = math.MaxUint32
	g.refuses(t, leaseOf(envelope(g.member, manifestDomain, manifest)), "do not add up")
	manifest.Spec.Args = nil
	g.refuses(t, leaseOf(envelope(g.member, manifestDomain, manifest)), "command is empty")

	batch := batchToWire(filled[*job.Batch](g.member, 0))
	batch.Results[0].Stdout.Hash = []byte("short")
	g.refuses(t, accountOf(envelope(g.member, batchDomain, batch)), "5 bytes")
	batch.Results[0].Outcome = 256 + uint32(job.Succeeded)
	g.refuses(t, accountOf(envelope(g.member, batchDomain, batch)), "outcome")
}

// FuzzDecode also signs its input as each kind of record, since no mutation
// would get past a signature to the checks behind it.
func FuzzDecode(f *testing.F) {
	g := newGrid(f)
	for _, m := range everyMessage(g.member, 0) {
		f.Add(must(g.member.Encode(m)))
	}
	f.Add(must(proto.Marshal(memberToWire(filled[*overlay.Member](g.member, 0)))))
	f.Add(must(proto.Marshal(manifestToWire(filled[*job.Manifest](g.member, 0)))))
	f.Add(must(proto.Marshal(batchToWire(filled[*job.Batch](g.member, 0)))))
	f.Fuzz(func(t *testing.T, data []byte) {
		sign := g.member.identity.Sign
		for _, frame := range [][]byte{
			data, seekOf(sign(memberDomain, data)), leaseOf(sign(manifestDomain, data)), accountOf(sign(batchDomain, data)),
		} {
			if m, err := g.admin.Decode(frame); err == nil {
				same(t, must(g.admin.Decode(must(g.admin.Encode(m)))), m)
			}
		}
	})
}
